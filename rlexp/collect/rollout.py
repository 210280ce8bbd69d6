"""What T steps of N copies leave behind."""

from typing import NamedTuple

import numpy as np

from rlexp.arrays import Array, Fields
from rlexp.envs.batch import step_fields
from rlexp.envs.spaces import Spaces


class Rollout(NamedTuple):
    """Arrays of [T, N, ...] unless noted. Every step is a real transition."""

    action: Array  # As drawn, before any clipping to the env's bounds.
    obs: Array  # [T + 1, N, ·], raw.
    reward: Array  # Raw.
    terminated: Array
    truncated: Array
    final_obs: Array  # Meaningful only where truncated.
    log_prob: Array  # Under the policy that acted.
    discounted_return: Array  # Of the episode so far; its spread scales rewards.
    episodes: Array  # [3, N]: the count, total return and total length of those that ended.
    version: Array  # [1, N]: how many updates the policy that acted had seen.

    def fill(self, copies: slice, source: "Rollout") -> None:
        """Copy another rollout into these columns."""
        for name, own, theirs in zip(self._fields, self, source, strict=True):
            if name != "final_obs":
                own[:, copies] = theirs
            elif source.truncated.any():
                own[:, copies][source.truncated] = theirs[source.truncated]


def rollout_fields(spaces: Spaces, steps: int, copies: int) -> Fields:
    return {
        **step_fields(spaces, steps, copies),
        "obs": ((steps + 1, copies, spaces.obs_size), np.float32),
        "log_prob": ((steps, copies), np.float32),
        "discounted_return": ((steps, copies), np.float32),
        "episodes": ((3, copies), np.float64),
        "version": ((1, copies), np.int64),
    }
