"""`rlexp COMMAND ...`: finds the command, and turns the way it ended into an exit status."""

import io
import os
import sys
from importlib import import_module

from rlexp.cli.exits import exiting_on_error
from rlexp.errors import Refusal, suggest
from rlexp.processes.cores import ONE_THREAD
from rlexp.processes.quick_exit import plan_quick_exit

COMMANDS = {
    "train": "Make one run.",
    "sweep": "Make a run for each combination of values, and compare them.",
    "check": "Check a config, its env and its network in seconds.",
    "advise": "Time an env on this machine, and recommend a backend and num_workers.",
    "status": "Show each run's state and progress, and why it failed.",
    "resume": "Continue a run, or every unfinished run of a sweep.",
    "cancel": "Stop a sweep's SLURM jobs. They stay resumable.",
    "report": "Compare recorded runs: a table, figures and CSV files.",
    "dashboard": "Serve the same comparison, live, on 127.0.0.1.",
    "sync": "Send recorded runs to W&B.",
    "eval": "Evaluate a run's policy, and record a video or demonstrations.",
}

USAGE = (
    "usage: rlexp COMMAND [ARGUMENTS]\n\n"
    + "".join(f"  {name:11}{summary}\n" for name, summary in COMMANDS.items())
    + "\nFor example: rlexp sweep algo=ppo env=cartpole num_envs=1,4,16 seed=0,1,2,3,4\n"
    "`rlexp COMMAND --help` says more."
)


def main() -> int:
    os.environ.update(ONE_THREAD)  # Before NumPy starts threads that nothing will use.
    plan_quick_exit()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # An ASCII terminal has no ×.
    with exiting_on_error():
        return _dispatch(sys.argv[1:])


def _dispatch(argv: list[str]) -> int:
    if not argv or argv[0] in ("-h", "--help"):
        print(USAGE)
        return 0
    if argv[0] == "--version":
        print(import_module("importlib.metadata").version("rlexp"))
        return 0
    # Shell completion calls the bare program with Hydra's options.
    command, *rest = ["train", *argv] if argv[0].startswith("-") or "=" in argv[0] else argv
    if command not in COMMANDS:
        hint = suggest(command, COMMANDS) or f" Choose from {', '.join(COMMANDS)}."
        raise Refusal(f"{command} is not a command.{hint}")
    return import_module(f"rlexp.cli.{command}").main(rest)
