"""`rlexp status DIR`."""

import argparse
import signal
import sys
from pathlib import Path

from rlexp.processes.signals import handling
from rlexp.record.reading import expand_home
from rlexp.sweep.homes import runs_by_home
from rlexp.sweep.slurm.queue import SlurmError, jobs_of_runs
from rlexp.sweep.states import survey, tally


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "rlexp status", description="Show each run's state and progress, and why it failed."
    )
    parser.add_argument(
        "dir", metavar="DIR", type=Path, help="a run, a sweep, or a folder of those"
    )
    folder = parser.parse_args(argv).dir

    states = []
    for home, runs in runs_by_home(folder).items():
        try:
            jobs = jobs_of_runs(home)
        except SlurmError as error:
            print(f"rlexp: queued runs cannot be told apart, since {error}", file=sys.stderr)
            jobs = {}
        states += survey(runs, jobs)

    top = expand_home(folder).resolve()
    names = [str(each.folder).removeprefix(f"{top}/") for each in states]
    names = [top.name if name == str(top) else name for name in names]
    width = max(map(len, names), default=0)
    lines = [
        f"{name:{width}}  {each.state:11} {int(100 * each.progress):3}%  {each.detail}".rstrip()
        for name, each in zip(names, states, strict=True)
    ]
    with handling([signal.SIGPIPE], signal.SIG_DFL):  # A long list is often piped into `head`.
        print("\n".join([*lines, f"In all: {tally(states)}."]), flush=True)
    return 0
