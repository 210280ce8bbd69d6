"""What T steps of N copies leave behind."""

from typing import NamedTuple

import numpy as np

from rlexp.arrays import Array, Fields, State
from rlexp.config.schema import Config
from rlexp.envs.batch import step_fields
from rlexp.envs.spaces import Spaces

# Rows of `Rollout.totals`. Each of `env.info_keys` then has four: the count and sum of its values
# at all steps, and at the last steps of episodes.
EPISODE_TOTALS, TOTALS_PER_KEY = 3, 4


class Rollout(NamedTuple):
    """Arrays of [T, N, ...] unless noted. Every step is a real transition."""

    action: Array  # As drawn, before any clipping to the env's bounds.
    obs: Array  # [T + 1, N, ·], raw.
    reward: Array  # Raw.
    terminated: Array
    truncated: Array
    final_obs: Array  # Meaningful only where truncated.
    notes: Array  # See `rlexp.envs.notes`.
    log_prob: Array  # Under the policy that acted.
    memory: Array  # [T + 1, N, ·]: a recurrent policy's state as it meets each observation,
    final_memory: Array  # and each final observation.
    discounted_return: Array  # Of the episode so far; its spread scales rewards.
    totals: Array  # [·, N]: first the count, total return and total length of episodes that ended.
    version: Array  # [1, N]: how many updates the policy that acted had seen.

    def fill(self, copies: slice, source: Rollout) -> None:
        """Copy another rollout into these columns."""
        any_truncated = source.truncated.any()
        for name, own, theirs in zip(self._fields, self, source, strict=True):
            if not name.startswith("final_"):
                own[:, copies] = theirs
            elif any_truncated:
                own[:, copies][source.truncated] = theirs[source.truncated]

    def packed(self) -> State:
        """Without the rows that mean nothing."""
        return {
            name: array[self.truncated] if name.startswith("final_") else array
            for name, array in self._asdict().items()
        }

    def unpack(self, packed: State) -> None:
        for name, array in self._asdict().items():
            array[packed["truncated"] if name.startswith("final_") else ...] = packed[name]


def totals_size(config: Config) -> int:
    return EPISODE_TOTALS + TOTALS_PER_KEY * len(config.env.info_keys)


def rollout_fields(config: Config, spaces: Spaces, steps: int, copies: int) -> Fields:
    return {
        **step_fields(config.env, spaces, steps, copies),
        "obs": ((steps + 1, copies, spaces.obs_size), np.float32),
        "log_prob": ((steps, copies), np.float32),
        "memory": ((steps + 1, copies, config.network.state_size), np.float32),
        "final_memory": ((steps, copies, config.network.state_size), np.float32),
        "discounted_return": ((steps, copies), np.float32),
        "totals": ((totals_size(config), copies), np.float64),
        "version": ((1, copies), np.int64),
    }
