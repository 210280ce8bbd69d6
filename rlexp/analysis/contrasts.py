"""Tests each swept key for an effect, comparing only cells that agree in the other swept keys."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rlexp.analysis.cells import Cell, split_by
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.keys import further_keys
from rlexp.analysis.measures import EVALUATIONS_TO_TARGET, OUTCOMES, SAMPLES_TO_TARGET, Measure
from rlexp.analysis.ranks import Gap, Stratum, improvement, widest_gaps
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL, Floats

FALSE_ALARM_RATE = 0.05
_Compared = tuple[Measure, list[list[Cell]], list[Stratum]]


@dataclass(frozen=True)
class Question:
    """Do `keys` matter? Every stratum has a cell for each level, in the same order."""

    keys: list[str]
    others: list[str]  # the keys that tell strata apart
    strata: list[list[Cell]]
    followers: Sequence[str] = ()  # swept keys that move with `keys`

    def level(self, index: int) -> str:
        """A cell to which the keys do not apply is named by what follows them."""
        cell = self.strata[0][index]
        is_unset = all(cell.settings.get(key) is None for key in self.keys)
        return cell.label(self.followers if is_unset and self.followers else self.keys)


@dataclass(frozen=True)
class Contrast:
    """The answer for one measure."""

    measure: Measure
    strata: list[list[Cell]]  # those of the question's that could be compared in it
    scores: list[Stratum]
    best: int
    worst: int
    p: float  # allows for every question, level and measure in the report
    could_be_clear: bool

    @property
    def is_clear(self) -> bool:
        return self.p <= FALSE_ALARM_RATE

    @property
    def levels(self) -> list[int]:
        return list(self.scores[0])

    @property
    def improvements(self) -> Floats:
        """How often a run of the best level beats one of the worst, in each stratum."""
        return improvement(self.scores, self.best, self.worst)


@dataclass(frozen=True)
class Answer:
    question: Question
    contrasts: list[Contrast]  # one for each measure
    local: list[Contrast]  # clear in a single stratum, and not foretold by the measure's own

    @property
    def is_clear(self) -> bool:
        return any(contrast.is_clear for contrast in (*self.contrasts, *self.local))


def answers(comparison: Comparison) -> list[Answer]:
    asked = [(q, found) for q in _questions(comparison) if (found := _comparable(comparison, q))]
    return [_answer(question, found, len(asked)) for question, found in asked]


def _answer(question: Question, found: Sequence[_Compared], questions: int) -> Answer:
    def contrast(compared: _Compared, gap: Gap) -> Contrast:
        # Bonferroni's correction, since each question is shuffled in its own way.
        p, could_be_clear = min(1, gap.p * questions), gap.least_p * questions <= FALSE_ALARM_RATE
        return Contrast(*compared, gap.best, gap.worst, p, could_be_clear)

    contrasts, local = [], []
    for compared, gap in zip(found, widest_gaps([each[2] for each in found]), strict=True):
        contrasts.append(pooled := contrast(compared, gap))
        for cells, scores, own in zip(pooled.strata, pooled.scores, gap.alone, strict=False):
            alone = contrast((pooled.measure, [cells], [scores]), own)
            if alone.is_clear and not (pooled.is_clear and _mostly(pooled, alone)):
                local.append(alone)
    return Answer(question, contrasts, local)


def _mostly(pooled: Contrast, alone: Contrast) -> bool:
    """Whether the stratum's winner is also ahead of its loser over all strata."""
    return bool(improvement(pooled.scores, alone.best, alone.worst).mean() > 0.5)


def has_enough_seeds(cell: Cell) -> bool:
    return len(cell.finished) >= MIN_SEEDS_FOR_INTERVAL


def _questions(comparison: Comparison) -> Iterator[Question]:
    cells = list(filter(has_enough_seeds, comparison.cells))
    keys = further_keys(comparison.cells, ["env.id"], comparison.keys)
    compared: set[Cell] = set()
    for key in keys:
        # A key that only follows this one, as a backend follows an algorithm, moves with it.
        rest = [k for k in keys if further_keys(comparison.cells, ["env.id", key], [k])]
        others = ["env.id", *rest]
        # Strata with other levels get a question of their own, so that no level has easier company.
        alike = defaultdict(list)
        for stratum in split_by(cells, others):
            if len(stratum) > 1:
                stratum.sort(key=lambda cell: cell.rank([key]))
                alike[tuple(cell.text(key) for cell in stratum)].append(stratum)
                compared.update(stratum)
        followers = [k for k in keys if k != key and k not in rest]
        yield from (Question([key], others, strata, followers) for strata in alike.values())
    # A cell that differs from every other in two keys or more can only be compared as a whole.
    for stratum in split_by(cells, ["env.id"]):
        if len(stratum) > 1 and not compared.issuperset(stratum):
            yield Question(keys, ["env.id"], [stratum])


def _comparable(comparison: Comparison, question: Question) -> list[_Compared]:
    found = []
    for measure in OUTCOMES:
        scored = [(cells, _scores(comparison, cells, measure)) for cells in question.strata]
        level_sets = Counter(tuple(scores) for _, scores in scored if len(scores) > 1)
        for levels, _ in level_sets.most_common(1):
            kept = [(cells, scores) for cells, scores in scored if tuple(scores) == levels]
            found.append((measure, [cells for cells, _ in kept], [scores for _, scores in kept]))
    return found


def _scores(comparison: Comparison, cells: Sequence[Cell], measure: Measure) -> Stratum:
    if measure.needs_schedule and comparison.schedule_differences(cells):
        return {}
    name = EVALUATIONS_TO_TARGET if measure is SAMPLES_TO_TARGET else measure.name
    scores = {}
    for level, cell in enumerate(cells):
        values = comparison.by_seed(cell, name, measure.is_timed)
        is_shared = comparison.sample(cell, measure).shared_cores
        if len(values) >= MIN_SEEDS_FOR_INTERVAL and not is_shared:
            scores[level] = {seed: measure.sign * value for seed, value in values.items()}
    return scores
