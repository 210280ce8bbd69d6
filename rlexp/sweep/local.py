"""Runs a sweep on this machine, on worker processes that stay warm from run to run."""

import signal
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rlexp.config.resolve import cores_needed
from rlexp.errors import Interrupted, Refusal, RunFailure
from rlexp.processes.channel import Channel
from rlexp.processes.signals import Interrupts
from rlexp.processes.worker import Worker, wait_for_any
from rlexp.record.locking import Busy, holding
from rlexp.record.reading import read_summary
from rlexp.record.writing import amend_summary
from rlexp.sweep.stored import StoredRun, carry_on
from rlexp.terminal import Bar

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)


class Patience(NamedTuple):
    """In seconds."""

    saving: float = 8.0  # For interrupted runs to save and stop.
    lock: float = 1.0  # For another process to let go of a run.


class _Ended(NamedTuple):
    cause: str | None  # Of the run's failure.


class LocalPool:
    """Starts a job when there are cores for it, or keeps `parallel` going if that is given."""

    def __init__(
        self,
        jobs: Sequence[StoredRun],
        cores: int,
        parallel: int | None,
        bar: Bar,
        patience: Patience,
    ) -> None:
        self._jobs, self._cores, self._parallel, self._bar = jobs, cores, parallel, bar
        self._patience = patience
        self._waiting = deque(jobs)
        self._idle: list[Worker] = []
        self._busy: dict[Worker, StoredRun] = {}
        self._progress: dict[Worker, float] = {}
        self._said: set[str] = set()
        self._ended = 0
        self.failures: dict[str, str] = {}
        # Whether the cores are overbooked must not depend on which jobs happen to overlap.
        needs = sorted((cores_needed(job.config) for job in jobs), reverse=True)
        self._overbooked = parallel is not None and parallel > 1 and sum(needs[:parallel]) > cores

    def run(self) -> None:
        interrupts = Interrupts()
        with interrupts.installed():
            try:
                while self._waiting or self._busy:
                    with interrupts:
                        self._start_jobs()
                        self._listen(timeout=0.2)
            except Interrupted as interruption:
                interrupts.ignore()
                self._interrupt_jobs(interruption.number)
                raise
            finally:
                for worker in [*self._idle, *self._busy]:
                    worker.kill()

    def _start_jobs(self) -> None:
        while self._waiting and self._has_room(self._waiting[0]):
            job = self._waiting.popleft()
            worker = self._idle.pop() if self._idle else Worker("the run's process", _serve)
            shared_cores = self._overbooked or cores_needed(job.config) > self._cores
            worker.send((job.folder, shared_cores, self._patience.lock))
            self._busy[worker] = job

    def _has_room(self, job: StoredRun) -> bool:
        if self._parallel:
            return len(self._busy) < self._parallel
        needed = sum(cores_needed(each.config) for each in [job, *self._busy.values()])
        return not self._busy or needed <= self._cores

    def _listen(self, timeout: float) -> None:
        for worker in wait_for_any(list(self._busy), timeout):
            try:
                message = worker.receive()
            except RunFailure as death:
                # These kill only a worker that is still starting, and has not touched its run.
                if -(worker.process.returncode or 0) not in _STOP_SIGNALS:
                    _settle(self._busy[worker].folder, status="failed", error=str(death))
                message = _Ended(death.cause)
            if isinstance(message, _Ended):
                self._end_job(worker, message.cause)
            elif isinstance(message, float):
                self._progress[worker] = message
            elif message not in self._said:
                self._said.add(message)
                self._bar.say(message)
        done = self._ended + sum(self._progress.values())
        self._bar.progress(done / len(self._jobs), f"{self._ended}/{len(self._jobs)} runs")

    def _end_job(self, worker: Worker, cause: str | None) -> None:
        config, folder = self._busy.pop(worker)
        self._progress.pop(worker, None)
        self._ended += 1
        if cause:
            self.failures[folder.name] = cause
        # A failure, or the user's code, may have left state behind that would reach the next run.
        if cause or config.env.source_hash or config.algo.source_hash or config.network.source_hash:
            worker.kill()
        else:
            self._idle.append(worker)

    def _interrupt_jobs(self, number: int) -> None:
        # A warning stays a warning, for which a run will finish even a long update.
        number = number if number == signal.SIGUSR2 else signal.SIGTERM
        deadline = time.monotonic() + self._patience.saving
        while self._busy and time.monotonic() < deadline:
            # Again and again, since a worker that is still starting takes no notice.
            for worker in self._busy:
                worker.process.send_signal(number)
            self._listen(timeout=0.2)
        while self._busy:
            worker, job = self._busy.popitem()
            worker.kill()
            _settle(job.folder, status="interrupted")


def _settle(folder: Path, **ending: str) -> None:
    """Record the end of a run whose own process could not."""
    with suppress(Busy), holding(folder):
        if read_summary(folder)["status"] != "finished":
            amend_summary(folder, **ending)


class _Relay(NamedTuple):
    """A run's `Display`, which passes everything to the pool."""

    channel: Channel

    def say(self, text: str) -> None:
        self.channel.send(text)

    def progress(self, fraction: float) -> None:
        self.channel.send(fraction)


def _serve(channel: Channel) -> None:
    while True:
        folder, shared_cores, patience = channel.receive()
        cause = None
        try:
            with holding(folder, patience):
                carry_on(folder, _Relay(channel), shared_cores)
        except Busy as busy:
            channel.send(f"{busy} It is left alone.")
        except (Interrupted, Refusal, RunFailure) as error:
            cause = str(error).partition("\n")[0]
        channel.send(_Ended(cause))
