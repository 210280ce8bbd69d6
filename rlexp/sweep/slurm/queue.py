"""Which job has which run, and what SLURM says of it. Nothing here needs accounting (`sacct`)."""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from rlexp.errors import Refusal
from rlexp.record.layout import SLURM
from rlexp.record.writing import write_json

_JOBS = "jobs.json"
_ANSWER_SECONDS = 120
_FORGOTTEN = "ended"  # SLURM lists a job for only a few minutes after its end.
_BROKEN = {"FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE"}
_ENDED = {_FORGOTTEN, "COMPLETED", "CANCELLED", "PREEMPTED", *_BROKEN}


class SlurmError(Refusal):
    """A command of SLURM's failed. The message holds its own."""


class Job(NamedTuple):
    id: str  # 12, or 12_3 in an array.
    state: str
    reason: str
    logs: Path

    @property
    def active(self) -> bool:
        return self.state not in _ENDED

    @property
    def waiting(self) -> bool:
        return self.active and self.state not in ("RUNNING", "COMPLETING", "SUSPENDED")

    @property
    def broke(self) -> bool:
        """Also true of a forgotten job that had started, as its log shows."""
        return self.state in _BROKEN or (self.state == _FORGOTTEN and self._log.exists())

    @property
    def ending(self) -> str:
        return f"job {self.id} {self.state}" + f"; see {self._log}" * self.broke

    @property
    def _log(self) -> Path:
        return self.logs / f"{self.id}_0_log.out"


def ask_slurm(*command: str) -> str:
    try:
        answer = subprocess.run(
            command, capture_output=True, errors="surrogateescape", timeout=_ANSWER_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(f"{command[0]} did not answer: {error}") from None
    if answer.returncode:
        raise SlurmError(f"{command[0]} failed: {answer.stderr.strip()}")
    return answer.stdout


def listed_jobs(home: Path) -> dict[str, Job]:
    """Known by their script's folder, since the numbers are used again and on other clusters."""
    logs = home / SLURM
    if not logs.is_dir() or not shutil.which("squeue"):
        return {}
    everything = "--all", "--array", "--states=all", f"--user={logs.stat().st_uid}"
    jobs = {}
    for line in ask_slurm("squeue", "--noheader", *everything, "--format=%i\t%T\t%r\t%o").split(
        "\n"
    ):
        if line.count("\t") >= 3:
            job_id, state, reason, script = line.split("\t", 3)
            if script.rpartition("/")[0] == str(logs):
                jobs[job_id] = Job(job_id, state, "" if reason == "None" else reason, logs)
    return jobs


def jobs_of_runs(home: Path) -> dict[Path, Job]:
    """The latest job that each run was given to."""
    if not (given := _read_jobs(home)):
        return {}
    listed, logs = listed_jobs(home), home / SLURM
    return {
        home / name: listed.get(job_id) or Job(job_id, _FORGOTTEN, "", logs)
        for name, job_id in given.items()
    }


def record_jobs(home: Path, job_ids: Mapping[Path, str]) -> None:
    new = {str(run.relative_to(home)): job_id for run, job_id in job_ids.items()}
    write_json(home / SLURM / _JOBS, _read_jobs(home) | new)


def _read_jobs(home: Path) -> dict[str, str]:
    path = home / SLURM / _JOBS
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except OSError, ValueError, TypeError:
        raise SlurmError(f"{path} cannot be read. Delete it once its jobs have ended.") from None
