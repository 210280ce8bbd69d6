"""Prints the comparison."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from rlexp.analysis.measures import FINAL, RUN_MEAN, SPEED, TO_TARGET
from rlexp.analysis.results import Results
from rlexp.analysis.tables import (
    POOLED_TITLE,
    Column,
    label_columns,
    measure_columns,
    pooled_columns,
)

_TITLE = "Interquartile mean (IQM) over seeds, with [95% interval] or (single runs)"
_LATER_TITLE = "IQM over seeds, continued"
_GAP = 2
_LONGEST_UNBROKEN_LABEL = 30
_MOST_ROWS = 40


def print_results(results: Results) -> None:
    console = Console(highlight=False)
    comparison = results.comparison
    labels = label_columns(comparison)
    returns = measure_columns(comparison, (FINAL, RUN_MEAN))
    costs = measure_columns(comparison, (*TO_TARGET, SPEED), with_spread=False)
    # As few tables as will fit.
    for tables in ([returns + costs], [returns, costs], [returns[:1], returns[1:], costs]):
        if all(_table_width(_merge_labels(labels + part)) <= console.width for part in tables):
            break
    for index, part in enumerate(tables if comparison.cells else []):
        if part or not index:
            _print_table(console, _LATER_TITLE if index else _TITLE, labels + part)
    if results.pooled:
        _print_table(console, POOLED_TITLE, pooled_columns(results.pooled))
    for finding in results.findings:
        claim = Text(finding.claim, style="bold" if finding.is_clear else "")
        console.print(Text.assemble("• ", claim, " ", finding.detail))
    if results.findings:
        console.print()
    for note in results.notes:
        console.print(Text(note, style="dim"), soft_wrap=True)  # a broken path could not be copied


def _print_table(console: Console, title: str, columns: Sequence[Column]) -> None:
    """Labels wrap to fit the terminal. Numbers never do: the table grows wider instead."""
    hidden = len(columns[0].texts) - _MOST_ROWS
    columns = [Column(c.header, c.texts[:_MOST_ROWS], c.is_label) for c in columns]
    if _table_width(columns) > console.width:
        columns = _merge_labels(columns)
    console.print(Text(title, style="bold"))
    Console(width=max(console.width, _table_width(columns))).print(_table(columns, console))
    console.print(f"… and {hidden:,} more rows, in the report.\n" if hidden > 0 else "")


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
    if not column.is_label:
        return max(map(cell_len, [*column.header.split(), *column.texts]))
    words = [word for text in (column.header, *column.texts) for word in text.split()]
    return min(max(map(cell_len, words)), _LONGEST_UNBROKEN_LABEL)
