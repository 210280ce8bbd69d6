"""`sync` and `async`: the trainer's own policy acts for all copies at each step."""

from rlexp.arrays import State
from rlexp.collect.rollout import Rollout
from rlexp.collect.unroll import Stream
from rlexp.envs.pool import WorkerPool


class Lockstep:
    """A `Collector`."""

    dropped_steps = 0

    def __init__(self, stream: Stream, pool: WorkerPool | None = None) -> None:
        self._stream, self._pool = stream, pool
        self._version = 0
        self._act_seconds = self._step_seconds = 0.0

    def collect(self) -> Rollout:
        rollout = self._stream.collect(self._version)
        self._act_seconds += self._stream.act_seconds
        self._step_seconds += self._stream.env_seconds
        return rollout

    def publish(self, version: int) -> None:
        self._version = version

    def settle(self) -> None:
        pass

    def snapshot(self) -> State:
        return self._stream.snapshot()

    def restore(self, snapshot: State, version: int) -> None:
        self._version = version
        self._stream.restore(snapshot, version)

    def metrics(self) -> dict[str, float]:
        busy = self._pool.busy_seconds if self._pool else self._step_seconds
        return {
            "time/env": busy,
            "time/act": self._act_seconds,
            "time/wait": self._step_seconds - busy,
        }
