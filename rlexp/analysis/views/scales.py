"""The range of an axis. It follows the runs, so an interval may be cut at the plot's edge."""

import math
from collections.abc import Iterable
from typing import Any


def scale_for(
    values: Iterable[float], is_log: bool = False, from_zero: bool = False
) -> dict[str, Any]:
    drawn = [v for v in values if math.isfinite(v) and (v > 0 or not is_log)] or [1.0]
    low, high = min(drawn), max(drawn)
    scale: dict[str, Any] = {"nice": False, "clamp": True}
    if is_log:
        return scale | {"type": "log", "domain": [low / 1.4, high * 1.4]}
    low = 0 if from_zero else low
    margin = 0.07 * (high - low) or 0.1 * abs(high) or 1
    return scale | {"zero": False, "domain": [low if from_zero else low - margin, high + margin]}


def ticks_for(scale: dict[str, Any]) -> list[float] | None:
    """Round values for a log scale, where Vega would label whichever ticks happen to fit."""
    if scale.get("type") != "log":
        return None
    low, high = scale["domain"]
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    leads = (1, 2, 5) if len(powers) < 4 else (1,)
    return [t for power in powers for lead in leads if low <= (t := lead * 10.0**power) <= high]
