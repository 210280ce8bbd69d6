"""Packing runs into jobs and jobs into arrays, and handing those to submitit."""

import os
import re
import shlex
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rlexp.config.launcher import SBATCH_OPTIONS, Launcher
from rlexp.config.resolve import cores_needed
from rlexp.config.schema import Config
from rlexp.errors import Refusal
from rlexp.processes.signals import Interrupts
from rlexp.record.layout import SLURM
from rlexp.record.planned_in import working_dir
from rlexp.record.reading import expand_home
from rlexp.sweep.slurm.job import run_job
from rlexp.sweep.slurm.queue import SlurmError, ask_slurm, listed_jobs, record_jobs
from rlexp.sweep.stored import StoredRun
from rlexp.terminal import say

DEFAULT_CORES = 2  # For a default that follows the free cores: the login node's say nothing.


class _Array(NamedTuple):
    cpus: int
    working_dir: Path
    jobs: Sequence[Sequence[Path]]  # Each job's runs.


def check_submittable(output_dir: str | Path | None) -> None:
    for program in ("sbatch", "srun", "squeue", "scontrol"):
        if not shutil.which(program):
            raise Refusal(
                f"SLURM's {program} is not on the PATH. To run here, give launcher=local."
            )
    folder = expand_home(Path(output_dir or "outputs")).resolve()
    if re.search(r"[%\\\n]", str(folder)):
        raise Refusal(
            f"output_dir={folder}: SLURM would rewrite a %, \\ or line break in the path of a log."
        )


def describe_jobs(configs: Sequence[Config], launcher: Launcher) -> str:
    runs = Counter(_cpus(config, launcher) for config in configs)
    kinds = [
        f"{-(-runs[cpus] // launcher.runs_per_job):,} with {cpus} CPU" for cpus in sorted(runs)
    ]
    return f"SLURM jobs: {', '.join(kinds)}; {launcher.timeout_min} min at a time."


def submit(home: Path, runs: Sequence[StoredRun], launcher: Launcher) -> None:
    if not runs:
        return
    from submitit.core.utils import FailedJobError, FailedSubmissionError

    arrays = _arrays(runs, launcher, _array_limit())
    # SLURM caps each array on its own, so under a cap each waits for those before it.
    before = sorted({_array_id(job.id) for job in listed_jobs(home).values() if job.active})
    queued: list[str] = []
    queued_runs, interrupts = 0, Interrupts()
    with _outside_any_job(), interrupts.installed():
        for array in arrays:
            try:
                with interrupts:  # A job that is queued is recorded.
                    ids = _submit_array(home, array, launcher, before if launcher.parallel else [])
                    given = zip(array.jobs, ids, strict=True)
                    record_jobs(home, {run: job_id for job, job_id in given for run in job})
            except (FailedJobError, FailedSubmissionError) as rejection:
                for unsent in (home / SLURM).glob("?" * 32 + ".pkl"):
                    unsent.unlink()
                raise SlurmError(
                    f"SLURM rejected the submission:\n{rejection}\n"
                    f"Already queued: {queued_runs:,} of {len(runs):,} runs{_in_jobs(queued)}. "
                    f"To submit the rest: rlexp resume {shlex.quote(str(home))} [launcher.KEY=...]"
                ) from None
            before = [_array_id(ids[0])]
            queued += before
            queued_runs += sum(map(len, array.jobs))
    say(f"Queued {queued_runs:,} run{'s' * (queued_runs != 1)}{_in_jobs(queued)}.")


def _in_jobs(ids: list[str]) -> str:
    return f", as SLURM job{'s' * (len(ids) > 1)} {', '.join(ids)}" if ids else ""


def _array_id(job_id: str) -> str:
    return job_id.partition("_")[0]


def _cpus(config: Config, launcher: Launcher) -> int:
    return launcher.cpus_per_task or cores_needed(config)


def _array_limit() -> int:
    config = ask_slurm("scontrol", "show", "config")
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", config)
    return max(1, min(map(int, limits), default=1))  # 0 means that arrays are turned off.


def _arrays(runs: Sequence[StoredRun], launcher: Launcher, limit: int) -> list[_Array]:
    alike = defaultdict(list)
    for config, folder in runs:
        alike[_cpus(config, launcher), working_dir(folder)].append(folder)
    return [
        _Array(*needs, jobs)
        for needs, folders in alike.items()
        for jobs in _pieces(_pieces(folders, launcher.runs_per_job), limit)
    ]


def _pieces[Item](items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@contextmanager
def _outside_any_job() -> Iterator[None]:
    """Jobs submitted from within an allocation must not inherit its shape."""
    from submitit.helpers import clean_env

    site = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT", "SBATCH_")
    kept = {name: value for name, value in os.environ.items() if name.startswith(site)}
    with clean_env():
        os.environ.update(kept)
        yield


def _submit_array(home: Path, array: _Array, launcher: Launcher, after: list[str]) -> list[str]:
    from submitit import SlurmExecutor

    # -P, or a file in the working directory could shadow a library.
    python = f"{launcher.python or shlex.quote(sys.executable)} -P"
    executor = SlurmExecutor(home / SLURM, python=python)
    executor.update_parameters(
        time=launcher.timeout_min,
        signal_delay_s=launcher.warning_seconds,
        array_parallelism=launcher.parallel or len(array.jobs),
        cpus_per_task=array.cpus,
        ntasks_per_node=1,
        # Since SLURM 22.05 srun does not take this over from sbatch.
        srun_args=[f"--cpus-per-task={array.cpus}", *launcher.srun_args],
        setup=list(launcher.setup),
        teardown=["rlexp_status=$?", *launcher.teardown, 'exit "$rlexp_status"'],
        stderr_to_stdout=True,
        wckey=None,
        additional_parameters=_sbatch_options(home, array, launcher, after),
    )
    limits = launcher.warning_seconds, launcher.max_num_timeout
    with executor.batch():
        jobs = [executor.submit(run_job, list(map(str, job)), *limits) for job in array.jobs]
    return [job.job_id for job in jobs]


def _sbatch_options(
    home: Path, array: _Array, launcher: Launcher, after: list[str]
) -> dict[str, Any]:
    waits = [launcher.dependency, after and f"afterany:{':'.join(after)}"]
    options: dict[str, Any] = {name: getattr(launcher, name) for name in SBATCH_OPTIONS} | {
        "job_name": launcher.job_name or home.name,
        "dependency": ",".join(each for each in waits if each),
        "mem": launcher.mem_gb and f"{max(1, round(launcher.mem_gb * 1024))}M",
        "chdir": str(array.working_dir),
        "requeue": True,
    }
    options |= {key.replace("-", "_"): each for key, each in launcher.additional_parameters.items()}
    # sbatch, unlike a shell, takes a backslash as an escape within single quotes too.
    return {
        name: value.replace("\\", "\\\\") if isinstance(value, str) else value
        for name, value in options.items()
        if value
    }
