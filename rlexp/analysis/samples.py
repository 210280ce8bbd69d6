"""One cell's values of one measure: their estimate, and how it is spelled everywhere."""

import math
from dataclasses import dataclass
from functools import cached_property

from rlexp.analysis.measures import TO_TARGET, Measure
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL, Estimate, estimate, estimate_amount
from rlexp.analysis.text import ABSENT, compact


@dataclass(frozen=True)
class Sample:
    measure: Measure
    by_seed: dict[int, float]
    decimals: int  # for returns, the same in all the cells of an env
    shared_cores: bool  # whether these are times from runs that shared cores
    leaves_out_shared: bool  # whether such runs were left out

    def __len__(self) -> int:
        return len(self.by_seed)

    @cached_property
    def values(self) -> list[float]:
        return sorted(self.by_seed.values())

    @cached_property
    def _estimate(self) -> Estimate:
        return (estimate if self.measure.is_return else estimate_amount)(self.values)

    @property
    def iqm(self) -> float:
        return float(self._estimate.iqm)

    @property
    def low(self) -> float:
        return float(self._estimate.low)

    @property
    def high(self) -> float:
        return float(self._estimate.high)

    @property
    def beyond(self) -> int:
        """How many runs never reached the target, or were too large to measure."""
        return self.values.count(math.inf)

    @property
    def is_tied(self) -> bool:
        """Whether a tie is all that keeps it from having an interval."""
        is_enough = len(self) >= MIN_SEEDS_FOR_INTERVAL
        return is_enough and math.isnan(self.low) and not self.beyond

    def spell(self, value: float) -> str:
        if math.isnan(value):
            return ABSENT
        if math.isinf(value):
            return self.measure.beyond
        return f"{value:z.{self.decimals}f}" if self.measure.is_return else compact(value)

    @property
    def iqm_text(self) -> str:
        mark = "*" if self.shared_cores else "†" * self.leaves_out_shared
        return self.spell(self.iqm) + mark * bool(self)

    @property
    def spread_text(self) -> str:
        """The interval, or else the runs."""
        if not math.isnan(self.low):
            return f"[{self.spell(self.low)}, {self.spell(self.high)}]"
        if self.is_tied:
            return "all tied"
        if 1 < len(self) < MIN_SEEDS_FOR_INTERVAL and self.beyond < len(self):
            return f"({' '.join(map(self.spell, self.values))})"
        return ""

    @property
    def reach_text(self) -> str:
        """How many runs have a finite value, if not all do."""
        verb = "reached" if self.measure in TO_TARGET else "measured"
        return f"({len(self) - self.beyond}/{len(self)} {verb})" if self.beyond else ""

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.iqm_text, self.spread_text, self.reach_text]))
