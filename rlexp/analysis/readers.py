"""Reads run folders, in several processes if there are many."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import batched, cycle, islice
from pathlib import Path

from rlexp.analysis.history import History, read_history
from rlexp.processes.channel import Channel
from rlexp.processes.cores import available_cores
from rlexp.processes.worker import Worker
from rlexp.record.reading import RunRecord, read_run

Reading = tuple[RunRecord, History]
_RUNS_WORTH_A_PROCESS, _MOST_READERS, _RUNS_A_MESSAGE = 100, 4, 25


def read_folder(folder: Path) -> Reading:
    run = read_run(folder)
    return run, read_history(run) if run.config else History()


def read_folders(folders: Sequence[Path]) -> list[Reading]:
    count = min(available_cores(), _MOST_READERS, len(folders) // _RUNS_WORTH_A_PROCESS)
    if count < 2:
        return list(map(read_folder, folders))
    batches = list(batched(folders, _RUNS_A_MESSAGE, strict=False))
    with ExitStack() as stack:
        readers = []
        for first in range(count):
            readers.append(Worker("a reader of runs", _serve, batches[first::count]))
            stack.callback(readers[-1].kill)
        in_turn = islice(cycle(readers), len(batches))
        return [reading for reader in in_turn for reading in reader.receive()]


def _serve(channel: Channel, batches: Sequence[Sequence[Path]]) -> None:
    for folders in batches:
        channel.send(list(map(read_folder, folders)))
