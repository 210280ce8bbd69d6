"""What every batch of env copies offers, and how to get one in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np

from rlexp.arrays import Array, Fields
from rlexp.config.schema import Env
from rlexp.envs.gym_batch import GymBatch
from rlexp.envs.make import EnvMaker
from rlexp.envs.spaces import Spaces
from rlexp.envs.watchdog import Activity


class EnvBatch(Protocol):
    """Copies of an env, a row each. All results are written into the arrays that are passed."""

    def reset(self, obs: Array) -> None: ...

    def step(
        self,
        action: Array,
        obs: Array,
        reward: Array,
        terminated: Array,
        truncated: Array,
        final_obs: Array,
    ) -> None:
        """Step each copy, and reset it at once if its episode ends: `obs` is then the next
        episode's first. A truncated episode's true last observation goes to `final_obs`.
        An episode that ends both ways counts as terminated only.
        """


def step_fields(spaces: Spaces, *rows: int) -> Fields:
    """The arrays that `EnvBatch.step` takes, in order, with these leading axes."""
    return {
        "action": ((*rows, spaces.action_size), np.float32),
        "obs": ((*rows, spaces.obs_size), np.float32),
        "reward": (rows, np.float64),
        "terminated": (rows, np.bool_),
        "truncated": (rows, np.bool_),
        "final_obs": ((*rows, spaces.obs_size), np.float32),
    }


class Copies(NamedTuple):
    """Which copies a batch holds. Each draws on a stream of its own, named by key and number."""

    key: int
    numbers: range
    label: str = "copy"


@contextmanager
def open_batch(
    config: Env, copies: Copies, activity: Activity, maker: EnvMaker | None = None
) -> Iterator[EnvBatch]:
    if config.compiled:
        from rlexp.envs.twin_batch import twin_batch  # Other envs' workers do without Numba.

        yield twin_batch(config, copies.key, copies.numbers)
    else:
        with GymBatch(maker or EnvMaker(config), *copies, activity) as batch:
            yield batch


def probe_spaces(maker: EnvMaker, activity: Activity) -> Spaces:
    with GymBatch(maker, 0, range(1), "copy", activity) as batch:
        return batch.spaces
