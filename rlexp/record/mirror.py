"""Mirrors a run's folder to W&B from a process of its own, so W&B cannot slow or stop training."""

import json
import netrc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from rlexp.config.schema import Wandb
from rlexp.errors import RunFailure
from rlexp.processes.channel import Channel
from rlexp.processes.worker import Worker
from rlexp.record.layout import CONFIG, METRICS, SUMMARY

_START_SECONDS = 15.0  # Training begins after this long even if the client has not started.
_FINISH_SECONDS = 60.0
_HURRIED_SECONDS = 5  # For finishing when the run was interrupted or its process has died.


def logged_in() -> bool:
    """Whether the client would find credentials. Asking it would cost every run a second."""
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = urlsplit(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    with suppress(OSError, netrc.NetrcParseError):
        return host in netrc.netrc(Path(os.environ.get("NETRC", "~/.netrc")).expanduser()).hosts
    return False


def effective_mode(config: Wandb) -> str:
    """`online`, `offline` or `disabled`. Nothing is sent, and nothing is asked, without a login."""
    mode = os.environ.get("WANDB_MODE", "auto") if config.mode == "auto" else config.mode
    if mode in ("auto", "online") and not logged_in():
        return "disabled" if mode == "auto" else "offline"
    return {"auto": "online", "dryrun": "offline"}.get(mode, mode)


class Mirror:
    def __init__(self, folder: Path, config: Wandb, say: Callable[[str], None]) -> None:
        self._say = say
        self._worker = None
        mode = effective_mode(config)
        if config.mode == "online" and mode != "online":
            say("Not logged in to W&B, so its record is kept offline in the run's folder.")
        if mode != "disabled":
            self._worker = Worker("its process", _follow, folder, mode, grace=_HURRIED_SECONDS)

    def wait_until_started(self) -> None:
        """Starting the client takes a core for a second, which would count against training."""
        self._await("started", _START_SECONDS)

    @contextmanager
    def following(self) -> Iterator[None]:
        """The summary must be final by the end of this."""
        patience = _FINISH_SECONDS
        try:
            yield
        except KeyboardInterrupt:
            patience = _HURRIED_SECONDS
            raise
        finally:
            try:
                if self._worker:
                    self._worker.ring()
                if not self._await("finished", patience):
                    self._say("W&B did not finish in time. The run's folder has the whole record.")
            finally:
                self._stop()

    def _await(self, state: str, seconds: float) -> bool:
        try:
            while self._worker:
                if not self._worker.channel.ready(seconds):
                    return False
                reached, url = self._worker.receive()
                if url:
                    self._say(f"W&B: {url}")
                if reached == state:
                    break
        except RunFailure as failure:
            self._say(f"W&B stopped: {failure.cause}. The run's folder has the whole record.")
            self._stop()
        return True

    def _stop(self) -> None:
        if self._worker:
            self._worker.kill()
            self._worker = None


def _follow(channel: Channel, folder: Path, mode: str) -> None:
    run = _start_run(folder, mode)
    with suppress(ConnectionError):
        channel.send(("started", run.url if mode == "online" else None))
    (folder / METRICS).touch()
    with (folder / METRICS).open("rb") as file:
        unfinished_line, ended = b"", False
        while not ended:
            ended = channel.ready(2.0)  # The trainer rang, or died.
            *lines, unfinished_line = (unfinished_line + file.read()).split(b"\n")
            for line in lines:
                run.log(json.loads(line))
    summary = json.loads((folder / SUMMARY).read_bytes())
    run.summary.update(summary)
    run.finish(exit_code=int(summary["status"] != "finished"))
    channel.send(("finished", None))


def _start_run(folder: Path, mode: str) -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    config = yaml.safe_load((folder / CONFIG).read_bytes())
    own = config["wandb"]
    run = wandb.init(
        dir=folder,
        name=folder.name,
        config=config,
        project=own["project"] or os.environ.get("WANDB_PROJECT", "rlexp"),
        entity=own["entity"],
        group=own["group"],
        tags=own["tags"] or None,
        mode="online" if mode == "online" else "offline",
        # What the client would watch is this process, which is not the one that trains.
        settings=wandb.Settings(
            silent=True,
            console="off",
            save_code=False,
            disable_git=True,
            x_disable_meta=True,
            x_disable_stats=True,
            x_disable_machine_info=True,
            x_save_requirements=False,
        ),
    )
    run.define_metric("env_steps")
    run.define_metric("*", step_metric="env_steps")
    return run
