"""A batch whose copies live in worker processes and step in lockstep, over shared memory."""

import time

import numpy as np

from rlexp.arrays import Array, State, within
from rlexp.config.schema import Env
from rlexp.envs.batch import step_fields
from rlexp.envs.crew import SNAPSHOT, STOP, Crew, Holding
from rlexp.envs.spaces import Spaces
from rlexp.processes.channel import Channel
from rlexp.processes.shared import SharedArrays
from rlexp.processes.worker import wait_for_all

# The next step usually follows soon, and an idle core is slow to wake. So a worker stays awake for
# as long as its last step took, up to this.
_MOST_EAGER_SECONDS = 250e-6


class WorkerPool:
    """An `EnvBatch`. A step costs one byte to each worker and one back."""

    def __init__(self, crew: Crew, config: Env, spaces: Spaces, num_envs: int) -> None:
        self._workers, self.snapshot = crew.workers, crew.snapshots
        self._rows = SharedArrays(step_fields(config, spaces, num_envs))
        self._clocks = [SharedArrays({"busy": ((1,), np.float64)}) for _ in crew.slices]
        for clock in self._clocks:
            crew.start(_serve, self._rows, clock, shared=[self._rows, clock])

    @property
    def busy_seconds(self) -> float:
        """How long the average worker has spent stepping."""
        return sum(clock["busy"].item() for clock in self._clocks) / len(self._clocks)

    def first_obs(self) -> Array:
        """Waits for every worker to have started."""
        wait_for_all(self._workers)
        return self._rows["obs"]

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
        rows = self._rows.arrays
        rows["action"][:] = action
        for worker in self._workers:
            worker.ring()
        wait_for_all(self._workers)
        obs[:] = rows["obs"]
        reward[:] = rows["reward"]
        terminated[:] = rows["terminated"]
        truncated[:] = rows["truncated"]
        if 1 in truncated.tobytes():
            final_obs[truncated] = rows["final_obs"][truncated]
        if notes.size:
            notes[:] = rows["notes"]

    def restore(self, snapshot: State) -> None:
        for number, worker in enumerate(self._workers):
            worker.send(within(str(number), snapshot))
        wait_for_all(self._workers)

    def restart(self, start: int) -> Array:
        for worker in self._workers:
            worker.send(start)
        return self.first_obs()


def _serve(channel: Channel, own: Holding, rows: SharedArrays, clock: SharedArrays) -> None:
    envs, first_obs, copies, _, restart = own.started
    arrays = [array[copies.columns] for array in rows.arrays.values()]
    busy, took = clock["busy"], 0.0
    rows["obs"][copies.columns] = first_obs
    channel.ring()
    while channel.ready(None, min(took, _MOST_EAGER_SECONDS)):
        if (order := channel.receive()) == STOP:
            return
        if order is None:
            start = time.perf_counter()
            envs.step(*arrays)
            took = time.perf_counter() - start
            busy[0] += took
        elif order == SNAPSHOT:
            channel.send(envs.snapshot())
            continue
        elif isinstance(order, int):
            rows["obs"][copies.columns] = restart(order)
        else:
            envs.restore(order)
        channel.ring()
