"""A sweep from start to end: plan it, create its folders, run them and compare."""

import json
from collections.abc import Sequence
from pathlib import Path

from rlexp.config.convert import recorded
from rlexp.config.overrides import refuse_unused
from rlexp.config.resolve import with_values
from rlexp.config.schema import Config
from rlexp.errors import Interrupted, RunFailure
from rlexp.processes.cores import available_cores
from rlexp.record.layout import FORMAT, SWEEP
from rlexp.record.writing import claim_folder, create_run
from rlexp.sweep.describe import describe_sweep
from rlexp.sweep.expand import Point
from rlexp.sweep.local import Job, LocalPool
from rlexp.sweep.plan import SweepPlan, plan_sweep
from rlexp.sweep.preflight import preflight
from rlexp.terminal import progress_bar, say


def launch(points: Sequence[Point], overrides: Sequence[str]) -> None:
    refuse_unused(overrides, [point.config for point in points])
    first, cores = points[0].config, available_cores()
    parallel = first.launcher.parallel
    plan = plan_sweep(points, free_cores=max(1, cores // (parallel or 1)))
    if first.dry_run:
        say(describe_sweep(plan))
        return
    preflight([run.config for run in plan.runs])
    folder = claim_folder(first.output_dir, "sweep", SWEEP, _manifest(plan))
    say(f"{describe_sweep(plan)}\n{folder}")
    jobs = [_create_job(run.config, folder, run.name) for run in plan.runs]
    try:
        with progress_bar(f"0/{len(jobs)} runs") as bar:
            pool = LocalPool(jobs, cores, parallel, bar)
            pool.run()
    except Interrupted as interruption:
        interruption.add_note(f"To compare what has finished: rlexp report {folder}")
        raise

    from rlexp.analysis.report import report

    report([folder])
    if pool.failures:
        causes = "".join(f"\n  {name}: {cause}" for name, cause in sorted(pool.failures.items()))
        raise RunFailure(f"{len(pool.failures)} of {len(jobs)} runs failed:{causes}")


def _manifest(plan: SweepPlan) -> str:
    axes = {
        key: list({str(run.settings.get(key)): run.settings.get(key) for run in plan.runs}.values())
        for key in plan.axes
    }
    skipped = [{"overrides": cell, "reason": reason} for cell, reason in plan.skipped.items()]
    return json.dumps({"format": FORMAT, "axes": axes, "skipped": skipped}, indent=2) + "\n"


def _create_job(config: Config, sweep: Path, name: str) -> Job:
    config = with_values(config, {"wandb.group": config.wandb.group or sweep.name})
    return Job(config, create_run(str(sweep / name), recorded(config)))
