"""`rlexp cancel DIR`."""

import argparse
import shlex
import shutil
from pathlib import Path

from rlexp.errors import Refusal
from rlexp.record.layout import SLURM
from rlexp.record.reading import expand_home
from rlexp.sweep.homes import home_of, is_run, is_sweep
from rlexp.sweep.slurm.cancel import cancel_jobs


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "rlexp cancel", description="Stop the SLURM jobs of a sweep or a run. They stay resumable."
    )
    parser.add_argument("dir", metavar="DIR", type=Path, help="the folder of a sweep or of a run")
    folder = expand_home(parser.parse_args(argv).dir).resolve()
    if not is_sweep(folder) and not is_run(folder):
        raise Refusal(f"{folder} is not the folder of a run or of a sweep.")
    home = home_of(folder)
    if not (home / SLURM).is_dir():
        raise Refusal(f"{folder} was never submitted to SLURM. Ctrl-C stops a local run or sweep.")
    if not shutil.which("scancel"):
        raise Refusal("SLURM's scancel is not on the PATH.")

    count = cancel_jobs(home, None if folder == home else [folder])
    go_on = f" To go on: rlexp resume {shlex.quote(str(folder))}" if count else ""
    print(f"Jobs cancelled: {count:,}.{go_on}")
    return 0
