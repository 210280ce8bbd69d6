"""Prints the comparison."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from rlexp.analysis.tables import Column, ScoreTable

_GAP = 2
_LONGEST_UNBROKEN_LABEL = 30


def print_comparison(tables: Sequence[ScoreTable], notes: Sequence[str]) -> None:
    """Labels wrap to fit the terminal. Numbers never do: the table grows wider instead."""
    console = Console(highlight=False)
    for table in tables:
        columns: Sequence[Column] = table.columns
        if not columns[0].texts:
            continue
        if _table_width(columns) > console.width:
            columns = _merge_labels(columns)
        console.print(Text(table.title, style="bold"))
        Console(width=max(console.width, _table_width(columns))).print(_table(columns, console))
        console.print()
    for note in notes:
        console.print(Text(note), soft_wrap=True)  # a broken path could not be copied


def _table(columns: Sequence[Column], console: Console) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    spare = max(0, console.width - _table_width(columns))
    for column in columns:
        least = _least_width(column)
        width = min(least + spare, max(map(cell_len, [column.header, *column.texts])))
        spare -= width - least
        justify: JustifyMethod = "left" if column.is_label else "right"
        table.add_column(Text(column.header), width=width, overflow="fold", justify=justify)
    for row in zip(*(column.texts for column in columns), strict=True):
        table.add_row(*map(Text, row))
    return table


def _merge_labels(columns: Sequence[Column]) -> Sequence[Column]:
    """One column that can wrap, with the values in the order of its header."""
    labels = [column for column in columns if column.is_label]
    if len(labels) < 2:
        return columns
    rows = zip(*([column.header, *column.texts] for column in labels), strict=True)
    header, *texts = (" ".join(row) for row in rows)
    merged = Column(header, texts, is_label=True)
    return [merged, *(column for column in columns if not column.is_label)]


def _table_width(columns: Sequence[Column]) -> int:
    return sum(_least_width(column) + _GAP for column in columns) - _GAP


def _least_width(column: Column) -> int:
    pieces = column.header.split() if column.is_label else [column.header]
    for text in column.texts:
        pieces += text.split() if column.is_label or text.startswith("runs:") else [text]
    longest = max(map(cell_len, pieces))
    return min(longest, _LONGEST_UNBROKEN_LABEL) if column.is_label else longest
