"""`rlexp sync`: sends recorded runs to W&B."""

import argparse
from pathlib import Path

from rlexp.errors import Refusal
from rlexp.record.wandb_sync import sync_folders
from rlexp.terminal import say

_MAX_TIMEOUT = 24 * 3600


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="rlexp sync",
        description="Send recorded runs to W&B, and publish each sweep's workspace. "
        "Only what W&B lacks is sent, so it is safe to repeat.",
    )
    parser.add_argument(
        "dirs", nargs="+", type=Path, metavar="DIR", help="a run, a sweep, or a folder of those"
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=60.0,
        metavar="SECONDS",
        help="how long W&B may take over one run (default: %(default)g)",
    )
    arguments = parser.parse_args(argv)
    if not 0 < arguments.timeout <= _MAX_TIMEOUT:
        raise Refusal(f"--timeout must be above 0 and at most {_MAX_TIMEOUT} seconds.")
    sync_folders(arguments.dirs, arguments.timeout, say)
    return 0
