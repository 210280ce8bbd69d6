"""A sweep's folder: its manifest, and adding to it the runs that it lacks."""

import json
import shutil
from pathlib import Path
from typing import Any

from rlexp.config.convert import recorded
from rlexp.config.resolve import with_values
from rlexp.errors import Refusal
from rlexp.record.layout import FORMAT, SWEEP
from rlexp.record.locking import holding
from rlexp.record.reading import Damaged, expand_home, read_sweep
from rlexp.record.writing import claim_folder, create_run, write_json
from rlexp.sweep.homes import is_sweep, runs_of_sweep
from rlexp.sweep.matching import match_runs
from rlexp.sweep.plan import PlannedRun, SweepPlan
from rlexp.sweep.stored import StoredRun, load_stored

_PATIENCE_SECONDS = 600.0  # For another command that is adding runs.


def existing_sweep(output_dir: str | None) -> Path | None:
    folder = expand_home(Path(output_dir)).resolve() if output_dir else None
    return folder if folder and is_sweep(folder) else None


def read_manifest(sweep: Path) -> dict[str, Any]:
    try:
        read_sweep(sweep)
    except Damaged as damage:
        raise Refusal(f"{sweep}: {damage}.") from None
    return json.loads((sweep / SWEEP).read_bytes())


def create_sweep(output_dir: str | None, free_cores: int) -> Path:
    """`free_cores` is kept so that runs added from another machine get the same `num_workers`."""
    manifest = {"format": FORMAT, "axes": {}, "skipped": [], "free_cores": free_cores}
    return claim_folder(output_dir, "sweep", SWEEP, json.dumps(manifest))


def find_planned(sweep: Path, plan: SweepPlan) -> list[StoredRun | None]:
    """For each planned run, the one in the folder that is the same."""
    stored = [load_stored(run) for run in runs_of_sweep(sweep)]
    return match_runs(plan, stored, read_manifest(sweep)["axes"])


def add_runs(sweep: Path, plan: SweepPlan) -> list[StoredRun]:
    """All the plan's runs, whether they were there or are new."""
    with holding(sweep, _PATIENCE_SECONDS):
        found = find_planned(sweep, plan)
        taken = {each.name.lower() for each in sweep.iterdir()}
        try:
            write_json(sweep / SWEEP, _widened(read_manifest(sweep), plan))
            return [
                stored or _create(planned, sweep, taken)
                for planned, stored in zip(plan.runs, found, strict=True)
            ]
        except OSError as error:
            raise Refusal(f"output_dir: cannot write in {sweep}: {error.strerror}.") from None


def _widened(manifest: dict[str, Any], plan: SweepPlan) -> dict[str, Any]:
    axes = {}
    for key in {**manifest["axes"], **dict.fromkeys(plan.axes)}:
        values = [*manifest["axes"].get(key, []), *(run.settings.get(key) for run in plan.runs)]
        axes[key] = list({str(value): value for value in values}.values())
    skipped = {tuple(each["overrides"]): each["reason"] for each in manifest.get("skipped", [])}
    cells = [{"overrides": cell, "reason": why} for cell, why in (skipped | plan.skipped).items()]
    return manifest | {"axes": axes, "skipped": cells}


def _create(run: PlannedRun, sweep: Path, taken: set[str]) -> StoredRun:
    name = f"{run.name}_{len(taken)}" if run.name.lower() in taken else run.name
    while name.lower() in taken:
        name += "_"
    taken.add(name.lower())
    config = with_values(run.config, {"wandb.group": run.config.wandb.group or sweep.name})
    # Hidden until it is whole, so that a command that is killed leaves no half-made run.
    draft = sweep / ".new-run"
    shutil.rmtree(draft, ignore_errors=True)
    return StoredRun(config, create_run(str(draft), recorded(config)).rename(sweep / name))
