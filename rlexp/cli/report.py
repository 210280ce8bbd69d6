"""`rlexp report`: compares recorded runs."""

import argparse
from pathlib import Path


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="rlexp report",
        description="Print a comparison of recorded runs, and write a page, figures and CSV files "
        "to report/ in the first DIR.",
    )
    parser.add_argument(
        "dirs", nargs="+", type=Path, metavar="DIR", help="a run, a sweep, or a folder of those"
    )
    arguments = parser.parse_args(argv)

    from rlexp.analysis.report import report  # a second of imports, which --help should not cost

    report(arguments.dirs)
    return 0
