"""The return that counts as having learned the task, for each env."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rlexp.analysis.curves import Curve
from rlexp.errors import Refusal, suggest

# One return for every env, or returns by env id. Envs without one get an automatic target.
TargetChoice = float | Mapping[str, float] | None

_SHARE_OF_THE_WAY = 0.9


@dataclass(frozen=True)
class Target:
    value: float
    is_automatic: bool


def given_targets(choice: TargetChoice, envs: Sequence[str]) -> dict[str, Target]:
    if choice is None:
        return {}
    values = choice if isinstance(choice, Mapping) else dict.fromkeys(envs, choice)
    for env, value in values.items():
        if envs and env not in envs:
            raise Refusal(f"--target: no run has env.id={env}.{suggest(env, envs)}")
        if not math.isfinite(value):
            raise Refusal(f"--target: {value} is not a finite number.")
    return {env: Target(float(value), False) for env, value in values.items()}


def automatic_target(curves: Sequence[Curve]) -> Target | None:
    """Most of the way from the worst first evaluation to the upper quartile of the last ones.

    It never looks at which cell a run is in, so it favours none. None if nothing was learned.
    """
    if not curves:
        return None
    start = min(curve.values[0] for curve in curves)
    gain = np.quantile([curve.values[-1] for curve in curves], 0.75) - start
    if not 0 < gain < math.inf:
        return None
    digits = 1 - math.floor(math.log10(gain))
    return Target(round(float(start + _SHARE_OF_THE_WAY * gain), digits), True)
