"""A sweep from start to end: plan it, create the folders that are missing, and have them run."""

from collections.abc import Sequence
from pathlib import Path

from rlexp.config.experiment import Experiment
from rlexp.config.launcher import Launcher
from rlexp.processes.cores import available_cores
from rlexp.sweep.describe import describe_sweep
from rlexp.sweep.dispatch import dispatch, remember_launcher
from rlexp.sweep.expand import Point
from rlexp.sweep.folder import add_runs, create_sweep, existing_sweep, find_planned, read_manifest
from rlexp.sweep.plan import SweepPlan, plan_sweep
from rlexp.sweep.preflight import preflight
from rlexp.sweep.slurm.submit import DEFAULT_CORES, check_submittable, describe_jobs
from rlexp.terminal import say


def launch(points: Sequence[Point], experiment: Experiment) -> None:
    first = points[0].config
    launcher, folder = first.launcher, existing_sweep(first.output_dir)
    free_cores = (folder and read_manifest(folder).get("free_cores")) or _free_cores(launcher)
    plan = plan_sweep(points, free_cores, experiment)
    if first.dry_run:
        say(_preview(plan, folder, launcher))
        return
    if launcher.name == "slurm":
        check_submittable(first.output_dir)
    preflight([run.config for run in plan.runs])
    folder = folder or create_sweep(first.output_dir, free_cores)
    runs = add_runs(folder, plan)
    say(f"{describe_sweep(plan)}\n{folder}")
    remember_launcher(folder, launcher)
    dispatch(folder, runs, launcher)


def _free_cores(launcher: Launcher) -> int:
    """What one run can count on."""
    if launcher.name == "slurm":
        return launcher.cpus_per_task or DEFAULT_CORES
    return max(1, available_cores() // (launcher.parallel or 1))


def _preview(plan: SweepPlan, folder: Path | None, launcher: Launcher) -> str:
    lines, new = [describe_sweep(plan)], plan.runs
    if folder:
        found = find_planned(folder, plan)
        new = [run for run, stored in zip(plan.runs, found, strict=True) if not stored]
        lines.append(f"In {folder} already: {len(plan.runs) - len(new):,}. New: {len(new):,}.")
    if launcher.name == "slurm" and new:
        lines.append(describe_jobs([run.config for run in new], launcher))
    return "\n".join(lines)
