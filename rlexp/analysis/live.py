"""Keeps the page's data up to date with folders that are still being written."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic, thread_time

from rlexp.analysis.comparison import compare_folders
from rlexp.analysis.readers import Reading, read_folder
from rlexp.analysis.results import analyse
from rlexp.analysis.targets import TargetChoice
from rlexp.analysis.views.catalogue import build_catalogue
from rlexp.analysis.views.page import page_data
from rlexp.errors import Refusal
from rlexp.record.layout import CONFIG, METRICS, SUMMARY, SWEEP
from rlexp.record.reading import find_folders

# Working takes a core from runs that are being timed, so it rests this many times as long.
_REST_PER_WORK = 9

Stamp = tuple[tuple[int, int] | None, ...]


@dataclass(frozen=True)
class Snapshot:
    data: str
    version: str
    problem: str = ""  # why it could not be brought up to date


class LiveData:
    def __init__(self, dirs: Sequence[Path], target: TargetChoice) -> None:
        self._dirs, self._target = dirs, target
        self._lock = threading.Lock()
        self._stamps: dict[Path, Stamp] | None = None
        self._read: dict[Path, Reading] = {}
        self._rest_until = 0.0
        self._snapshot = Snapshot("", "")
        self._refresh()  # What is wrong from the start is refused.

    def latest(self) -> Snapshot:
        with self._lock:
            if monotonic() >= self._rest_until:
                started = thread_time()
                try:
                    self._refresh()
                    self._snapshot = replace(self._snapshot, problem="")
                except Refusal as refusal:
                    self._snapshot = replace(self._snapshot, problem=str(refusal))
                self._rest_until = monotonic() + _REST_PER_WORK * (thread_time() - started)
            return self._snapshot

    def _refresh(self) -> None:
        folders = find_folders(self._dirs, allow_empty=True)
        # Taken before reading, so that a write in between is read again next time.
        stamps = {folder: _stamp(folder) for folder in folders.runs + folders.sweeps}
        if stamps == self._stamps:
            return
        known = self._stamps or {}
        changed = [run for run in folders.runs if stamps[run] != known.get(run)]
        read = self._read | dict(zip(changed, map(read_folder, changed), strict=True))
        read = {run: read[run] for run in folders.runs}
        results = analyse(compare_folders(folders, list(read.values()), self._target))
        data = page_data(results, *build_catalogue(results))
        self._stamps, self._read = stamps, read
        self._snapshot = Snapshot(data, hashlib.sha256(data.encode()).hexdigest())


def _stamp(folder: Path) -> Stamp:
    def of(path: Path) -> tuple[int, int] | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    return tuple(of(folder / name) for name in (CONFIG, METRICS, SUMMARY, SWEEP))
