"""Worker processes that each hold a slice of the env copies, under the watchdog's eye."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np

from rlexp.config.plan import split
from rlexp.config.schema import Env
from rlexp.envs.batch import Copies, open_batch
from rlexp.envs.watchdog import Watchdog, interruptible
from rlexp.errors import RunFailure
from rlexp.processes.channel import Channel
from rlexp.processes.shared import SharedArrays
from rlexp.processes.worker import Worker, wait_for_any
from rlexp.seeds import derive, global_generators

STOP = "stop"
_CLOSING_SECONDS = 2.0  # What envs get to close in once the run has failed or was interrupted.


class Slice(NamedTuple):
    """A worker's share of the copies."""

    config: Env
    copies: Copies
    activity: SharedArrays


class Crew:
    def __init__(self, config: Env, copies: Copies, size: int, watchdog: Watchdog) -> None:
        self.slices = [
            Slice(config, copies._replace(numbers=part), SharedArrays({"call": ((1,), np.int64)}))
            for part in split(len(copies.numbers), size)
        ]
        self.workers: list[Worker] = []
        self._watchdog = watchdog

    def start(self, task: Callable[..., None], *args: Any, shared: Sequence[SharedArrays]) -> None:
        """Start the next slice's worker, which runs `task(channel, envs, copies, *args)`."""
        own = self.slices[len(self.workers)]
        numbers = own.copies.numbers
        name = f"the worker with env copies {numbers[0]} to {numbers[-1]}"
        worker = Worker(name, _hold_slice, own, task, args, shared=[own.activity, *shared])
        self.workers.append(worker)
        self._watchdog.watch(worker.process.pid, own.activity["call"])

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Hold every worker still, so that none gets ahead while the training clock is stopped."""
        for worker in self.workers:
            self._watchdog.forget(worker.process.pid)
            worker.signal_group(signal.SIGSTOP)
        try:
            yield
        finally:
            for worker, own in zip(self.workers, self.slices, strict=True):
                worker.signal_group(signal.SIGCONT)
                self._watchdog.watch(worker.process.pid, own.activity["call"])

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
                self._watchdog.forget(worker.process.pid)
                worker.kill()
            if isinstance(error, RunFailure) and self._watchdog.killed:
                error.args = (f"{error}: its env gave no answer within env.timeout_s",)

    def _await_closing(self) -> None:
        waiting = list(self.workers)
        while waiting:
            for worker in wait_for_any(waiting):
                if worker.receive() == STOP:
                    waiting.remove(worker)


def _hold_slice(channel: Channel, own: Slice, task: Callable[..., None], args: Any) -> None:
    activity = own.activity["call"].data
    with (
        global_generators(derive(own.copies.key, "globals", own.copies.numbers.start)),
        interruptible(activity, own.config.timeout_s),
        open_batch(own.config, own.copies, activity) as envs,
    ):
        task(channel, envs, own.copies, *args)
    channel.send(STOP)
