"""Experiment files, each of which defines a whole sweep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from omegaconf import OmegaConf
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from rlexp.config.convert import KEYS, unknown_key
from rlexp.config.files import read_yaml
from rlexp.config.overrides import GROUPS, key_of, spelled
from rlexp.config.values import Count, Whole
from rlexp.errors import Refusal, suggest

Values = Annotated[list[Any], Field(min_length=1)]
Filter = Annotated[dict[str, Any], Field(min_length=1)]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Experiment:
    fixed: dict[str, Any] = field(default_factory=dict)
    axes: dict[str, Values | str] = field(default_factory=dict)  # Text is Hydra's, as range(5).
    paired: tuple[dict[str, Values], ...] = ()  # The keys of each move in step.
    exclude: tuple[Filter, ...] = ()
    seeds: Count | Annotated[list[Whole], Field(min_length=1)] | None = None

    def fixed_overrides(self) -> list[str]:
        return [f"{key}={spelled(value)}" for key, value in _leaves(self.fixed).items()]

    def swept_overrides(self) -> list[str]:
        axes = [*self.axes.items(), *(column for pair in self.paired for column in pair.items())]
        if self.seeds is not None:
            seeds = self.seeds if isinstance(self.seeds, list) else f"range({self.seeds})"
            axes.append(("seed", seeds))
        return [
            f"{key}={values if isinstance(values, str) else ','.join(map(spelled, values))}"
            for key, values in axes
        ]

    def excludes(self, look_up: Callable[[str], Any]) -> bool:
        return any(
            all(_matches(look_up(key), wanted) for key, wanted in rule.items())
            for rule in self.exclude
        )


def _leaves(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    leaves: dict[str, Any] = {}
    for key, value in tree.items():
        is_section = isinstance(value, dict) and value
        leaves |= _leaves(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return leaves


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        if not isinstance(value, int | float):
            return False
        above, below = (float(wanted.get(*end)) for end in (("above", "-inf"), ("below", "inf")))
        return above < value < below
    return value == wanted or (isinstance(wanted, list) and value in wanted)


def find_experiment(name: str, config_dirs: Sequence[str]) -> Path:
    """By its path, or by its name in a config folder's experiment/."""
    if name.endswith((".yaml", ".yml")):
        return Path(name).expanduser().resolve()
    homes = [Path(home, "experiment") for home in (str(files("rlexp.conf")), *config_dirs)]
    known = {path.stem: path for home in homes for path in sorted(home.glob("*.yaml"))}
    if name not in known:
        hint = suggest(name, known) or f" Choose from {', '.join(known)}, or name a .yaml file."
        raise Refusal(f"experiment={name} is not a preset.{hint}")
    return known[name].resolve()


def load_experiment(path: Path) -> Experiment:
    try:
        experiment = TypeAdapter(Experiment).validate_python(
            OmegaConf.to_container(read_yaml(path)[0])
        )
    except ValidationError as invalid:
        first = invalid.errors()[0]
        where = ".".join(map(str, first["loc"][:2]))
        if first["type"] == "unexpected_keyword_argument":
            sections = "fixed, axes, paired, exclude and seeds"
            raise Refusal(f"{path}: {where} is not a section. They are {sections}.") from None
        raise Refusal(f"{path}: {where}: {first['msg'].replace('tuple', 'list')}.") from None
    keys = list(map(key_of, experiment.fixed_overrides() + experiment.swept_overrides()))
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise Refusal(f"{path}: {twice[0]} is given twice.")
    for pair in experiment.paired:
        if len(set(map(len, pair.values()))) > 1:
            raise Refusal(f"{path}: paired keys need as many values each: {', '.join(pair)}.")
    for rule in experiment.exclude:
        for key, wanted in rule.items():
            if key not in (*KEYS, *GROUPS, *keys) and not key.startswith("env.kwargs."):
                raise Refusal(f"{path}: exclude: {unknown_key(key)}")
            if isinstance(wanted, dict) and not _is_range(wanted):
                raise Refusal(f"{path}: exclude: a range of {key} has numbers above and/or below.")
    return experiment


def _is_range(bounds: dict[str, Any]) -> bool:
    numeric = all(type(bound) in (int, float) for bound in bounds.values())
    return numeric and bool(bounds) and bounds.keys() <= {"above", "below"}
