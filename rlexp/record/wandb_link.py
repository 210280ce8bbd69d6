"""What ties the folder of a run or a sweep to its W&B run, so that it is always the same one."""

import hashlib
import json
import os
import secrets
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from rlexp.errors import RunFailure
from rlexp.record.layout import METRICS, SWEEP
from rlexp.record.writing import replace_file

LINK = "wandb.json"
CLIENT_FILES = "wandb"


def sweep_of(folder: Path) -> Path | None:
    return folder.parent if (folder.parent / SWEEP).exists() else None


def read_link(folder: Path) -> dict[str, str]:
    """Its `id` is chosen on first use."""
    if not (folder / LINK).exists():
        with FileLock(folder / CLIENT_FILES / "link.lock"):  # A sweep's runs all ask at once.
            if not (folder / LINK).exists():
                write_link(folder, {"id": _first_id(folder)})
    with suppress(ValueError):
        match link := json.loads((folder / LINK).read_bytes()):
            case {"id": str()}:
                return link
    raise RunFailure(f"{folder / LINK} is damaged")


def write_link(folder: Path, link: dict[str, str]) -> None:
    replace_file(folder / LINK, json.dumps(link, indent=2).encode() + b"\n")


def new_id() -> str:
    return secrets.token_hex(8)


def _first_id(folder: Path) -> str:
    """Copies of a run share an id and repeats of it do not, since a row holds exact timings."""
    with suppress(FileNotFoundError), (folder / METRICS).open("rb") as file:
        if (row := file.readline()).endswith(b"\n"):
            return hashlib.sha256(os.fsencode(folder.name) + row).hexdigest()[:16]
    return new_id()
