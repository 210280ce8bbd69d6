"""A trained policy, for use in the user's own code."""

import os
from pathlib import Path
from typing import Any

from rlexp.arrays import zeros
from rlexp.collect.policy import Policy, make_actor
from rlexp.config.convert import from_tree
from rlexp.config.schema import Config
from rlexp.engines.network import VALUE
from rlexp.envs.spaces import Spaces
from rlexp.record.reading import read_config, read_summary
from rlexp.seeds import derive
from rlexp.training.checkpoint import load_checkpoint
from rlexp.training.learner import policy_state


class TrainedPolicy:
    """Takes and gives values of the env's own spaces. Its normaliser is frozen."""

    def __init__(self, config: Config, spaces: Spaces, policy: Policy, value_unit: float) -> None:
        self._value_unit = value_unit
        key = derive(config.seed, "trained policy")
        self._actors = [make_actor(policy, spaces, key, range(1), mode) for mode in (False, True)]
        self._write, self._decode = spaces.obs_writer(), spaces.action_decoder()
        self._obs, self._action = zeros(1, spaces.obs_size), zeros(1, spaces.action_size)
        self._log_prob = zeros(1)
        self._steps = 0

    def act(self, obs: Any, deterministic: bool = False) -> Any:
        self._write(self._obs, 0, obs)
        self._steps += 1
        self._actors[bool(deterministic)].act(self._obs, self._steps, self._action, self._log_prob)
        return self._decode(self._action)[0]

    def value(self, obs: Any) -> float:
        """In the units of the env's reward, or for GAIL of the discriminator's."""
        self._write(self._obs, 0, obs)
        network, normalizer, _, inputs, outputs = self._actors[0]
        normalizer.normalize(self._obs, inputs)
        network.predict(inputs, outputs, VALUE)
        return float(outputs[0, 0]) * self._value_unit


def load_policy(run_dir: str | os.PathLike[str], engine: str | None = None) -> TrainedPolicy:
    """From a run's newest checkpoint, on the engine that trained it unless another is named."""
    return TrainedPolicy(*restore(Path(run_dir).expanduser(), engine))


def restore(folder: Path, engine: str | None = None) -> tuple[Config, Spaces, Policy, float]:
    """The last is what a value of 1 is worth, given how rewards were scaled."""
    read_summary(folder)  # Refuses a newer format.
    config = from_tree(read_config(folder) | ({"engine": engine} if engine else {}))
    state, spaces = load_checkpoint(folder)
    policy = Policy.blank(config, spaces)
    for name, view in policy_state(policy).items():
        view[...] = state[name]
    scale = state["rewards/affine"].item(1) if config.env.normalize_reward else 1.0
    return config, spaces, policy, 1 / scale
