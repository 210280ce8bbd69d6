"""`rlexp report`: compares recorded runs."""

import argparse
from pathlib import Path

from rlexp.errors import Refusal


def main(argv: list[str]) -> int:
    arguments = comparison_parser(
        "rlexp report",
        "Print a comparison of recorded runs, and write a page, figures and CSV files to report/ "
        "in the first DIR.",
    ).parse_args(argv)
    target = parse_target(arguments.target)

    from rlexp.analysis.report import report  # Imports that --help should not cost.

    report(arguments.dirs, target)
    return 0


def comparison_parser(program: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument(
        "dirs", nargs="+", type=Path, metavar="DIR", help="a run, a sweep, or a folder of those"
    )
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="[ENV_ID=]RETURN",
        help="the return that counts as learned: one for all envs, or one for each env named "
        "(default: chosen from the runs)",
    )
    return parser


def parse_target(texts: list[str]) -> float | dict[str, float]:
    targets = {}
    for text in texts:
        env, _, number = text.rpartition("=")
        try:
            targets[env] = float(number)
        except ValueError:
            raise Refusal(f"--target {text}: expected RETURN or ENV_ID=RETURN.") from None
    if "" in targets and len(texts) > 1:
        raise Refusal("--target: give one return for all envs, or ENV_ID=RETURN for each.")
    return targets.get("", targets)
