"""The user's overrides: checked, and respelt where Hydra is stricter than users expect."""

import re
from collections.abc import Collection, Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig

from rlexp.config.combinations import unused_keys
from rlexp.config.convert import KEYS, unknown_key
from rlexp.config.files import read_yaml
from rlexp.config.launcher import SBATCH_OPTIONS, check_launcher
from rlexp.config.resolve import value_of
from rlexp.config.schema import Config
from rlexp.errors import Refusal

GROUPS = ("algo", "backend", "env", "network", "launcher")
_MAX_NESTING = 20
_OPEN_MAPPINGS = ("env.kwargs.", "launcher.additional_parameters.")
_TEXT_KEYS = {"launcher.python", *(f"launcher.{name}" for name in SBATCH_OPTIONS)}


def key_of(override: str) -> str:
    return override.partition("=")[0].strip().lstrip("+~")


def respell(overrides: Iterable[str], config_dirs: Sequence[str] = ()) -> list[str]:
    return [_respell(override, config_dirs) for override in overrides]


def _respell(override: str, config_dirs: Sequence[str]) -> str:
    key, (_, equals, value) = key_of(override), override.partition("=")
    if override.startswith("~") or re.match(r"hydra[./]", key):
        return override
    if not equals or not key:
        raise Refusal(f"{override} is not an override. Write it as key=value.")
    _check_nesting(key, value)
    if key == "experiment":
        raise Refusal("An experiment is a whole sweep. Run it with `rlexp sweep experiment=...`.")
    if key == "launcher" and unquoted(value).endswith((".yaml", ".yml")):
        return f"launcher={_site_preset(Path(unquoted(value)).expanduser())}"
    if key in GROUPS:
        return f"{key}={','.join(_option(key, name) for name in value.split(','))}"
    if any(Path(folder, key.partition("@")[0]).is_dir() for folder in config_dirs):
        return override
    if key not in KEYS and not key.startswith(_OPEN_MAPPINGS):
        raise unknown_key(key)
    # Hydra's grammar has no room for accents or brackets in bare words, and reads 007 as 7.
    is_sbatch_option = key in _TEXT_KEYS or key.startswith(_OPEN_MAPPINGS[1])
    if key == "output_dir" or (is_sbatch_option and value.lower() not in ("true", "false")):
        value = _quoted(value)
    elif not value.isascii() and not re.search(r"""[\[{'"]""", value):
        value = ",".join(map(_quoted, value.split(",")))
    return f"++{key}={value}"


def _option(group: str, name: str) -> str:
    if re.fullmatch(r"null|true|false|[\d.]+", name, re.I):  # Hydra would crash on a non-string.
        return _in_quotes(name)
    return (
        name.lower() if (files("rlexp.conf") / group / f"{name.lower()}.yaml").is_file() else name
    )


def _site_preset(path: Path) -> str:
    """Makes a file a choice of `launcher`, and gives its name."""
    content, _ = read_yaml(path)
    if not isinstance(content, DictConfig):
        raise Refusal(f"{path}: it is not a YAML mapping.")
    content.setdefault("name", "slurm")
    ConfigStore.instance().store("site_file", content, group="launcher", provider=str(path))
    return "site_file"


def spelled(value: Any) -> str:
    """Plain data in Hydra's grammar for overrides."""
    if isinstance(value, list):
        return f"[{','.join(map(spelled, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{spelled(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    is_word = re.fullmatch(r"(?!(null|true|false|inf|nan)$)[a-z][\w./-]*", value, re.I | re.ASCII)
    return value if is_word else _in_quotes(value)


def unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(r"""(['"]).*\1""", value) else value


def _quoted(value: str) -> str:
    return value if value == "null" or value[:1] in ("'", '"') else _in_quotes(value)


def _in_quotes(value: str) -> str:
    return "'" + re.sub(r"(\\*)('|$)", lambda m: 2 * m[1] + (m[2] and "\\'"), value) + "'"


def _check_nesting(key: str, value: str) -> None:
    depth = key.count(".")
    for letter in f" {value}":
        depth += (letter in "[{(") - (letter in "]})")
        if depth > _MAX_NESTING:
            raise Refusal(f"{key:.80} is nested more than {_MAX_NESTING} deep.")


def refuse_unused(overrides: Iterable[str], configs: Collection[Config]) -> None:
    """Refuse a setting that none of these configs, as composed, would heed."""
    check_launcher(next(iter(configs)).launcher)
    unused = [unused_keys(config) for config in configs]
    for key in map(key_of, overrides):
        if all(key in each for each in unused):
            for config, each in zip(configs, unused, strict=True):
                if value_of(config, key) != each[key].value:
                    raise Refusal(f"{key} would have no effect: {each[key].reason}.")
