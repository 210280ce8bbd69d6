"""Opening and closing a W&B run with the real client. For the courier's process only."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlexp.errors import RunFailure
from rlexp.record.wandb_link import CLIENT_FILES

if TYPE_CHECKING:
    from wandb import Run

_FATAL = "ERROR+4"  # The level, in the client's log, of an error that made it stop uploading.


def destination(config: Mapping[str, Any]) -> dict[str, Any]:
    """Where in W&B a recorded run belongs."""
    own = config.get("wandb") or {}
    return {
        "project": own.get("project") or os.environ.get("WANDB_PROJECT") or "rlexp",
        "entity": own.get("entity"),
        "group": own.get("group"),
        "tags": own.get("tags") or None,
    }


def open_run(folder: Path, *, online: bool, sets_state: bool = True, **options: Any) -> Run:
    """Online, the run with this `id` is continued. Offline, its earlier file is replaced."""
    import wandb

    # `wandb sync` would let the pieces of an offline run overwrite each other.
    for earlier in (folder / CLIENT_FILES).glob("run-*" if online else "offline-run-*"):
        shutil.rmtree(earlier, ignore_errors=True)
    settings = wandb.Settings(
        use_dot_wandb=False,
        symlink=False,
        init_timeout=24 * 3600,  # The courier's parent decides when to give up.
        x_skip_transaction_log=online,  # The folder is the record.
        x_update_finish_state=sets_state,
        # What the client would watch is this process, which is not the one that trains.
        console="off",
        save_code=False,
        disable_git=True,
        x_disable_meta=True,
        x_disable_stats=True,
        x_disable_machine_info=True,
        x_save_requirements=False,
    )
    if online:
        return wandb.init(dir=folder, mode="online", resume="allow", settings=settings, **options)
    return wandb.init(dir=folder, mode="offline", settings=settings, **options)


def close_run(run: Run, exit_code: int = 0) -> None:
    """Raises if W&B refused the data, which `finish` itself keeps quiet about."""
    log = Path(run.settings.log_internal)
    run.finish(exit_code=exit_code)
    for line in log.read_text(errors="replace").splitlines():
        if f'"level":"{_FATAL}"' in line:
            raise RunFailure(json.loads(line)["msg"])
