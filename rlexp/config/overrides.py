"""The user's overrides: checked, and respelt where Hydra is stricter than users expect."""

import re
from collections.abc import Collection, Iterable, Sequence
from importlib.resources import files
from pathlib import Path

from rlexp.config.combinations import unused_keys
from rlexp.config.convert import KEYS, unknown_key
from rlexp.config.resolve import value_of
from rlexp.config.schema import Config
from rlexp.errors import Refusal

GROUPS = ("algo", "backend", "env", "network", "tuned", "launcher")
_MAX_NESTING = 20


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
    if key in GROUPS:
        return f"{key}={','.join(_option(key, name) for name in value.split(','))}"
    if any(Path(folder, key.partition("@")[0]).is_dir() for folder in config_dirs):
        return override
    if key not in KEYS and not key.startswith("env.kwargs."):
        raise unknown_key(key)
    # Hydra's grammar has no room for accents or brackets in bare words, and reads 007 as 7.
    if key == "output_dir":
        value = _quoted(value)
    elif not value.isascii() and not re.search(r"""[\[{'"]""", value):
        value = ",".join(map(_quoted, value.split(",")))
    return f"++{key}={value}"


def _option(group: str, name: str) -> str:
    return (
        name.lower() if (files("rlexp.conf") / group / f"{name.lower()}.yaml").is_file() else name
    )


def _quoted(value: str) -> str:
    if value == "null" or value[:1] in ("'", '"'):
        return value
    return "'" + re.sub(r"(\\*)('|$)", lambda m: 2 * m[1] + (m[2] and "\\'"), value) + "'"


def _check_nesting(key: str, value: str) -> None:
    depth = key.count(".")
    for letter in f" {value}":
        depth += (letter in "[{(") - (letter in "]})")
        if depth > _MAX_NESTING:
            raise Refusal(f"{key:.80} is nested more than {_MAX_NESTING} deep.")


def refuse_unused(overrides: Iterable[str], configs: Collection[Config]) -> None:
    """Refuse a setting that none of these configs, as composed, would heed."""
    unused = [unused_keys(config) for config in configs]
    for key in map(key_of, overrides):
        if all(key in each for each in unused):
            for config, each in zip(configs, unused, strict=True):
                if value_of(config, key) != each[key].value:
                    raise Refusal(f"{key} would have no effect: {each[key].reason}.")
