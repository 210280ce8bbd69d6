"""Works out which config keys name the cells, and which merely moved with those."""

from collections.abc import Iterable, Sequence

from rlexp.analysis.cells import Cell, defines_cell

# A difference in one of these is too large to leave to a footnote.
_ALWAYS_NAMED = ("algo.name", "backend.name")
# Tried first, because a user sets these and other keys follow from them.
_LIKELY_SWEPT = (
    "num_envs",
    "samples_per_update",
    "env.name",
    "network.name",
    "network.hidden",
    "backend.lag",
    "num_workers",
    "engine",
)


def varying_keys(cells: Sequence[Cell]) -> list[str]:
    keys = dict.fromkeys(key for cell in cells for key in cell.settings)
    return [key for key in keys if _distinct(cells, [key]) > 1]


def label_keys(cells: Sequence[Cell], axes: Iterable[str]) -> list[str]:
    """The sweeps' axes, and as many more keys as it takes to give each cell its own label."""
    keys = [
        key
        for key in dict.fromkeys(axes)
        if defines_cell(key) and any(key in cell.settings for cell in cells)
    ]
    varying = varying_keys(cells)
    leading = [key for key in _ALWAYS_NAMED if key in varying and key not in keys]
    env_keys = [key for key in keys if key == "env.name"]
    if "env.id" not in keys and _distinct(cells, [*env_keys, "env.id"]) > _distinct(
        cells, env_keys
    ):
        leading.insert(0, "env.id")
    keys = leading + keys
    return keys + further_keys(cells, keys, (*_LIKELY_SWEPT, *varying))


def further_keys(cells: Sequence[Cell], given: Sequence[str], choices: Iterable[str]) -> list[str]:
    """Those of `choices` that tell apart cells which `given` and the earlier choices do not."""
    keys = list(given)
    for key in choices:
        if _distinct(cells, [*keys, key]) > _distinct(cells, keys):
            keys.append(key)
    return keys[len(given) :]


def _distinct(cells: Sequence[Cell], keys: Sequence[str]) -> int:
    return len({cell.texts(keys) for cell in cells})
