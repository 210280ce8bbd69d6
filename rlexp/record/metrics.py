"""Writing a run's rows of metrics."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path

from rlexp.errors import writing
from rlexp.record.layout import METRICS


def cut_back(folder: Path, size: int) -> None:
    """Drop the rows past a checkpoint, which the run will write again."""
    if (folder / METRICS).exists() and (folder / METRICS).stat().st_size > size:
        os.truncate(folder / METRICS, size)


class MetricsFile:
    def __init__(self, folder: Path) -> None:
        self._path = folder / METRICS
        self._file = self._path.open("ab", buffering=0)

    def append(self, row: Mapping[str, float]) -> None:
        """Values that are not finite are left out, since strict JSON cannot hold them."""
        finite = {name: value for name, value in row.items() if math.isfinite(value)}
        line = json.dumps(finite).encode() + b"\n"
        written = 0
        try:
            while written < len(line):  # A disk that is nearly full takes only a part.
                written += self._file.write(line[written:])
        except OSError:
            with writing(self._path):
                self._file.truncate(self._file.tell() - written)
                raise

    def sync(self) -> int:
        """Make the rows so far outlast a crash, and return how many bytes they take."""
        with writing(self._path):
            os.fsync(self._file.fileno())
        return os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        self._file.close()
