"""A trained policy, for use in the user's own code."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from rlexp.arrays import load_into, zeros
from rlexp.collect.policy import Policy, make_actor
from rlexp.config.combinations import check_combination
from rlexp.config.convert import from_tree
from rlexp.config.resolve import with_values
from rlexp.config.schema import Config
from rlexp.engines.network import VALUE
from rlexp.envs.actions import action_decoder
from rlexp.envs.observations import mask_writer, obs_writer
from rlexp.envs.spaces import Spaces
from rlexp.learn.objective import Inputs
from rlexp.record.planned_in import as_planned
from rlexp.record.reading import read_config
from rlexp.seeds import derive
from rlexp.training.checkpoint import load_checkpoint
from rlexp.training.learner import policy_state
from rlexp.training.resumption import edited_sources


class TrainedPolicy:
    """Takes and gives values of the env's own spaces. Its normaliser is frozen."""

    def __init__(self, config: Config, spaces: Spaces, policy: Policy, value_unit: float) -> None:
        self._network, self._value_unit, self._spaces = policy.network, value_unit, spaces
        key = derive(config.seed, "trained policy")
        drawing, likeliest = (
            make_actor(config, spaces, policy, key, range(1), mode) for mode in (False, True)
        )
        self._actors = drawing, likeliest._replace(memory=drawing.memory)
        self._write, self._decode = obs_writer(spaces), action_decoder(spaces)
        self._write_mask = mask_writer(spaces)
        self._obs, self._action = zeros(1, spaces.obs_size), zeros(1, spaces.action_size)
        self._log_prob, self._memory = zeros(1), drawing.memory
        self._steps = 0

    def act(self, obs: Any, deterministic: bool = False, action_mask: Any = None) -> Any:
        """A policy that was trained with action masks needs one."""
        if self._spaces.masked != (action_mask is not None):
            trained = "with action masks: pass" if self._spaces.masked else "without masks: drop"
            raise ValueError(f"This policy was trained {trained} action_mask=.")
        self._write(self._obs, 0, obs)
        if action_mask is not None:
            self._write_mask(self._obs, 0, action_mask)
        self._steps += 1
        self._actors[bool(deterministic)].act(self._obs, self._steps, self._action, self._log_prob)
        return self._decode(self._action)[0]

    def value(self, obs: Any) -> float:
        """Of the observation to be acted on next, in the units of the reward that was learned."""
        self._write(self._obs, 0, obs)
        rows, outputs = np.zeros(1, np.int64), self._actors[0].outputs
        self._network.predict(Inputs(self._obs, self._memory, rows), rows, outputs, VALUE)
        return float(outputs[0, 0]) * self._value_unit

    def reset(self) -> None:
        """Call this when an episode begins, so that a recurrent policy forgets the last."""
        self._memory.fill(0.0)


def load_policy(run_dir: str | os.PathLike[str], engine: str | None = None) -> TrainedPolicy:
    """From a run's newest checkpoint, on the engine that trained it unless another is named."""
    folder = Path(run_dir).expanduser().resolve()
    with as_planned(folder):
        restored = restore(folder, engine)
        for setting in edited_sources(restored[0], None):
            warnings.warn(f"The source of {setting} has changed since the run.", stacklevel=2)
    return TrainedPolicy(*restored)


def restore(folder: Path, engine: str | None = None) -> tuple[Config, Spaces, Policy, float]:
    """The last is what a value of 1 is worth, given how rewards were scaled."""
    chosen = {"device": "cpu", "engine": engine} if engine else {"device": "cpu"}
    config = from_tree(read_config(folder) | chosen)
    if config.algo.has_own_objective:  # It plays no part in acting, so its file need not be there.
        config = with_values(config, {"algo.objective": "clip"})
    check_combination(config)
    state, spaces, _ = load_checkpoint(folder)
    policy = Policy.blank(config, spaces)
    load_into(policy_state(policy), state)
    scale = state["rewards/affine"].item(1) if config.env.normalize_reward else 1.0
    return config, spaces, policy, 1 / scale
