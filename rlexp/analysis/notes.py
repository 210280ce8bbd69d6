"""The sentences under the table: what else differs between cells, and what was left out."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from rlexp.analysis.cells import Cell, is_scored, shared_cores, split_by
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.keys import varying_keys
from rlexp.analysis.measures import FINAL, RUN_MEAN, SAMPLES_TO_TARGET
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL, MIN_SEEDS_TO_SEE_TAILS
from rlexp.analysis.text import ABSENT, SYMBOLS, count, key_name, order, printable, some, spell
from rlexp.record.reading import finite

_HELD_KEYS = ("env.id", "algo.name", "backend.name", "engine", "total_steps", *SYMBOLS)
_HELD_KEYS += ("algo.lr", "algo.minibatch_size")
_SOURCE_FILES = {
    "env": ["env.wrappers"],
    "network": ["network.module"],
    "algo": ["algo.objective", "algo.expert"],
}
_MOST_KEYS_OF_A_GROUP = 4
_LEADING_KEYS = ("algo.lr", "algo.minibatch_size", "algo.epochs")


def notes(comparison: Comparison) -> list[str]:
    writers = [_targets, _held, _moved, _hogwild, _sources, _schedules, _cuts, _intervals]
    writers += [_left_out, _repeats, _restarts, _timing, _skipped, _problems]
    return [printable(note) for write in writers for note in write(comparison)]


def _targets(comparison: Comparison) -> Iterator[str]:
    parts = []
    for env, target in comparison.targets.items():
        if target:
            samples = [comparison.sample(c, SAMPLES_TO_TARGET) for c in comparison.envs[env]]
            runs, never = sum(map(len, samples)), sum(sample.beyond for sample in samples)
            where = f" on {env}" * (len(comparison.envs) > 1)
            missed = f", which {never:,} of {count(runs, 'run')} never reached" * bool(never)
            parts.append(f"{spell(target.value)}{where}{missed}")
        elif any(cell.scored for cell in comparison.envs[env]):
            parts.append(f"none on {env}, where too few runs improved")
    if parts:
        is_automatic = any(not t or t.is_automatic for t in comparison.targets.values())
        origin = " (chosen from these runs; --target sets it)" * is_automatic
        yield f"Target return{origin}: {'; '.join(parts)}."


def _held(comparison: Comparison) -> Iterator[str]:
    if cells := comparison.cells:
        varying = varying_keys(cells)
        if any(map(_is_hogwild, cells)) and len(set(map(_step_samples, cells))) > 1:
            varying.append("algo.minibatch_size")
        keys = [key for key in _HELD_KEYS if key in cells[0].settings and key not in varying]
        if keys:
            yield f"Held fixed: {cells[0].label(keys)}."


def _moved(comparison: Comparison) -> Iterator[str]:
    cells = comparison.cells
    groups = defaultdict(list)
    for key in varying_keys(cells):
        if key not in comparison.keys and key != "env.id":  # which the labels always imply
            groups[key.partition(".")[0]].append(key)
    moved, rest = [], []
    for group, keys in groups.items():
        if len(keys) > _MOST_KEYS_OF_A_GROUP + 1:
            # A key that only some cells have says little: it comes with their algorithm.
            keys.sort(
                key=lambda k: (k not in _LEADING_KEYS, any(k not in c.settings for c in cells))
            )
            rest.append(f"{len(keys) - _MOST_KEYS_OF_A_GROUP} more {printable(group)}.* keys")
            del keys[_MOST_KEYS_OF_A_GROUP:]
        moved += [f"{key_name(key)} ({_span(cells, key)})" for key in keys]
    for key in ("env_steps", "updates", "gradient_steps"):
        counts = [number for cell in cells if not math.isnan(number := cell.median_count(key))]
        if len(set(counts)) > 1:
            moved.append(f"{key.replace('_', ' ')} ({min(counts):,.0f} to {max(counts):,.0f})")
    if rest:
        moved.append(f"and {' and '.join(rest)} (see cells.csv)")
    if moved:
        yield f"Also differs between cells: {', '.join(moved)}."


def _span(cells: list[Cell], key: str) -> str:
    ordered = sorted(cells, key=lambda cell: order(cell.settings.get(key)))
    texts = list(dict.fromkeys(cell.text(key) for cell in ordered))
    if all(type(cell.settings.get(key)) in (int, float) for cell in cells):
        return f"{texts[0]} to {texts[-1]}"
    return some(texts)


def _is_hogwild(cell: Cell) -> bool:
    return cell.settings.get("algo.topology") == "hogwild"


def _step_samples(cell: Cell) -> float | None:
    """The samples behind one gradient step."""
    size = finite(cell.settings.get("algo.minibatch_size"))
    workers = finite(cell.settings.get("num_workers"))
    return size / workers if size and workers and _is_hogwild(cell) else size


def _hogwild(comparison: Comparison) -> Iterator[str]:
    cells = comparison.cells
    if sizes := sorted({size for c in cells if _is_hogwild(c) and (size := _step_samples(c))}):
        yield (
            "With algo.topology=hogwild a gradient step sees algo.minibatch_size / num_workers "
            f"samples: here {some(map(spell, sizes))}."
        )


def _sources(comparison: Comparison) -> Iterator[str]:
    for env, cells in comparison.envs.items():
        for group, files in _SOURCE_FILES.items():
            key = f"{group}.source_hash"
            # A hash covers the files that are named, so naming others changes it without any edit.
            hashes = [{c.text(key) for c in alike} - {ABSENT} for alike in split_by(cells, files)]
            if any(len(found) > 1 for found in hashes):
                change = "changed between runs"
            elif len(set().union(*hashes)) > 1 or (group == "env" and key in varying_keys(cells)):
                change = f"may have changed between runs, or they differ in {files[0]}"
            else:
                continue
            what = env if group == "env" else f"the {group} on {env}"
            yield f"The source of {what} {change} ({key}: {_span(cells, key)}): not pooled."


def _schedules(comparison: Comparison) -> Iterator[str]:
    for env, cells in comparison.envs.items():
        if differences := comparison.schedule_differences(cells):
            yield (
                f"Whole-run means and costs to target on {env} are not all comparable: the cells "
                f"differ in {' and '.join(differences)}. Compare only cells that agree in that."
            )
    counted = [run.dir for cell in comparison.cells for run in cell.scored]
    if lost := [str(run) for run in counted if RUN_MEAN.name not in comparison.values[run]]:
        yield (
            f"Not in the whole-run mean or the cost to target, {count(len(lost), 'run')} whose "
            f"evaluations may not all be on record [{some(lost)}]"
        )


def _cuts(comparison: Comparison) -> Iterator[str]:
    counted = [run for cell in comparison.cells for run in cell.scored]
    if cuts := {str(run.dir): int(n) for run in counted if (n := run.number("eval_cut_episodes"))}:
        yield (
            f"Cut at eval.max_episode_steps, {count(sum(cuts.values()), 'episode')} in the last "
            f"evaluation of {count(len(cuts), 'run')}. A cut episode counts with its return so "
            f"far, so these scores depend on the limit [{some(cuts)}]"
        )


def _intervals(comparison: Comparison) -> Iterator[str]:
    samples = [comparison.sample(c, m) for c in comparison.cells for m in (FINAL, RUN_MEAN)]
    if any(0 < len(sample) < MIN_SEEDS_FOR_INTERVAL for sample in samples):
        yield f"Below {MIN_SEEDS_FOR_INTERVAL} seeds there is no interval; the runs are shown."
    if any(MIN_SEEDS_FOR_INTERVAL <= len(sample) < MIN_SEEDS_TO_SEE_TAILS for sample in samples):
        tied = " Tied seeds give none." * any(sample.is_tied for sample in samples)
        yield (
            f"Below {MIN_SEEDS_TO_SEE_TAILS} seeds an interval is widened, can pass the possible "
            f"scores, and can still miss a rare outcome.{tied}"
        )
    if any(math.isclose(sample.low, sample.high) for sample in samples):
        yield "An interval of no width means that most seeds tied, not that every run would."


def _left_out(comparison: Comparison) -> Iterator[str]:
    repeats = {run.dir for cell in comparison.cells for run in cell.repeats}
    reasons = []
    for run in comparison.runs:
        is_speed_test = run.status == "finished" and run.config.get("eval.points") == 0
        if not is_scored(run) and not is_speed_test:
            state = "finished with no evaluation return" if run.status == "finished" else run.status
            repeat = " (another run has the same config and seed)" if run.dir in repeats else ""
            reasons.append((run.dir, state + repeat + (f": {run.cause}" if run.cause else "")))
    for reason, folders in _by_text(reasons).items():
        yield f"Not in the IQM, {count(len(folders), 'run')} {reason} [{some(folders)}]"


def _repeats(comparison: Comparison) -> Iterator[str]:
    if twice := len(set(comparison.folders.repeated)):
        yield f"{count(twice, 'run folder')} came up more than once; each is counted once."
    repeats = []
    for cell in comparison.cells:
        counted = {run.config["seed"]: run.number("eval_return") for run in cell.runs}
        for run in filter(is_scored, cell.repeats):
            agrees = run.number("eval_return") == counted[run.config["seed"]]
            repeats.append((run.dir, "the same return" if agrees else "a different return"))
    for outcome, folders in _by_text(repeats).items():
        yield (
            f"Not counted as extra seeds, {count(len(folders), 'repeat')} of a config and seed "
            f"found earlier, with {outcome} [{some(folders)}]"
        )


def _restarts(comparison: Comparison) -> Iterator[str]:
    reasons = [(run.dir, run.summary.get("episodes_restarted")) for run in comparison.runs]
    for reason, folders in _by_text((run, str(why)) for run, why in reasons if why).items():
        yield (
            f"Resumed with new episodes, so not as an unbroken run would have gone, "
            f"{count(len(folders), 'run')}: {reason} [{some(folders)}]"
        )


def _timing(comparison: Comparison) -> Iterator[str]:
    cells = comparison.cells
    if any(cell.timed_on_shared_cores for cell in cells):
        yield "* Timed on shared cores. Do not rank these times against unmarked ones."
    mixed = [cell for cell in cells if len(cell.timed) < len(cell.finished)]
    if shared := [str(run.dir) for cell in mixed for run in cell.finished if shared_cores(run)]:
        yield f"† Times leave out {count(len(shared), 'run')} that shared cores [{some(shared)}]"
    finished = [run for cell in cells for run in cell.finished]
    for key, what in (("provenance.cpu", "CPUs"), ("provenance.git_commit", "git commits")):
        values = {spell(run.summary[key]) for run in finished if run.summary.get(key)}
        if len(values) > 1:
            yield f"These runs come from different {what}: {some(sorted(values))}."


def _skipped(comparison: Comparison) -> Iterator[str]:
    skipped = [
        (_overrides(cell.get("overrides")), str(cell.get("reason")))
        for sweep in comparison.sweeps
        for cell in sweep.skipped
    ]
    for reason, overrides in _by_text(skipped).items():
        yield f"Skipped by the sweep: {reason} [{some(overrides, limit=2)}]"


def _overrides(overrides: object) -> str:
    return " ".join(map(str, overrides)) if isinstance(overrides, list) else str(overrides)


def _problems(comparison: Comparison) -> Iterator[str]:
    if empty := comparison.folders.empty:
        yield f"There are no runs in {some(map(str, empty))}."
    for problem, folders in _by_text(comparison.problems).items():
        yield f"Read in part: {problem} [{some(folders)}]"


def _by_text(pairs: Iterable[tuple[Path | str, str]]) -> dict[str, list[str]]:
    """Gathers the places of which the same is said, so that 100 like failures make one note."""
    places = defaultdict(list)
    for place, text in pairs:
        places[text].append(str(place))
    return places
