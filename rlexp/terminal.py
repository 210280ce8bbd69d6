"""What rlexp shows while it works."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)


def say(text: str) -> None:
    print(text, flush=True)


class Bar:
    """Drawn only when told of progress, so no thread competes with training."""

    def __init__(self, progress: Progress, label: str) -> None:
        self._progress = progress
        self._task = progress.add_task(label, total=1.0)

    def say(self, text: str) -> None:
        say(text)

    def progress(self, fraction: float, label: str | None = None) -> None:
        self._progress.update(self._task, completed=fraction, description=label, refresh=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Bar]:
    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    with Progress(
        TextColumn("{task.description}"),
        *columns,
        console=console,
        auto_refresh=False,
        redirect_stdout=sys.stdout.isatty(),
    ) as progress:
        bar = Bar(progress, label)
        yield bar
        bar.progress(1.0)
