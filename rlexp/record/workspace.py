"""Publishes a sweep in W&B: a saved workspace, and a run that holds its table and figures."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlexp.errors import Refusal, RunFailure
from rlexp.processes.channel import Channel
from rlexp.record.layout import CONFIG
from rlexp.record.reading import find_folders, read_config, read_run, read_sweep
from rlexp.record.wandb_client import close_run, destination, open_run
from rlexp.record.wandb_courier import LOADING_SECONDS, Courier, Stage, announce
from rlexp.record.wandb_link import read_link, write_link
from rlexp.record.wandb_login import effective_mode
from rlexp.record.wandb_upload import SWEEP_ID
from rlexp.record.writing import plain_name

if TYPE_CHECKING:
    from wandb import Run
    from wandb_workspaces.workspaces import Workspace

_CONNECTING_SECONDS = 6.0
_PUBLISHING_SECONDS = 60.0


def publish_sweep(folder: Path, say: Callable[[str], None]) -> None:
    """If the sweep's runs go to W&B online. A failure is said, and never raised."""
    try:
        if effective_mode(_first_config(folder)["wandb"]["mode"]) != "online":
            return
        with closing(Courier()) as courier:
            courier.send(publish, folder.resolve())
            if not (
                courier.reaches(Stage.LOADED, LOADING_SECONDS)
                and courier.reaches(Stage.CONNECTED, _CONNECTING_SECONDS)
                and courier.reaches(Stage.DONE, _PUBLISHING_SECONDS)
            ):
                raise RunFailure("W&B did not answer in time")
            say(f"W&B workspace: {courier.url}")
    except Exception as error:
        cause = str(error).partition("\n")[0].removesuffix(".")
        say(f"No W&B workspace was saved: {cause}. To try again: rlexp sync {folder}")


def publish(channel: Channel, folder: Path) -> str:
    """An errand. Repeating it updates the same run and the same workspace."""
    link = read_link(folder)
    run = open_run(
        folder,
        online=True,
        id=link["id"],
        name=f"{folder.name} report",
        job_type="report",
        config={SWEEP_ID: link["id"]},
        **destination(_first_config(folder)),
    )
    announce(channel, Stage.CONNECTED)

    from rlexp.record import wandb_panels

    workspace = _workspace(link.get("workspace"), run.entity, run.project)
    logged = _log_report(run, folder / "report")
    close_run(run)

    runs = [read_run(each) for each in find_folders([folder]).runs]
    figures = [key for key in logged if key != wandb_panels.TABLE]
    workspace.name = plain_name(folder.name) or "sweep"  # The library refuses symbols such as =.
    workspace.sections = wandb_panels.sections(runs, wandb_panels.TABLE in logged, figures)
    workspace.runset_settings = wandb_panels.run_set(link["id"], read_sweep(folder).axes)
    workspace.settings.x_axis = "env_steps"
    workspace.settings.max_runs = max(len(runs), 10)  # Or lines beyond the tenth are left out.
    workspace.save()
    write_link(folder, link | {"workspace": workspace.url})
    return workspace.url


def _first_config(sweep: Path) -> dict[str, Any]:
    """All runs of a sweep have the same `wandb` settings."""
    for path in sweep.glob(f"*/{CONFIG}"):
        with suppress(Refusal):
            return read_config(path.parent)
    raise Refusal(f"there are no runs in {sweep}")


def _log_report(run: Run, report: Path) -> list[str]:
    import pandas as pd
    import wandb

    from rlexp.record.wandb_panels import TABLE

    media: dict[str, object] = {
        f"figures/{path.stem}": wandb.Image(path) for path in sorted(report.glob("*.png"))
    }
    if (cells := report / "cells.csv").exists():
        with suppress(pd.errors.EmptyDataError):
            table = pd.read_csv(cells, keep_default_na=False, na_values=[""])
            media[TABLE] = wandb.Table(dataframe=table.astype(object).where(table.notna(), None))
    if media:
        run.log(media)
    return list(media)


def _workspace(saved_url: str | None, entity: str, project: str) -> Workspace:
    from wandb_workspaces.workspaces import Workspace

    with suppress(ValueError):  # It was deleted, or is on another server.
        saved = Workspace.from_url(saved_url) if saved_url else None
        if saved and (saved.entity, saved.project) == (entity, project):
            return saved
    return Workspace(entity=entity, project=project)
