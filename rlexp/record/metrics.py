"""Writing a run's rows of metrics."""

import json
import math
from collections.abc import Mapping
from pathlib import Path

from rlexp.record.layout import METRICS


class MetricsFile:
    def __init__(self, folder: Path) -> None:
        self._file = (folder / METRICS).open("ab", buffering=0)

    def append(self, row: Mapping[str, float]) -> None:
        """Values that are not finite are left out, since strict JSON cannot hold them."""
        finite = {name: value for name, value in row.items() if math.isfinite(value)}
        self._file.write(json.dumps(finite).encode() + b"\n")

    def close(self) -> None:
        self._file.close()
