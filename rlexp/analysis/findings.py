"""The plain sentences that say what the runs support."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rlexp.analysis.cells import Cell
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.contrasts import Answer, Contrast, Question, has_enough_seeds
from rlexp.analysis.curves import SAMPLES
from rlexp.analysis.keys import varying_keys
from rlexp.analysis.measures import OUTCOMES
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL
from rlexp.analysis.text import SYMBOLS, count, key_name, listed, printable, some

_MOST_ANSWERS = 6
_WORTH_MORE_SEEDS = 0.5  # an adjusted p
_NOTABLE_OFFSET = 0.25  # of the gap between evaluations


@dataclass(frozen=True)
class Finding:
    claim: str
    detail: str
    is_clear: bool = False


def findings(comparison: Comparison, answers: Sequence[Answer]) -> list[Finding]:
    ordered = sorted(answers, key=lambda answer: not answer.is_clear)
    found = [f for answer in ordered[:_MOST_ANSWERS] for f in _answer(comparison, answer)]
    if rest := ordered[_MOST_ANSWERS:]:
        clear = sum(answer.is_clear for answer in rest)
        detail = f"{clear} with a clear difference. contrasts.csv has them all."
        found.append(Finding(f"{count(len(rest), 'more comparison')}:", detail))
    found += _too_few(comparison, answers)
    return [Finding(printable(f.claim), printable(f.detail), f.is_clear) for f in found]


def scope(question: Question, strata: Sequence[Sequence[Cell]], cells: Sequence[Cell]) -> str:
    """The settings over which a question was answered: `over B=512, 2048`, `at B=512` or none."""
    parts, is_pooled = [], len(strata) > 1
    for key in question.others:
        if len({cell.text(key) for cell in cells}) > 1:
            parts.append(_values([key], [stratum[0] for stratum in strata]))
    return f"{'over' if is_pooled else 'at'} {listed(parts)}" if parts else ""


def _values(keys: Sequence[str], cells: Sequence[Cell]) -> str:
    name = "/".join(map(key_name, keys))
    values = dict.fromkeys("/".join(cell.texts(keys)) for cell in cells)
    return f"{name}={', '.join(values)}" if len(values) <= 5 else f"{len(values)} values of {name}"


def _answer(comparison: Comparison, answer: Answer) -> Iterator[Finding]:
    question = answer.question
    pairs, unclear = defaultdict(list), defaultdict(list)
    for contrast in answer.contrasts:
        where = scope(question, contrast.strata, comparison.cells)
        if contrast.is_clear:
            pairs[contrast.best, contrast.worst, where].append(contrast)
        elif all(each.measure is not contrast.measure for each in answer.local):
            unclear[tuple(contrast.levels), where].append(contrast)

    for (best, worst, where), contrasts in pairs.items():
        measures = listed([contrast.measure.words for contrast in contrasts])
        chances = listed([f"{contrast.improvements.mean():.0%}" for contrast in contrasts])
        detail = f"Probability of improvement{f' {where}' if where else ''}: {chances}."
        detail += "".join(_exceptions(question, contrast) for contrast in contrasts)
        detail += _what_moved(comparison, question, contrasts)
        claim = f"{question.level(best)} beats {question.level(worst)} in {measures}."
        yield Finding(claim, detail, is_clear=True)

    yield from _in_places(comparison, answer)

    for (levels, where), contrasts in unclear.items():
        subject = _values(question.keys, [question.strata[0][level] for level in levels])
        measures = listed([contrast.measure.words for contrast in contrasts], "or")
        if len(contrasts) == len(OUTCOMES):
            measures = "any measure"
        verdict = "No clear difference" if contrasts[0].could_be_clear else "Too few seeds to tell"
        detail = f"in {measures}{f', {where}' if where else ''}."
        closest = min(contrasts, key=lambda contrast: contrast.p)
        if closest.p < _WORTH_MORE_SEEDS:
            detail += (
                f" The widest gap, {question.level(closest.best)} ahead of "
                f"{question.level(closest.worst)} in {closest.measure.words}, could be chance."
            )
        yield Finding(f"{verdict} between {subject}", detail)


def _in_places(comparison: Comparison, answer: Answer) -> Iterator[Finding]:
    """What is clear in some strata, and does not show over all of them."""
    if not answer.local:
        return
    question, pairs = answer.question, defaultdict(list)
    keys = _stratum_keys(question, comparison.cells)
    for contrast in answer.local:
        pairs[contrast.best, contrast.worst].append(contrast)
    for (best, worst), contrasts in pairs.items():
        places = defaultdict(list)
        for contrast in contrasts:
            places[contrast.strata[0][0].label(keys)].append(contrast.measure.words)
        detail = some((f"in {listed(words)} at [{place}]" for place, words in places.items()), 3)
        claim = f"In places, {question.level(best)} beats {question.level(worst)}:"
        moved = _what_moved(comparison, question, contrasts)
        yield Finding(claim, f"{detail}.{moved}", is_clear=True)


def _stratum_keys(question: Question, cells: Sequence[Cell]) -> list[str]:
    """The keys that it takes to name a stratum among these cells."""
    varying = varying_keys(cells)
    return [key for key in question.others if key in varying]


def _exceptions(question: Question, contrast: Contrast) -> str:
    """Pooling can hide strata that go the other way."""
    keys = _stratum_keys(question, [stratum[0] for stratum in contrast.strata])
    chances = zip(contrast.strata, contrast.improvements, strict=True)
    against = [f"{s[0].label(keys)} ({chance:.0%})" for s, chance in chances if chance <= 0.5]
    return f" Not ahead in {contrast.measure.words} at {some(against, 2)}." if against else ""


def _what_moved(comparison: Comparison, question: Question, contrasts: Sequence[Contrast]) -> str:
    pairs = [(s[contrasts[0].best], s[contrasts[0].worst]) for s in contrasts[0].strata]
    keys = dict.fromkeys(key for pair in pairs for key in varying_keys(pair))
    ordered = sorted(keys, key=lambda key: key not in SYMBOLS)
    moved = [key_name(key) for key in ordered if key not in question.keys]
    moved = moved if len(moved) <= 5 else [*moved[:4], f"{len(moved) - 4} more keys"]
    for key in ("updates", "gradient_steps"):
        if any(abs(a.median_count(key) - b.median_count(key)) > 0 for a, b in pairs):
            moved.append(key.replace("_", " "))
    measures = [contrast.measure for contrast in contrasts]
    if any(m.is_timed for m in measures) and any(_cpus(a) != _cpus(b) for a, b in pairs):
        moved.append("the CPU")
    offset = max(_evaluation_offset(comparison, *pair) for pair in pairs)
    if any(m.needs_schedule for m in measures) and offset > _NOTABLE_OFFSET:
        moved.append("when evaluations fall")
    text = f" Also moved: {listed(moved)}." if moved else ""
    if missing := sum(len(cell.runs) - len(cell.finished) for pair in pairs for cell in pair):
        text += f" This leaves out {count(missing, 'run')} that did not finish."
    return text


def _cpus(cell: Cell) -> set[str]:
    return {str(run.summary.get("provenance.cpu")) for run in cell.timed}


def _evaluation_offset(comparison: Comparison, *cells: Cell) -> float:
    """How much later one cell is evaluated than the other, in gaps between evaluations."""
    positions = []
    for cell in cells:
        histories = (comparison.histories[run.dir] for run in cell.scored)
        curves = (h.evaluations for h in histories if h.is_whole and h.evaluations)
        if curve := next(curves, None):
            positions.append(curve.positions[SAMPLES])
    if len(positions) < 2 or len(positions[0]) != len(positions[1]):
        return math.inf
    first, second = positions
    return float(np.abs(first - second).mean() / max(first[-1] / len(first), 1))


def _too_few(comparison: Comparison, answers: Sequence[Answer]) -> Iterator[Finding]:
    rivals = [cell for cells in comparison.envs.values() if len(cells) > 1 for cell in cells]
    if few := [cell for cell in rivals if not has_enough_seeds(cell)]:
        need = f"A cell needs {MIN_SEEDS_FOR_INTERVAL} finished seeds."
        if answers:
            labels = some((f"[{cell.label(comparison.keys)}]" for cell in few), 2)
            yield Finding(f"Too few seeds in {count(len(few), 'cell')},", f"{labels}. {need}")
        else:
            yield Finding("Too few seeds to tell any cells apart.", need)
    elif rivals and not answers:
        yield Finding("Nothing can be compared:", "no two cells have the same measure.")
