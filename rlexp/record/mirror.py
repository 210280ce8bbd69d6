"""Mirrors a run's folder to W&B as it trains. Every wait for W&B here is short, and none raises."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rlexp.config.schema import Wandb
from rlexp.errors import Refusal, RunFailure
from rlexp.record.wandb_courier import GRACE_SECONDS, LOADING_SECONDS, Courier, Stage
from rlexp.record.wandb_link import CLIENT_FILES, sweep_of
from rlexp.record.wandb_login import effective_mode
from rlexp.record.wandb_upload import follow

_CONNECTING_SECONDS = 3.0  # Before training, and again after it if W&B has still not answered.
_FINISHING_SECONDS = 20.0
# Those waits would add up over a sweep of short runs, so one that waits in vain pauses the mirror.
_SHORT_RUN_SECONDS = 60.0
_PAUSE_SECONDS = 300.0

_idle: list[Courier] = []  # Kept for this process's next run of a sweep, which saves it a second.


class Mirror:
    def __init__(self, folder: Path, config: Wandb, say: Callable[[str], None]) -> None:
        self._say, self._folder, self._sweep = say, folder, sweep_of(folder)
        self._courier: Courier | None = None
        self._said_url: str | None = None
        self._started = time.monotonic()
        mode = effective_mode(config.mode)
        self._online = mode == "online"
        if config.mode == "online" and not self._online:
            say("Not logged in to W&B, so its record is kept offline in the run's folder.")
        if self._online and self._sweep and _is_paused(self._sweep):
            self._say_missing("did not answer in time")
        elif mode != "disabled":
            self._courier = _take_courier()
            self._courier.send(follow, folder, self._online)

    def wait_until_started(self) -> None:
        """Starting the client takes a core for a second, which would count against training."""
        self._connects()

    @contextmanager
    def following(self) -> Iterator[None]:
        """The summary must be final by the end of this."""
        hurried = False
        try:
            yield
        except KeyboardInterrupt:
            hurried = True
            raise
        finally:
            try:
                self._finish(hurried)
            finally:
                self._release()

    def _finish(self, hurried: bool) -> None:
        is_short = time.monotonic() - self._started < _SHORT_RUN_SECONDS
        if self._courier:
            self._courier.ring()
        if hurried:
            done = self._reaches(Stage.DONE, GRACE_SECONDS)
        else:
            done = self._connects() and self._reaches(Stage.DONE, _FINISHING_SECONDS)
        if self._courier and not done:
            self._say_missing("did not answer in time")
            if self._online and self._sweep and is_short and not hurried:
                _pause(self._sweep)

    def _connects(self) -> bool:
        seconds = _CONNECTING_SECONDS if self._online else LOADING_SECONDS
        return self._reaches(Stage.LOADED, LOADING_SECONDS) and self._reaches(
            Stage.CONNECTED, seconds
        )

    def _reaches(self, stage: Stage, seconds: float) -> bool:
        if not self._courier:
            return False
        try:
            reached = self._courier.reaches(stage, seconds)
        except (Refusal, RunFailure) as error:
            cause = str(error).partition("\n")[0].removesuffix(".")
            self._say_missing(f"stopped: {cause}")
            self._release()
            return False
        if (url := self._courier.url) and url != self._said_url:
            self._said_url = url
            # A sweep shows each message once, and its runs share a project.
            self._say(f"W&B: {url.rpartition('/runs/')[0] if self._sweep else url}")
        return reached

    def _say_missing(self, reason: str) -> None:
        self._say(f"W&B {reason}. To send what it lacks: rlexp sync {self._sweep or self._folder}")

    def _release(self) -> None:
        courier, self._courier = self._courier, None
        if courier and self._sweep and courier.stage == Stage.DONE:
            _idle.append(courier)
        elif courier:
            courier.close()


def _take_courier() -> Courier:
    while _idle:
        if (courier := _idle.pop()).is_alive():
            return courier
        courier.close()
    return Courier()


def _pause_file(sweep: Path) -> Path:
    return sweep / CLIENT_FILES / "paused"


def _pause(sweep: Path) -> None:
    with suppress(OSError):
        _pause_file(sweep).parent.mkdir(exist_ok=True)
        _pause_file(sweep).touch()


def _is_paused(sweep: Path) -> bool:
    with suppress(OSError):
        return abs(time.time() - _pause_file(sweep).stat().st_mtime) < _PAUSE_SECONDS
    return False
