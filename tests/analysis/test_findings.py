import re

import numpy as np
import pytest
from analysis.coverage_study import SHAPES, declared
from analysis.synthetic_runs import write_cell, write_run, write_sweep

from rlexp.analysis.comparison import compare
from rlexp.analysis.measures import FINAL
from rlexp.analysis.ranks import improvement, widest_gaps
from rlexp.analysis.results import analyse

LOW, HIGH = [1, 2, 3, 4, 5, 6], [11, 12, 13, 14, 15, 16]


def said(folder, **options):
    found = analyse(compare([folder], **options)).findings
    return "\n".join(f"{finding.claim} {finding.detail}" for finding in found)


def test_p_matches_a_count_of_the_arrangements():
    # Two of the 252 ways to split ten ranks in half part them completely.
    [gap] = widest_gaps([[{0: dict(enumerate(LOW[:5])), 1: dict(enumerate(HIGH[:5]))}]])
    assert (gap.best, gap.worst) == (1, 0)
    assert gap.p == pytest.approx(2 / 252, abs=0.003)


def test_probability_of_improvement_counts_a_tie_as_half():
    strata = [{0: {0: 1, 1: 2}, 1: {0: 2, 1: -np.inf}}]
    assert improvement(strata, 0, 1).tolist() == [2.5 / 4]


def test_sweeps_with_no_effect_are_rarely_said_to_have_one():
    # Ranks are the same for every continuous shape, so only ties and copies can differ.
    rates = [declared(SHAPES[name], 5, 40) for name in ("bimodal", "capped")]
    assert np.mean([*rates, declared(SHAPES["normal"], 5, 40, copied=True)]) <= 0.07


def test_a_large_effect_is_usually_found():
    assert declared(SHAPES["normal"], 5, 15, shift=3) >= 0.8


def test_a_clear_difference_names_what_else_moved(tmp_path):
    write_cell(tmp_path / "a", HIGH, num_envs=8)
    write_cell(tmp_path / "b", LOW, num_envs=64, algo__lr=0.1)
    write_run(tmp_path / "f", seed=9, num_envs=8, summary={"status": "failed"})
    text = said(tmp_path)
    assert "N=8 beats N=64 in final return" in text and "improvement: 100%" in text
    assert "Also moved: T and algo.lr." in text and "leaves out 1 run" in text
    assert "No clear difference between N=8, 64 in speed" in text


def test_a_cell_without_the_key_is_named_by_its_backend(tmp_path):
    write_sweep(tmp_path, {"backend.name": [], "backend.lag": []})
    write_cell(tmp_path / "a", HIGH)
    for lag, scores in ((1, [7] * 6), (2, LOW)):
        write_cell(tmp_path / str(lag), scores, backend__name="runners", backend__lag=lag)
    assert "backend=sync beats backend.lag=2 in final return" in said(tmp_path)


def test_four_seeds_are_too_few_however_far_apart(tmp_path):
    write_cell(tmp_path / "a", HIGH[:4], num_envs=8)
    write_cell(tmp_path / "b", LOW[:4], num_envs=64)
    assert said(tmp_path).startswith("Too few seeds to tell any cells apart.")


def test_copies_of_a_run_on_other_backends_are_no_further_evidence(tmp_path):
    def adjusted_p():
        answers = analyse(compare([tmp_path])).answers
        [answer] = [answer for answer in answers if answer.question.keys == ["num_envs"]]
        return answer.contrasts[0].p / len(answers)

    found = []
    for backend in ("sync", "async", "runners"):
        write_cell(tmp_path / f"{backend}8", [3, 5, 6, 8, 10], num_envs=8, backend__name=backend)
        write_cell(tmp_path / f"{backend}4", [1, 2, 4, 7, 9], num_envs=4, backend__name=backend)
        found.append(min(adjusted_p(), 0.3))
    assert found == [0.3] * 3


def test_each_further_key_raises_the_bar(tmp_path):
    found = []
    for rate in (0.1, 0.2):
        write_cell(tmp_path / f"a{rate}", HIGH[:5], num_envs=8, algo__lr=rate)
        write_cell(tmp_path / f"b{rate}", LOW[:5], num_envs=64, algo__lr=rate)
        found.append(analyse(compare([tmp_path])).answers[0].contrasts[0].p)
    assert found[1] == 2 * found[0]


def test_times_on_shared_cores_are_never_ranked(tmp_path):
    for shared in (False, True):
        for seed in range(6):
            folder, summary = tmp_path / str(shared), {"shared_cores": shared}
            write_run(folder / f"a{seed}", seed=seed, seconds=1 + seed / 10)
            write_run(folder / f"b{seed}", seed=seed, seconds=9, num_envs=8, summary=summary)
    assert "N=4 beats N=8 in seconds to target and speed" in said(tmp_path / "False")
    assert not {"seconds", "speed", "beats"} & set(said(tmp_path / "True").replace(".", "").split())


def test_other_budgets_are_not_ranked_by_samples_to_target(tmp_path):
    write_cell(tmp_path / "a", [100] * 6)
    write_cell(tmp_path / "b", [100] * 6, total_steps=8192, seconds=2)
    assert said(tmp_path) == (
        "No clear difference between total_steps=4096, 8192 in final return or speed."
    )


def test_a_stratum_that_goes_the_other_way_is_named(tmp_path):
    write_sweep(tmp_path, {"num_envs": [], "algo.lr": []})
    for rate in range(4):
        first, second = (HIGH, LOW) if rate else (LOW, LOW)
        write_cell(tmp_path / f"a{rate}", first, num_envs=8, algo__lr=rate)
        write_cell(tmp_path / f"b{rate}", second, num_envs=64, algo__lr=rate)
    assert "Not ahead in final return at algo.lr=0 (50%)" in said(tmp_path)


def test_effects_that_cancel_between_strata_are_both_stated(tmp_path):
    write_sweep(tmp_path, {"num_envs": [], "algo.lr": []})
    high, low = range(20, 30), range(10)
    for rate, first, second in ((1, high, low), (2, low, high)):
        write_cell(tmp_path / f"a{rate}", first, num_envs=8, algo__lr=rate)
        write_cell(tmp_path / f"b{rate}", second, num_envs=64, algo__lr=rate)
    text = said(tmp_path)
    assert re.search(r"In places, N=8 beats N=64: in final return[^[]* at \[algo.lr=1]\.", text)
    assert re.search(r"In places, N=64 beats N=8: in final return[^[]* at \[algo.lr=2]\.", text)
    assert not re.search("No clear difference .* final return", text)


def test_envs_are_pooled_on_their_own_scales(tmp_path):
    for env, scale in (("Small-v0", 1), ("Large-v0", 1000)):
        for envs, scores in ((8, HIGH), (64, LOW)):
            scaled = [scale * score for score in scores]
            write_cell(tmp_path / f"{env}{envs}", scaled, env__id=env, num_envs=envs)
    write_cell(tmp_path / "alone", [5], env__id="Small-v0", num_envs=16)
    few, alone, many = analyse(compare([tmp_path])).pooled
    assert few.estimates[FINAL].iqm == pytest.approx((13.5 - 1) / 15)
    assert many.estimates[FINAL].high < few.estimates[FINAL].low
    assert (alone.label, alone.envs, alone.estimates) == ("N=16", 1, {})
    assert "over env.id=Large-v0, Small-v0: 100%" in said(tmp_path)
