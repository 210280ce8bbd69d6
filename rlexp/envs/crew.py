"""Worker processes that each hold a slice of the env copies, under the supervisor's eye."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from rlexp.arrays import State, nest
from rlexp.config.schema import Env
from rlexp.envs.batch import Copies, Started
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import open_batch
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import ACTIVITY_SIZE, Activity, Supervisor, interruptible
from rlexp.errors import RunFailure
from rlexp.processes.channel import Channel
from rlexp.processes.shared import SharedArrays
from rlexp.processes.worker import Worker, wait_for_any
from rlexp.seeds import derive, global_generators

STOP, SNAPSHOT = "stop", "snapshot"
_CLOSING_SECONDS = 2.0  # What envs get to close in once the run has failed or was interrupted.


class Holding(NamedTuple):
    """What a worker's task is handed."""

    started: Started
    activity: Activity


class Crew:
    def __init__(
        self, config: Env, spaces: Spaces, slices: Sequence[Copies], supervisor: Supervisor
    ) -> None:
        self.slices = slices
        self.workers: list[Worker] = []
        self._config, self._spaces, self._supervisor = config, spaces, supervisor

    def start(self, task: Callable[..., None], *args: Any, shared: Sequence[SharedArrays]) -> None:
        """Start the next slice's worker, which runs `task(channel, holding, *args)`."""
        copies = self.slices[len(self.workers)]
        name = f"the worker with env copies {copies.numbers[0]} to {copies.numbers[-1]}"
        block = SharedArrays({"activity": ((ACTIVITY_SIZE,), np.int64)})
        work = self._config, self._spaces, copies, block, task, args
        self.workers.append(Worker(name, _hold_slice, *work, shared=[block, *shared]))
        self._supervisor.watch(self.workers[-1].process.pid, block["activity"])

    def snapshots(self) -> State:
        """Each worker's, under its number. The workers must be idle."""
        for worker in self.workers:
            worker.send(SNAPSHOT)
        state: State = {}
        for number, worker in enumerate(self.workers):
            state |= nest(str(number), worker.receive())
        return state

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            for worker in self.workers:
                worker.send(STOP)
            if error is None:
                self._await_closing()
            else:
                deadline = time.monotonic() + _CLOSING_SECONDS
                for worker in self.workers:
                    worker.wait_for_exit(deadline - time.monotonic())
        except RunFailure as failure:
            error = failure
            raise
        finally:
            for worker in self.workers:
                self._supervisor.forget(worker.process.pid)
                worker.kill()
            if isinstance(error, RunFailure) and self._supervisor.killed:
                error.args = (f"{error}: its env gave no answer within env.timeout_s",)

    def _await_closing(self) -> None:
        waiting = list(self.workers)
        while waiting:
            for worker in wait_for_any(waiting):
                if worker.receive() == STOP:
                    waiting.remove(worker)


def _hold_slice(
    channel: Channel,
    config: Env,
    spaces: Spaces,
    copies: Copies,
    block: SharedArrays,
    task: Callable[..., None],
    args: Any,
) -> None:
    activity, maker = block["activity"].data, EnvMaker(config)
    with (
        global_generators(derive(copies.key, "globals", copies.numbers.start)),
        interruptible(activity, config.timeout_s),
        open_batch(config, spaces, copies, activity, maker) as started,
    ):
        task(channel, Holding(started, activity), *args)
    channel.send(STOP)
