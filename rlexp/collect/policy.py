"""A policy is a network and the normaliser in front of it. An actor draws actions from one."""

import math
from typing import NamedTuple

from rlexp.arrays import Array, zeros
from rlexp.compiled import expose_methods, interpreted, jit
from rlexp.config.schema import Config
from rlexp.engines.network import Network, build_network, is_compiled
from rlexp.envs.spaces import MEASUREMENT, Spaces
from rlexp.errors import RunFailure
from rlexp.learn.distribution import row_size, sample
from rlexp.learn.normalizer import Normalizer
from rlexp.noise import fold

NORMALIZED_LIMIT = 10.0  # Normalised observations and rewards are clipped to ± this.

expose_methods("act")


class Policy(NamedTuple):
    network: Network
    normalizer: Normalizer

    @classmethod
    def blank(cls, config: Config, spaces: Spaces) -> Policy:
        size = spaces.columns_through(MEASUREMENT) if config.env.normalize_obs else 0
        normalizer = Normalizer.fresh(size, NORMALIZED_LIMIT)
        return cls(build_network(config, spaces, normalizer), normalizer)

    def published(self) -> dict[str, Array]:
        """All that another process needs in order to act the same."""
        return {"weights": self.network.weights, "affine": self.normalizer.affine}


class Sampler(NamedTuple):
    choices: Array
    deterministic: bool
    key: int
    first_copy: int
    work: Array


class Actor(NamedTuple):
    """Acts for a batch of copies. Its draws depend on the key, the copy and the step alone."""

    network: Network
    sampler: Sampler
    memory: Array
    outputs: Array

    @jit
    def act(self, obs: Array, step: int, action: Array, log_prob: Array) -> None:
        self.network.respond(obs, self.memory, self.outputs)
        _draw(self.sampler, self.outputs, step, action, log_prob)


class _InterpretedActor(Actor):
    act = interpreted(Actor.act)


@jit
def _draw(sampler: Sampler, outputs: Array, step: int, action: Array, log_prob: Array) -> None:
    choices, deterministic, key, first_copy, work = sampler
    for i in range(len(outputs)):
        draw = fold(fold(key, first_copy + i), step)
        log_prob[i] = sample(choices, outputs[i], draw, deterministic, action[i], work)
        if not math.isfinite(log_prob[i]):
            raise RunFailure("training diverged: the policy's outputs are not finite")


def make_actor(
    config: Config, spaces: Spaces, policy: Policy, key: int, copies: range, deterministic: bool
) -> Actor:
    row, count = row_size(spaces), len(copies)
    sampler = Sampler(spaces.choices, deterministic, key, copies.start, zeros(row))
    kind = Actor if is_compiled(policy.network) else _InterpretedActor
    return kind(policy.network, sampler, zeros(count, config.network.state_size), zeros(count, row))
