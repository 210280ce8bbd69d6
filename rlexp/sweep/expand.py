"""From Hydra's sweep overrides to one composed config per combination."""

import copy
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override

from rlexp.config.compose import typed
from rlexp.config.convert import KEYS
from rlexp.config.overrides import GROUPS
from rlexp.config.schema import UNRECORDED_KEYS, Config, Tree
from rlexp.errors import Refusal

MAX_RUNS = 100_000


class Point(NamedTuple):
    choices: dict[str, str]  # Each swept key's value, as the user wrote it.
    config: Config


def expand(
    arguments: Sequence[str],
    loader: ConfigLoader,
    compose: Callable[[list[str]], Tree],
    paired: Iterable[Collection[str]] = (),
) -> list[Point]:
    """Hydra takes a tenth of a second to compose, so it is asked once per choice of presets."""
    parser = OverridesParser.create(config_loader=loader)
    overrides = {each.key_or_group: each for each in parser.parse_overrides(list(arguments))}
    fixed = [str(each.input_line) for each in overrides.values() if not each.is_sweep_override()]
    axes = {key: _values(each) for key, each in overrides.items() if each.is_sweep_override()}
    dimensions = _dimensions(axes, paired)
    if (runs := math.prod(map(len, dimensions.values()))) > MAX_RUNS or not runs:
        sizes = " × ".join(f"{len(steps):,} {name}" for name, steps in dimensions.items())
        raise Refusal(f"A sweep can have from 1 to {MAX_RUNS:,} runs, and this has {sizes}.")
    parsed = {
        (key, text): parser.parse_override(f"key={text}").value()
        for key, values in axes.items()
        if key not in GROUPS and (key in KEYS or key.startswith("env.kwargs."))
        for text in values
    }

    bases: dict[tuple[str, ...], Tree] = {}
    points = []
    for combination in product(*dimensions.values()):
        choices = {key: text for step in combination for key, text in step.items()}
        presets = tuple(
            f"{overrides[key].get_key_element()}={text}"
            for key, text in choices.items()
            if (key, text) not in parsed
        )
        if presets not in bases:
            bases[presets] = compose([*fixed, *presets])
        tree = copy.deepcopy(bases[presets])
        for choice in choices.items():
            if choice in parsed:
                _merge(tree, choice[0].split("."), parsed[choice])
        points.append(Point(choices, typed(tree)))
    return points


def _dimensions(
    axes: dict[str, list[str]], paired: Iterable[Collection[str]]
) -> dict[str, list[dict[str, str]]]:
    """The steps along each dimension of the grid. Keys that are paired share one."""
    partners = {key: [each for each in pair if each in axes] for pair in paired for key in pair}
    dimensions = {}
    for key in axes:
        keys = partners.get(key, [key])
        if len({len(axes[each]) for each in keys}) > 1:
            raise Refusal(f"{' and '.join(keys)} are paired, so they need as many values each.")
        steps = zip(*(axes[each] for each in keys), strict=True)
        dimensions[" with ".join(keys)] = [dict(zip(keys, step, strict=True)) for step in steps]
    return dimensions


def _values(override: Override) -> list[str]:
    key = override.key_or_group
    if key.partition(".")[0] in set(UNRECORDED_KEYS) - {"preset"} or key.startswith("wandb"):
        raise Refusal(f"{key} belongs to the whole sweep, so it cannot be swept.")
    if not override.is_discrete_sweep():
        raise Refusal(f"{key} needs a list of values or a range().")
    return list(islice(override.sweep_string_iterator(), MAX_RUNS + 1))


def _merge(tree: Tree, path: list[str], value: Any) -> None:
    """As Hydra does it: a mapping is merged into a mapping, and anything else replaces."""
    key, *rest = path
    for name in reversed(rest):
        value = {name: value}
    if isinstance(value, dict) and isinstance(tree.get(key), dict):
        for name, item in value.items():
            _merge(tree[key], [name], item)
    else:
        tree[key] = copy.deepcopy(value)
