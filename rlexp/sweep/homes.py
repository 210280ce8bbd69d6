"""Which runs a folder stands for. A run's home is its sweep's folder, or else its own."""

import re
from pathlib import Path

from rlexp.record.layout import CONFIG, SUMMARY, SWEEP
from rlexp.record.reading import expand_home, find_folders


def is_sweep(folder: Path) -> bool:
    return (folder / SWEEP).is_file()


def is_run(folder: Path) -> bool:
    return (folder / SUMMARY).is_file() or (folder / CONFIG).is_file()


def home_of(folder: Path) -> Path:
    return folder.parent if not is_sweep(folder) and is_sweep(folder.parent) else folder


def runs_of_sweep(sweep: Path) -> list[Path]:
    """In the order of their names, with N4 before N16."""
    runs = [each for each in sweep.iterdir() if not each.name.startswith(".") and is_run(each)]
    return sorted(runs, key=lambda run: re.sub(r"\d+", lambda m: m[0].zfill(20), run.name))


def runs_by_home(folder: Path) -> dict[Path, list[Path]]:
    """Of a run, a sweep or a folder of those, with absolute paths."""
    folder = expand_home(folder)
    if is_sweep(folder):
        return {folder.resolve(): runs_of_sweep(folder.resolve())}
    homes: dict[Path, list[Path]] = {}
    for run in map(Path.resolve, find_folders([folder]).runs):
        homes.setdefault(home_of(run), []).append(run)
    return homes
