"""Between plain containers and a typed Config, with a short message for whatever does not fit."""

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rlexp.config.schema import UNRECORDED_KEYS, Config, Tree
from rlexp.errors import Refusal, suggest

_ADAPTER = TypeAdapter(Config)


def to_tree(config: Config) -> Tree:
    return _ADAPTER.dump_python(config, mode="json")


def recorded(config: Config) -> Tree:
    """What a run's config.yaml holds."""
    return {key: value for key, value in to_tree(config).items() if key not in UNRECORDED_KEYS}


def _dotted_keys(tree: Tree, prefix: str = "") -> Iterator[str]:
    for key, value in tree.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from _dotted_keys(value, f"{prefix}{key}.")


KEYS = tuple(_dotted_keys(to_tree(Config())))


def from_tree(tree: Tree) -> Config:
    try:
        return _ADAPTER.validate_python(tree)
    except ValidationError as invalid:
        raise _explain(invalid.errors()) from None


def unknown_key(key: str) -> Refusal:
    # `lr` and `env.lr` are nearer to `algo.lr` than their spelling says.
    last_part = "." + key.rpartition(".")[2].lower()
    same_ending = [known for known in KEYS if f".{known}".endswith(last_part)]
    hint = f" Did you mean {same_ending[0]}?" if same_ending else suggest(key, KEYS)
    return Refusal(f"{key} is not a key.{hint}")


def _explain(errors: list[Any]) -> Refusal:
    first = errors[0]
    path = [str(part) for part in first["loc"]]
    if first["type"] == "unexpected_keyword_argument":
        return unknown_key(".".join(path))
    # Past the key, a location names list positions and the members of a union.
    key = next((k for k in (".".join(path[:2]), ".".join(path[:1])) if k in KEYS), "config")
    reasons = [
        error["msg"].removeprefix("Value error, ").replace("tuple", "list")
        for error in errors
        if error["loc"][:2] == first["loc"][:2]
    ]
    wanted = ", or ".join(reason[0].lower() + reason[1:] for reason in dict.fromkeys(reasons))
    return Refusal(f"{key} cannot be {first['input']!r:.80}: {wanted}.")
