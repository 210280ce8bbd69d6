"""The numbers by which runs are compared, and one run's value of each."""

import math
from dataclasses import dataclass

from rlexp.analysis.cells import is_scored
from rlexp.analysis.curves import SAMPLES, SECONDS
from rlexp.analysis.history import History
from rlexp.analysis.targets import Target
from rlexp.record.reading import RunRecord


@dataclass(frozen=True)
class Measure:
    name: str  # in the CSV files
    words: str  # in a sentence
    title: str  # on an axis
    sign: int = 0  # 1 if more is better, -1 if less is, 0 if it only describes
    is_return: bool = False  # otherwise it is an amount: never negative, perhaps infinite
    is_timed: bool = False
    needs_schedule: bool = False  # whether it depends on the budget and the number of evaluations
    beyond: str = "never"  # what an infinite value means


FINAL = Measure("eval_return", "final return", "Final return", 1, is_return=True)
RUN_MEAN = Measure(
    "run_mean", "whole-run mean", "Whole-run mean return", 1, is_return=True, needs_schedule=True
)
SAMPLES_TO_TARGET = Measure(
    "samples_to_target", "samples to target", "Samples to target", -1, needs_schedule=True
)
SECONDS_TO_TARGET = Measure(
    "seconds_to_target",
    "seconds to target",
    "Seconds to target",
    -1,
    is_timed=True,
    needs_schedule=True,
)
SPEED = Measure("steps_per_second", "speed", "Speed (env steps/s)", 1, is_timed=True)
LAG = Measure("lag", "lag", "Policy lag (updates)")
NOISE_SCALE = Measure("noise_scale", "noise scale", "Noise scale (samples)", beyond="too large")
EFFECTIVE_SAMPLES = Measure("effective_samples", "effective samples", "Effective samples")

TO_TARGET = (SAMPLES_TO_TARGET, SECONDS_TO_TARGET)
OUTCOMES = (FINAL, RUN_MEAN, *TO_TARGET, SPEED)
DIAGNOSTICS = (LAG, NOISE_SCALE, EFFECTIVE_SAMPLES)
MEASURES = OUTCOMES + DIAGNOSTICS

# Which evaluation first reached the target. Tests rank this in place of the samples, where the
# rounding of an evaluation to the end of an update would break every tie in favour of a small B.
EVALUATIONS_TO_TARGET = "evaluations_to_target"


def measure_run(run: RunRecord, history: History, target: Target | None) -> dict[str, float]:
    """A finished run's values by measure name, leaving out those that it cannot give."""
    values = dict(history.diagnostics)
    for measure in (FINAL, SPEED):
        if (value := run.number(measure.name)) is not None:
            values[measure.name] = value
    # Losing an early evaluation would raise the mean, and could delay the target.
    if is_scored(run) and history.is_whole and (curve := history.evaluations):
        values[RUN_MEAN.name] = float(curve.values.mean())
        if target:
            reached = curve.values >= target.value
            first = int(reached.argmax())
            costs = {
                SAMPLES_TO_TARGET.name: float(curve.positions[SAMPLES][first]),
                SECONDS_TO_TARGET.name: float(curve.positions[SECONDS][first]),
                EVALUATIONS_TO_TARGET: first + 1.0,
            }
            values |= costs if reached.any() else dict.fromkeys(costs, math.inf)
    return values
