"""Writing a run's folder, so that it can be read at any moment and after any crash."""

import json
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from rlexp.errors import Refusal
from rlexp.record.layout import CHECKPOINT, CONFIG, FORMAT, METRICS, SUMMARY, SWEEP

PENDING: dict[str, Any] = {
    "format": FORMAT,
    "status": "pending",
    "error": None,
    "env_steps": 0,
    "updates": 0,
    "gradient_steps": 0,
    "train_seconds": 0.0,
    "steps_per_second": None,
    "eval_return": None,
    "engine": None,
    "weights_sha256": None,
}


def claim_folder(output_dir: str | None, label: str, first_file: str, text: str) -> Path:
    """Take a folder that holds no results by writing its first file, which only one process can."""
    try:
        folder = _checked(Path(output_dir).expanduser()) if output_dir else _new_folder(label)
        with (folder / first_file).open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise Refusal(f"output_dir: cannot write {error.filename}: {error.strerror}.") from None
    return folder.resolve()


def _checked(folder: Path) -> Path:
    taken = any((folder / name).exists() for name in (CONFIG, METRICS, SUMMARY, CHECKPOINT, SWEEP))
    if taken:
        raise Refusal(f"output_dir={folder} already holds results. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _new_folder(label: str) -> Path:
    Path("outputs").mkdir(exist_ok=True)
    name = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{plain_name(label)}"
    for attempt in count(1):
        folder = Path("outputs", name if attempt == 1 else f"{name}_{attempt}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def plain_name(text: str) -> str:
    """Short, and safe as a file name and in a shell."""
    kept = "".join(letter if letter.isalnum() or letter in "._-" else " " for letter in text)
    return "_".join(kept.split()).lstrip(".-")[:60]


def create_run(output_dir: str | None, config: Mapping[str, Any]) -> Path:
    """A pending run's folder."""
    label = f"{config['algo']['name']}-{config['env']['name']}"
    folder = claim_folder(output_dir, label, CONFIG, _config_text(config))
    known = {"engine": config["engine"], "budget_steps": config["total_steps"]}
    # Whoever starts the run must find the env's modules and assets as its planner did.
    write_summary(folder, PENDING | known | {"provenance": {"working_dir": str(Path.cwd())}})
    return folder


def rewrite_config(folder: Path, config: Mapping[str, Any]) -> None:
    replace_file(folder / CONFIG, _config_text(config).encode())


def _config_text(config: Mapping[str, Any]) -> str:
    return "".join(_entry_text(json.dumps({key: value})) for key, value in config.items())


@lru_cache(maxsize=4096)
def _entry_text(as_json: str) -> str:
    """Dumping YAML would be half the time of planning a sweep, whose runs share most entries."""
    return yaml.dump(json.loads(as_json), Dumper=_ConfigDumper, sort_keys=False, allow_unicode=True)


class _ConfigDumper(yaml.CSafeDumper):
    """Quotes text such as `1e6`, which Hydra, unlike PyYAML, would read back as a number."""


_ConfigDumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, style="'" if text.lstrip("+-.")[:1].isdigit() else None
    ),
)


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    replace_file(path, json.dumps(content, indent=2, allow_nan=False).encode() + b"\n")


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    write_json(folder / SUMMARY, summary)


def amend_summary(folder: Path, **changes: Any) -> None:
    write_summary(folder, json.loads((folder / SUMMARY).read_bytes()) | changes)
