"""The way into a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rlexp.analysis.views.drawing import drawing

if TYPE_CHECKING:
    from rlexp.analysis.targets import TargetChoice


def report(dirs: Sequence[Path], target: TargetChoice = None) -> Path:
    """Prints the comparison, writes `report/` in the first of `dirs`, and returns that folder."""
    with drawing() as draw:
        from rlexp.analysis.report_folder import write_report  # Slow, so Vega starts meanwhile.

        return write_report(dirs, target, draw)
