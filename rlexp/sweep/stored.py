"""Runs that have a folder already. The folder alone says what is run, wherever and whenever."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rlexp.config.convert import from_tree
from rlexp.config.schema import Config
from rlexp.errors import Refusal
from rlexp.record.planned_in import as_planned
from rlexp.record.reading import read_config, read_summary

if TYPE_CHECKING:
    from rlexp.training.run import Display


class StoredRun(NamedTuple):
    config: Config
    folder: Path  # Absolute.


def load_stored(folder: Path) -> StoredRun:
    tree = read_config(folder)
    try:
        return StoredRun(from_tree(tree), folder)
    except Refusal as refusal:
        raise Refusal(f"{folder}: {refusal}") from None


def carry_on(folder: Path, display: Display, shared_cores: bool) -> None:
    """Start or continue a run, unless it has finished. The caller holds its lock."""
    if read_summary(folder)["status"] == "finished":
        return
    from rlexp.training.run import run

    config = load_stored(folder).config
    with as_planned(folder):
        run(config, folder, display, shared_cores)
