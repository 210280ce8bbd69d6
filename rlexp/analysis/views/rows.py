"""The rows of the charts that show one number for each cell."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from rlexp.analysis.cells import Cell
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.contrasts import Answer
from rlexp.analysis.curves import SECONDS
from rlexp.analysis.findings import scope
from rlexp.analysis.measures import (
    EFFECTIVE_SAMPLES,
    LAG,
    NOISE_SCALE,
    SAMPLES_TO_TARGET,
    SECONDS_TO_TARGET,
    SPEED,
    TO_TARGET,
    Measure,
)
from rlexp.analysis.ranks import improvement
from rlexp.analysis.samples import Sample
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL
from rlexp.analysis.text import compact, count, key_title, spell
from rlexp.analysis.views.layouts import OKABE_ITO, TILE_HEIGHT, TILE_WIDTH
from rlexp.analysis.views.parts import Row, Table
from rlexp.analysis.views.scales import scale_for, ticks_for

_PARTS = {"time/env": "env", "time/act": "acting", "time/learn": "learning", "time/wait": "waiting"}
_MOST_RIVALS = 10


class EnvRows:
    """Makes the tables of one env. Different envs share no axis."""

    def __init__(self, comparison: Comparison, env: str) -> None:
        self._comparison, self._env = comparison, env
        self._cells = {i: c for i, c in enumerate(comparison.cells) if c.text("env.id") == env}

    def tiles(self, measure: Measure) -> Table:
        samples = self._samples(measure)
        ranked = [s.iqm for s in samples.values() if math.isfinite(s.iqm) and not s.shared_cores]
        low, high = min(ranked, default=0), max(ranked, default=0)
        rows = []
        for index, sample in samples.items():
            cell, shade = self._cells[index], -1.0  # grey
            if math.isfinite(sample.iqm) and not sample.shared_cores:
                ahead = sample.iqm - low if measure.sign > 0 else high - sample.iqm
                shade = ahead / (high - low) if high > low else 0.5
            footer = f"T={cell.text('steps_per_update')}"
            if len(sample) - sample.beyond < len(cell.runs):
                footer += f" · {len(sample) - sample.beyond}/{len(cell.runs)}"
            texts = {"value": sample.iqm_text, "spread": sample.spread_text, "footer": footer}
            rows.append(self._described(index, sample) | texts | {"shade": shade})
        caption = ["IQM over seeds. Darker is better, though not always by more than chance."]
        if any(len(s) - s.beyond < len(self._cells[i].runs) for i, s in samples.items()):
            did = "reached the target" if measure in TO_TARGET else "gave a value"
            caption.append(f"A count such as 4/5 is of the runs that {did}.")
        return self._table(measure, rows * any(samples.values()), {}, caption)

    def points(self, measure: Measure) -> Table:
        samples = {index: sample for index, sample in self._samples(measure).items() if sample}
        if measure is LAG and not any(any(sample.values) for sample in samples.values()):
            samples = {}  # A chart of zeros says nothing.
        is_beside_batch = measure in (NOISE_SCALE, EFFECTIVE_SAMPLES)
        batches = {i: self._cells[i].settings["samples_per_update"] for i in samples}
        drawn = [value for sample in samples.values() for value in sample.values]
        drawn += list(batches.values()) * is_beside_batch
        is_wide = measure is SPEED and max(drawn, default=0) > 10 * min(drawn, default=0)
        is_log = is_beside_batch or is_wide
        scale = scale_for(drawn, is_log=is_log, from_zero=not measure.is_return)
        rows = [
            self._described(index, sample)
            | _within(scale, y=sample.iqm, low=sample.low, high=sample.high)
            | {
                "mark": _mark(sample, sample.iqm),
                "reference": batches[index] if is_beside_batch else None,
                "seeds": list(sample.by_seed),
                "runs": [min(value, scale["domain"][1]) for value in sample.by_seed.values()],
                "runTexts": list(map(sample.spell, sample.by_seed.values())),
                "runMarks": [_mark(sample, value) for value in sample.by_seed.values()],
            }
            for index, sample in samples.items()
        ]
        caption = ["Dots: IQM. Circles: single seeds."]
        if any(row["low"] is not None for row in rows):
            caption[0] += " Bars: 95% interval, cut at the plot's edge."
        marks = ["Dashes: the batch size B."] * is_beside_batch
        if any(sample.beyond for sample in samples.values()):
            marks.append(
                f"▲: {'never reached' if measure in TO_TARGET else 'too large to measure'}."
            )
        caption += [" ".join(marks)] * bool(marks)
        title = measure.title + ", log scale" * is_log
        return self._table(
            measure, rows, {"yTitle": title, "yScale": scale, "yTicks": ticks_for(scale)}, caption
        )

    def tradeoff(self) -> Table:
        seconds = self._samples(SECONDS_TO_TARGET)
        pairs = {
            index: (x, seconds[index])
            for index, x in self._samples(SAMPLES_TO_TARGET).items()
            if math.isfinite(x.iqm) and math.isfinite(seconds[index].iqm)
        }
        x_scale, y_scale = (
            scale_for((v for pair in pairs.values() for v in pair[side].values), from_zero=True)
            for side in (0, 1)
        )
        ranked = sorted({(x.iqm, y.iqm) for x, y in pairs.values() if not y.shared_cores})
        best: list[tuple[float, float]] = []
        for point in ranked:
            if not best or point[1] < best[-1][1]:
                best.append(point)
        rows = [
            {"cell": index, "samples": x.text, "seconds": y.text, "shared": y.shared_cores}
            | {"isBest": not y.shared_cores and (x.iqm, y.iqm) in best}
            | _within(x_scale, x=x.iqm, xLow=x.low, xHigh=x.high)
            | _within(y_scale, y=y.iqm, yLow=y.low, yHigh=y.high)
            for index, (x, y) in pairs.items()
        ]
        caption = [
            "Ringed: no cell has a lower IQM of both, perhaps by chance. Lines: 95% intervals."
        ]
        if missing := len(self._cells) - len(pairs):
            caption.append(f"Not shown: {count(missing, 'cell')} with no IQM, or one of never.")
        slots = {"xTitle": SAMPLES_TO_TARGET.title, "yTitle": SECONDS_TO_TARGET.title}
        slots_and_scales = slots | {"xScale": x_scale, "yScale": y_scale}
        caption += self._caveats(SECONDS_TO_TARGET, "Crosses")
        title = f"Samples against seconds to a return of {self._target}"
        return Table({"env": self._env}, rows, slots_and_scales, title, caption)

    def time_parts(self) -> Table:
        rows = [row for index, cell in self._cells.items() for row in self._parts(index, cell)]
        parts = {"domain": [*_PARTS.values(), "other"], "range": [*OKABE_ITO[:4], "#b8c0cc"]}
        scale = scale_for((row["end"] for row in rows), from_zero=True)
        slots = {"xTitle": "Training time per sample (µs)", "xScale": scale, "partScale": parts}
        caption = ["Mean over seeds, by the trainer's clock."]
        if any(map(_acts_in_workers, self._cells.values())):
            caption.append("Runners step and act meanwhile; that shows only as waiting.")
        if any(row["shared"] for row in rows):
            caption.append("Pale: timed on shared cores, not comparable with the rest.")
        return Table({"env": self._env}, rows, slots, "Where the time goes", caption)

    def _parts(self, index: int, cell: Cell) -> Iterator[Row]:
        clocks = [self._comparison.histories[run.dir].clocks for run in cell.timed]
        if not (clocks := [clock for clock in clocks if "time/learn" in clock]):
            return
        names = ["time/learn", "time/wait"] if _acts_in_workers(cell) else list(_PARTS)
        spent = {n: 1e6 * np.mean([c.get(n, 0) for c in clocks]) for n in (*names, SECONDS)}
        total = spent.pop(SECONDS)
        parts = {_PARTS[name]: time for name, time in spent.items()}
        start = 0.0
        for part, time in (parts | {"other": max(0, total - sum(parts.values()))}).items():
            text = f"{compact(time)} µs a sample, {time / (total or 1):.0%}"
            row = {"cell": index, "part": part, "text": text, "start": start, "end": start + time}
            yield row | {"shared": cell.timed_on_shared_cores}
            start += time

    @property
    def _target(self) -> str:
        target = self._comparison.targets[self._env]
        return spell(target.value) if target else ""

    def _samples(self, measure: Measure) -> dict[int, Sample]:
        return {i: self._comparison.sample(cell, measure) for i, cell in self._cells.items()}

    def _described(self, index: int, sample: Sample) -> Row:
        counts = f"{len(sample)} of {len(self._cells[index].runs)} counted"
        if sample.beyond:
            counts += f", {sample.beyond} of them {sample.measure.beyond}"
        return {"cell": index, "text": sample.text, "counts": counts, "shared": sample.shared_cores}

    def _table(self, measure: Measure, rows: list[Row], slots: Row, caption: list[str]) -> Table:
        title = measure.title.partition(" (")[0] if slots else measure.title
        if measure in TO_TARGET:
            title = title.replace("target", f"reach {self._target}")
        caption += self._caveats(measure, "Crosses" if slots else "Grey, with *")
        return Table({"env": self._env, "measure": measure.name}, rows, slots, title, caption)

    def _caveats(self, measure: Measure, shared_mark: str) -> Iterator[str]:
        """What a reader who has only the figure needs to know."""
        samples = self._samples(measure)
        if any(sample.shared_cores for sample in samples.values()):
            yield f"{shared_mark}: timed on shared cores, and not ranked against the rest."
        if missing := sum(len(self._cells[i].runs) - len(s) for i, s in samples.items()):
            reasons = "unfinished, failed or not measured" + ", or on shared cores" * any(
                sample.leaves_out_shared for sample in samples.values()
            )
            yield f"Left out: {count(missing, 'run')} ({reasons})."
        differences = self._comparison.schedule_differences(list(self._cells.values()))
        if measure.needs_schedule and differences:
            yield f"Not all comparable: the cells differ in {' and '.join(differences)}."


def _acts_in_workers(cell: Cell) -> bool:
    return cell.settings.get("backend.name") == "runners"


def _mark(sample: Sample, value: float) -> str:
    return "beyond" if math.isinf(value) else "shared" if sample.shared_cores else "plain"


def _within(scale: Row, **values: float) -> Row:
    """JSON holds neither NaN nor infinity. The latter is drawn at the top of the axis."""
    return {k: None if math.isnan(v) else min(v, scale["domain"][1]) for k, v in values.items()}


def head_to_head(comparison: Comparison, answers: Sequence[Answer]) -> list[Table]:
    """The probability of improvement of each level over each other, by key and measure."""
    found: dict[tuple[str, Measure], list[Row]] = {}
    names: dict[str, dict[str, Cell]] = {}
    for order, answer in enumerate(answers):
        [key, *more] = answer.question.keys
        for contrast in answer.contrasts:
            if more or len(contrast.levels) > _MOST_RIVALS:
                continue
            cells = {level: answer.question.strata[0][level] for level in contrast.levels}
            names.setdefault(key, {}).update({cell.text(key): cell for cell in cells.values()})
            panel = scope(answer.question, contrast.strata, comparison.cells)
            for (row, mine), (column, theirs) in product(cells.items(), repeat=2):
                if row != column:
                    chance = float(improvement(contrast.scores, row, column).mean())
                    found.setdefault((key, contrast.measure), []).append(
                        {"x": theirs.text(key), "y": mine.text(key), "shade": chance}
                        | {"label": f"{mine.label([key])} against {theirs.label([key])}"}
                        | {"value": f"{chance:.0%}", "text": f"{chance:.0%}", "spread": ""}
                        | {"counts": f"{MIN_SEEDS_FOR_INTERVAL} or more a cell", "footer": ""}
                        | {"panel": panel, "panelOrder": order}
                    )
    tables = []
    for (key, measure), rows in found.items():
        values = sorted(names[key], key=lambda text: names[key][text].rank([key]))
        slots: Row = {"xValues": values, "yValues": values, "yTitle": key_title(key)}
        slots |= {"xTitle": "Rival", "header": {}, "height": TILE_HEIGHT * 0.8 * len(values)}
        slots |= {"leastWidth": TILE_WIDTH * 0.55 * len(values)}
        title = "Probability of improvement"
        caption = [
            f"How often a run of the row beats one of the column in {measure.words}, over all "
            "envs and whatever the filters. Chance alone can move it far from 50%."
        ]
        tables.append(Table({"group": key, "measure": measure.name}, rows, slots, title, caption))
    return tables
