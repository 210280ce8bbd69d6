"""The link between DPPO's members when torchrun or srun started them, maybe on several nodes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import torch
import torch.distributed

from rlexp.arrays import Array
from rlexp.errors import RunFailure
from rlexp.training.teams.launchers import Launch

# Hung envs are the supervisor's business, and an evaluation may take any time.
_PATIENCE = timedelta(days=7)


class GlooLink:
    """A `Link`. It connects on first use."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch

    def close(self) -> None:
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()

    def add_up(self, array: Array) -> None:
        with self._in_touch():
            torch.distributed.all_reduce(torch.from_numpy(array))

    def scatter(self, parts: Sequence[Any]) -> Any:
        own: list[Any] = [None]
        with self._in_touch():
            torch.distributed.scatter_object_list(own, list(parts), src=0)
        return own[0]

    def gather(self, own: Any) -> list[Any]:
        everyones = None if self._launch.rank else [None] * self._launch.size
        with self._in_touch():
            torch.distributed.gather_object(own, everyones, dst=0)
        return everyones or [own]

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        rank, size = self._launch
        if not torch.distributed.is_initialized():
            with _starting_patient_threads():
                torch.distributed.init_process_group(
                    "gloo", self._launch.url(), timeout=_PATIENCE, world_size=size, rank=rank
                )
        try:
            yield
        except RuntimeError as error:
            raise RunFailure(f"rank {rank} lost touch with the others\n{error}") from None


@contextmanager
def _starting_patient_threads() -> Iterator[None]:
    """Threads started within this do not preempt others when they wake.

    With no core to spare, Gloo's would stall the thread that they wait for, for a time slice.
    """
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    with suppress(OSError):  # Sandboxes may forbid it.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        yield
    finally:
        with suppress(OSError):
            os.sched_setscheduler(0, *before)
