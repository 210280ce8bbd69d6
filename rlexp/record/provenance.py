"""What a run ran on."""

import os
import platform
import re
import subprocess
from datetime import datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rlexp.processes.cores import available_cores

_LIBRARIES = ("rlexp", "numpy", "numba", "torch", "gymnasium", "hydra-core", "wandb")


def provenance() -> dict[str, Any]:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "versions": _versions(),
        "git_commit": _git_commit(Path.cwd()),
        "rlexp_commit": _git_commit(Path(__file__).parent, tracked=Path(__file__).name),
        "cpu": cpu[1] if cpu else platform.machine(),
        "cores": available_cores(),
        "host": platform.node(),
        "system": f"{platform.system()} {platform.release()}",
        "working_dir": os.fspath(Path.cwd()),
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
    }


@cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def _git_commit(folder: Path, tracked: str = ".") -> str | None:
    """The commit checked out around a tracked path, with `-dirty` if files differ from it."""

    def git(*args: str) -> str:
        command = ["git", "--no-optional-locks", *args]
        return subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.DEVNULL)

    try:
        if tracked != ".":
            git("ls-files", "--error-unmatch", tracked)
        return git("describe", "--always", "--dirty", "--abbrev=40", "--exclude=*").strip()
    except OSError, subprocess.CalledProcessError:
        return None
