"""How keys, values and numbers are spelled, the same in the terminal, the page and the figures."""

import json
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

ABSENT = "–"
SYMBOLS = {"samples_per_update": "B", "num_envs": "N", "steps_per_update": "T"}
_KEY_TITLES = {
    "num_envs": "Envs (N)",
    "samples_per_update": "Samples per update (B)",
    "steps_per_update": "Steps per update (T)",
    "num_workers": "Worker processes",
}


def printable(text: str) -> str:
    """Spells out control characters, which would drive a terminal or break an SVG file."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def spell(value: Any) -> str:
    """A config value as text. 1 and 1.0 are spelled alike; 1, true and "1" are not."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int:
        return str(value)
    if isinstance(value, list):
        return f"[{','.join(spell(item) for item in value)}]"
    if isinstance(value, str) and _is_plain_word(value):
        return value
    return printable(json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False))


@lru_cache(maxsize=4096)
def _is_plain_word(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return text.isprintable() and text not in ("", ABSENT) and not set(text) & set(",[]")
    return False


def order(value: Any) -> tuple[int, Any]:
    """A sort key that puts 4 before 16 and [64,64] before [256,256], whatever types are mixed."""
    if value is None:
        return 0, 0
    if isinstance(value, int | float):
        return 1, value
    if isinstance(value, list):
        return 2, [order(item) for item in value]
    return 3, spell(value)


def key_name(key: str) -> str:
    """The short name of a config key: N for num_envs, algo for algo.name."""
    if key in ("algo.name", "backend.name", "env.name", "network.name"):
        return key.removesuffix(".name")
    return SYMBOLS.get(key, printable(key))


def key_title(key: str) -> str:
    """The name of a config key on an axis."""
    return _KEY_TITLES.get(key) or key_name(key)


def decimals_for(values: Sequence[float]) -> int:
    """The decimal places that give `values` three significant digits, and their range two."""
    if not any(values):
        return 0
    size = math.floor(math.log10(max(map(abs, values))))
    spread = max(values) - min(values)
    wanted = max(2 - size, 1 - math.floor(math.log10(spread)) if 0 < spread < math.inf else 0)
    return max(0, min(wanted, 6 - size))


def compact(value: float) -> str:
    """Three significant digits: 0.0512, 12.3k, 2.05M."""
    value = float(f"{value:.3g}")
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:z.3g}"


def listed(items: Sequence[str], joiner: str = "and") -> str:
    return f" {joiner} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Iterable[str], limit: int = 4) -> str:
    """The first few items, and how many more there are."""
    every = list(items)
    more = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(every[:limit]) + more
