"""What passes between the trainer and its runners: weights one way, rollouts the other."""

import numpy as np

from rlexp.arrays import Fields, State, nest, within
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout
from rlexp.processes.shared import SharedArrays


class WeightBoard:
    """The latest few versions of the policy. Under its lock, none is ever seen half-written."""

    def __init__(self, policy: Policy, kept: int) -> None:
        fields = {name: ((kept, *a.shape), a.dtype) for name, a in policy.published().items()}
        self.shared = SharedArrays({**fields, "latest": ((1,), np.int64)})
        self._kept = kept

    def publish(self, policy: Policy, version: int) -> None:
        with self.shared:
            for name, array in policy.published().items():
                self.shared[name][version % self._kept] = array
            self.shared["latest"][0] = version

    def fetch(self, policy: Policy, version: int | None) -> int:
        """Load this version, or the latest if None, and say which it was."""
        with self.shared:
            latest = int(self.shared["latest"][0])
            version = latest if version is None else version
            assert 0 <= latest - version < self._kept
            for name, array in policy.published().items():
                array[...] = self.shared[name][version % self._kept]
        return version


class RolloutQueue:
    """One runner's bounded FIFO."""

    def __init__(self, fields: Fields, capacity: int) -> None:
        self.capacity = capacity
        self.shared = SharedArrays(
            {
                **{name: ((capacity, *shape), dtype) for name, (shape, dtype) in fields.items()},
                "seconds": ((capacity, 2), np.float64),  # Spent acting and stepping.
                "counts": ((3,), np.int64),  # Put, gone, and how many of those were dropped.
            }
        )

    def put(self, rollout: Rollout, seconds: list[float]) -> bool:
        """Returns False if the queue was full, so that the oldest had to be dropped."""
        with self.shared:
            counts = self.shared["counts"]
            full = counts[0] - counts[1] == self.capacity
            if full:
                counts[1:] += 1
            slot = counts[0] % self.capacity
            self._slot(slot).fill(slice(None), rollout)
            self.shared["seconds"][slot] = seconds
            counts[0] += 1
        return not full

    @property
    def dropped(self) -> int:
        return self.shared["counts"].item(2)

    def take(self, into: Rollout, copies: slice) -> list[float]:
        """Move the oldest rollout into these columns, and return its seconds."""
        with self.shared:
            counts = self.shared["counts"]
            slot = counts[1] % self.capacity
            into.fill(copies, self._slot(slot))
            counts[1] += 1
            return self.shared["seconds"][slot].tolist()

    def snapshot(self) -> State:
        put, gone, _ = self.shared["counts"]
        state = {"length": np.array(put - gone)}
        for place, number in enumerate(range(gone, put)):
            state |= nest(str(place), self._slot(number % self.capacity).packed())
        return state

    def restore(self, snapshot: State) -> int:
        """Into an unused queue. Returns its length."""
        self.shared["counts"][0] = length = snapshot["length"].item()
        for place in range(length):
            self._slot(place).unpack(within(str(place), snapshot))
        return length

    def _slot(self, slot: int) -> Rollout:
        arrays = self.shared.arrays
        return Rollout(*[arrays[name][slot] for name in Rollout._fields])
