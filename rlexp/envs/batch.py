"""What every batch of env copies offers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from rlexp.arrays import Array, Fields, State
from rlexp.config.plan import split
from rlexp.config.schema import Env
from rlexp.envs.notes import notes_size
from rlexp.envs.spaces import Spaces


class EnvBatch(Protocol):
    """Copies of an env, a row each. All results are written into the arrays that are passed."""

    def step(
        self,
        action: Array,
        obs: Array,
        reward: Array,
        terminated: Array,
        truncated: Array,
        final_obs: Array,
        notes: Array,
    ) -> None:
        """Step each copy, and reset it at once if its episode ends: `obs` is then the next
        episode's first. A truncated episode's true last observation goes to `final_obs`.
        An episode that ends both ways counts as terminated only.
        """

    def snapshot(self) -> State:
        """All that decides how the copies go on. See `rlexp.envs.snapshot` if that is lost."""

    def restore(self, snapshot: State) -> None: ...


def step_fields(config: Env, spaces: Spaces, *rows: int) -> Fields:
    """The arrays that `EnvBatch.step` takes, in order, with these leading axes."""
    return {
        "action": ((*rows, spaces.action_size), np.float32),
        "obs": ((*rows, spaces.obs_size), np.float32),
        "reward": (rows, np.float64),
        "terminated": (rows, np.bool_),
        "truncated": (rows, np.bool_),
        "final_obs": ((*rows, spaces.obs_size), np.float32),
        "notes": ((*rows, notes_size(config)), np.float64),
    }


class Copies(NamedTuple):
    """Which copies a batch holds. Each draws on a stream of its own, named by key and number."""

    key: int
    numbers: range
    total: int  # In the whole run.
    label: str = "copy"

    @property
    def columns(self) -> slice:
        return slice(self.numbers.start, self.numbers.stop)

    def split(self, parts: int) -> list[Copies]:
        return [self._replace(numbers=part) for part in split(self.total, parts)]


class Started(NamedTuple):
    """A batch whose copies have been reset."""

    envs: EnvBatch
    obs: Array
    copies: Copies
    mid_episode: bool  # Whether the copies were staggered, so that first episodes are not whole.
    restart: Callable[[int], Array]  # Begins episodes that the number names. Returns the obs.
