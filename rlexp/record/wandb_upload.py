"""Brings a W&B run up to date with a run's folder, whatever it holds already.

Line i of the metrics is W&B's step i. History there can only grow, so each row carries a checksum
of all rows up to it, which shows whether what W&B holds is still the beginning of the record.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from rlexp.errors import RunFailure
from rlexp.processes.channel import Channel
from rlexp.record.layout import CHECKPOINT, METRICS, flatten
from rlexp.record.reading import read_config, read_summary
from rlexp.record.wandb_client import close_run, destination, open_run
from rlexp.record.wandb_courier import GRACE_SECONDS, Stage, announce
from rlexp.record.wandb_link import CLIENT_FILES, new_id, read_link, sweep_of, write_link

SWEEP_ID = "sweep_id"  # In W&B's config. Groups can share a name, so a workspace filters on this.
FINAL_RETURN = "final_return"  # In W&B's summary: `eval_return`, but only of a finished run.

_POLL_SECONDS = 2.0
_CHECKSUM = "_checksum"
_SUPERSEDED = "superseded"
_TIMINGS = ("train_seconds", "time/")
_EXIT_CODES = {"finished": 0, "interrupted": 255}  # The client's own code for Ctrl-C.


def follow(channel: Channel, folder: Path, online: bool) -> str | None:
    """An errand: upload a run as it trains, until the trainer rings or dies."""
    with _upload_lock(folder, seconds=6 * GRACE_SECONDS) if online else nullcontext():
        upload = Upload(folder, online=online, is_live=True)
        announce(channel, Stage.CONNECTED, upload.url)
        while not channel.ready(_POLL_SECONDS):
            upload.send_rows()
            upload.send_summary()
        with suppress(EOFError):
            channel.receive()
        upload.send_rows()
        if upload.is_behind and upload.summary["status"] == "finished":
            upload.start_over()
        upload.send_summary()
        return upload.close()


def sync(channel: Channel, folder: Path) -> str | None:
    """An errand: upload what is recorded. Gives no address if another process is at it."""
    with suppress(Timeout), _upload_lock(folder, seconds=0):
        upload = Upload(folder, online=True, is_live=False)
        announce(channel, Stage.CONNECTED, upload.url)
        upload.send_rows()
        if upload.is_behind:
            upload.close()
            raise RunFailure("W&B holds more rows than this folder, which may be an old copy")
        upload.send_config()
        upload.send_summary()
        return upload.close()
    return None


class Upload:
    def __init__(self, folder: Path, *, online: bool, is_live: bool) -> None:
        self._folder, self._online, self._is_live = folder, online, is_live
        self._config = read_config(folder)
        if sweep := sweep_of(folder):
            self._config[SWEEP_ID] = read_link(sweep)["id"]
        self.summary = read_summary(folder)  # As of the last `send_rows`.
        self._next_step = self._checksum = 0
        self._status = ""  # The one in W&B's summary.
        self._open()

    @property
    def is_behind(self) -> bool:
        """Whether W&B holds rows that the folder does not."""
        return self._next_step <= self._held_step

    def send_rows(self) -> None:
        self.summary = read_summary(self._folder)  # First, so that it is never ahead of the rows.
        for row in self._new_rows():
            untimed = {key: value for key, value in row.items() if not key.startswith(_TIMINGS)}
            self._checksum = zlib.crc32(
                json.dumps(untimed, sort_keys=True).encode(), self._checksum
            )
            step, self._next_step = self._next_step, self._next_step + 1
            if step > self._held_step:
                self._run.log(row | {_CHECKSUM: self._checksum}, step=step, commit=True)
            elif step == self._held_step and self._held_checksum not in (None, self._checksum):
                self.start_over()
                return

    def send_config(self) -> None:
        self._run.config.update(self._config, allow_val_change=True)

    def send_summary(self) -> None:
        """While a run trains its rows keep W&B's summary fresh, so once is enough."""
        status = self.summary["status"]
        if status != "running" or self._status != status:
            final = self.summary.get("eval_return") if status == "finished" else None
            self._run.summary.update(self.summary | {FINAL_RETURN: final})
            self._status = status

    def start_over(self) -> None:
        """Set aside a W&B run whose rows are not the record's, and fill a new one."""
        old_id = self._run.id
        close_run(self._run, exit_code=1)
        options = destination(self._config)
        options.update(
            name=f"{self._folder.name} ({_SUPERSEDED})", group=_SUPERSEDED, config={SWEEP_ID: None}
        )
        old = open_run(self._folder, online=True, id=old_id, **options)
        old.summary.update({"status": _SUPERSEDED, FINAL_RETURN: None})
        close_run(old, exit_code=1)
        write_link(self._folder, {"id": new_id()})
        self._next_step = self._checksum = 0
        self._open()
        self.send_rows()

    def close(self) -> str | None:
        close_run(self._run, _EXIT_CODES.get(self._status, 1))
        return self.url

    def _open(self) -> None:
        self._run = open_run(
            self._folder,
            online=self._online,
            # From afar, a run that is going on looks the same as one that was killed.
            sets_state=self._is_live or self.summary["status"] != "running",
            id=read_link(self._folder)["id"],
            name=self._folder.name,
            config=self._config if self._is_live else None,  # An old copy must change nothing.
            **destination(self._config),
        )
        self._run.define_metric("env_steps")
        self._run.define_metric("*", step_metric="env_steps")
        self.url = self._run.url if self._online else None
        # `run.step` is 0 after resuming, whatever the run holds.
        held = self._run.summary
        self._held_step, self._held_checksum = held.get("_step", -1), held.get(_CHECKSUM)
        self._status = held.get("status", "")

    def _new_rows(self) -> Iterator[dict[str, Any]]:
        path = self._folder / METRICS
        may_resume = self.summary["status"] not in ("finished", "failed")
        # Rows that a resumed run would replace with others wait for a checkpoint to cover them.
        waits = self._online and may_resume and _depends_on_scheduling(self._config)
        size = _checkpointed_bytes(self._folder) if waits else None
        *lines, _unfinished = (path.read_bytes()[:size] if path.exists() else b"").split(b"\n")
        for number, line in enumerate(lines[self._next_step :], start=self._next_step + 1):
            try:
                yield {**json.loads(line)}
            except ValueError, TypeError:
                raise RunFailure(f"line {number} of {METRICS} is damaged") from None


def _depends_on_scheduling(config: Mapping[str, Any]) -> bool:
    settings = flatten(config)
    unordered = {"algo.topology": "hogwild", "backend.lag": "free", "backend.take": "first"}
    return bool(settings.get("env.realtime_hz")) or any(
        settings.get(key) == value for key, value in unordered.items()
    )


def _checkpointed_bytes(folder: Path) -> int:
    """How much of the metrics a resumed run would keep."""
    for path in sorted((folder / CHECKPOINT).glob("*[0-9].safetensors"), reverse=True):
        with suppress(OSError, KeyError, ValueError, SafetensorError):  # Just removed, or damaged.
            with safe_open(path, framework="numpy") as file:
                progress = json.loads((file.metadata() or {})["progress"])
            return progress["metrics_bytes"]
    return 0


def _upload_lock(folder: Path, seconds: float) -> FileLock:
    return FileLock(folder / CLIENT_FILES / "upload.lock", timeout=seconds)
