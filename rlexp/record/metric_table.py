"""A run's metrics as one array."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from rlexp.record.layout import METRICS
from rlexp.record.reading import Damaged, finite


@dataclass(frozen=True)
class MetricTable:
    """A value is NaN where its row lacks the name, and infinite where it is no finite number."""

    names: list[str]
    values: NDArray[np.float64]  # [rows, names]
    broken: list[int]  # the numbers of the lines that are not whole rows

    def column(self, name: str) -> NDArray[np.float64]:
        if name not in self.names:
            return np.full(len(self.values), np.nan)
        return self.values[:, self.names.index(name)]


def read_metric_table(folder: Path) -> MetricTable:
    try:
        lines = (folder / METRICS).read_bytes().removesuffix(b"\n").split(b"\n")
    except OSError as error:
        raise Damaged(f"{METRICS} cannot be read: {error.strerror}") from None
    # This is most of a large report's time. Rows with the same names are converted together.
    alike: dict[tuple[str, ...], dict[int, tuple[Any, ...]]] = defaultdict(dict)
    broken = []
    for index, line in enumerate(lines):
        try:
            row = from_json(line)
            alike[tuple(row)][index] = tuple(row.values())
        except ValueError, AttributeError:
            broken += [index + 1] if line else []
    names = list(dict.fromkeys(name for group in alike for name in group))
    values = np.full((len(lines), len(names)), np.nan)
    for group, rows in alike.items():
        columns = np.array([names.index(name) for name in group], dtype=int)
        values[np.ix_(np.array(list(rows)), columns)] = _numbers(list(rows.values()))
    return MetricTable(names, values, broken)


def _numbers(rows: list[tuple[Any, ...]]) -> NDArray[np.float64]:
    try:
        block = np.array(rows, dtype=np.float64).reshape(len(rows), len(rows[0]))
    except ValueError, TypeError, OverflowError:
        block = np.array([list(map(finite, row)) for row in rows], dtype=np.float64)
    return np.where(np.isfinite(block), block, np.inf)
