import json
import math
import shutil

import pytest
from analysis.synthetic_runs import write_cell, write_run, write_sweep

from rlexp.analysis.comparison import compare
from rlexp.analysis.csv_files import cells_frame
from rlexp.analysis.notes import notes
from rlexp.analysis.runs import load_runs
from rlexp.errors import Refusal


def analyse(*dirs):
    comparison = compare(dirs)
    return cells_frame(comparison).to_dict("records"), "\n".join(notes(comparison))


def test_cells_are_named_by_the_axes_and_say_what_moved(tmp_path):
    write_sweep(tmp_path, {"num_envs": [16, 4], "seed": [0]}, [{"overrides": [], "reason": "odd"}])
    write_cell(tmp_path / "a", [1, 2, 3, 7, 100], num_envs=16)
    write_cell(tmp_path / "b", [5], num_envs=4)
    cells, text = analyse(tmp_path)
    assert [(c["num_envs"], c["seeds"], c["iqm"]) for c in cells] == [(4, 1, 5), (16, 5, 4)]
    assert "T (32 to 128)" in text
    assert "Skipped by the sweep: odd" in text


@pytest.mark.parametrize(
    ("change", "keys"),
    [
        ({"env__id": "Acrobot-v1"}, ["env.id"]),
        ({"env__kwargs__gravity": None}, ["env.kwargs.gravity"]),
        ({"network__hidden": [64]}, ["network.hidden"]),
        ({"algo__name": "a2c", "algo__lr": 0.1}, ["algo.name"]),
        ({"wandb__group": "x", "env__timeout_s": 1, "algo__clip": None}, []),
    ],
)
def test_only_settings_that_matter_split_cells(tmp_path, change, keys):
    write_run(tmp_path / "a")
    write_run(tmp_path / "b", seed=1, **change)
    comparison = compare([tmp_path])
    assert (comparison.keys, len(comparison.cells)) == (keys, 2 if keys else 1)


def test_copies_and_repeats_are_never_extra_seeds(tmp_path):
    write_run(tmp_path / "0", summary={"status": "failed"})
    write_cell(tmp_path / "a", [1, 2, 3])
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    write_run(tmp_path / "c", returns=[900.0])
    [cell], text = analyse(tmp_path, tmp_path / "a")
    assert (cell["seeds"], cell["iqm"], cell["repeats"]) == (3, 2, 5)
    assert "3 repeats" in text and "a different return" in text and "more than once" in text
    assert load_runs(tmp_path, tmp_path).counted.sum() == 3


def test_runs_without_a_final_score_are_counted_but_not_pooled(tmp_path):
    write_cell(tmp_path, [1, 3])
    write_run(tmp_path / "f", seed=2, summary={"status": "failed", "error": "env died\ntrace"})
    write_run(tmp_path / "i", seed=3, summary={"status": "interrupted"})
    write_run(tmp_path / "n", seed=4, returns=[float("nan")])
    (write_run(tmp_path / "s", seed=5) / "summary.json").write_text("{")
    (write_run(tmp_path / "y", seed=6) / "config.yaml").write_text("!!python/name:os.getcwd")
    [cell], text = analyse(tmp_path)
    assert (cell["seeds"], cell["iqm"]) == (2, 2)
    assert [cell[key] for key in ("failed", "unfinished", "unevaluated", "damaged")] == [1] * 4
    assert "failed: env died [" in text and "config.yaml cannot be parsed" in text
    assert len(load_runs(tmp_path)) == 7


def test_times_on_shared_cores_are_not_pooled_with_the_rest(tmp_path):
    write_run(tmp_path / "own", seconds=1)
    write_run(tmp_path / "shared", seed=1, seconds=8, summary={"shared_cores": True})
    [cell], text = analyse(tmp_path)
    assert (cell["seeds"], cell["steps_per_second_iqm"], cell["shared_cores"]) == (2, 4096, False)
    assert (cell["samples_to_target_seeds"], cell["seconds_to_target_seeds"]) == (2, 1)
    assert "leave out 1 run" in text
    assert analyse(tmp_path / "shared")[0][0]["shared_cores"]


def test_a_torn_line_and_a_null_leave_the_rest_of_the_curve(tmp_path):
    run = write_run(tmp_path / "run", returns=[1.0, None, 3.0])
    with (run / "metrics.jsonl").open("a") as metrics:
        metrics.write('{"env_steps": 40')
    assert compare([run]).histories[run].evaluations.values.tolist() == [1, 3]
    text = analyse(run)[1]
    assert "half-written" in text and "1 evaluation with null" in text


def test_a_nan_evaluation_that_the_writer_left_out_counts_as_lost(tmp_path):
    metrics = write_run(tmp_path / "run", returns=[7.0, 90.0, 90.0]) / "metrics.jsonl"
    metrics.write_text(metrics.read_text().replace('"eval/return": 7.0', '"eval/length": 1'))
    [cell], text = analyse(tmp_path)
    assert (cell["seeds"], cell["run_mean_seeds"], cell["samples_to_target_seeds"]) == (1, 0, 0)
    assert "1 evaluation with null or NaN" in text


def test_of_a_stretch_recorded_twice_the_later_record_stands(tmp_path):
    run = write_run(tmp_path / "run", returns=[1.0, 2.0, 3.0, 4.0])
    lines = (run / "metrics.jsonl").read_text().splitlines(keepends=True)
    lost = [line.replace('"eval/return": ', '"eval/return": 9') for line in lines[2:6]]
    (run / "metrics.jsonl").write_text("".join(lines[:2] + lost + lines[2:]))
    assert compare([run]).histories[run].evaluations.values.tolist() == [1, 2, 3, 4]


def test_costs_to_target_count_the_runs_that_never_reach_it(tmp_path):
    for seed, returns in enumerate([[90, 0, 0, 0], [0, 90, 0, 90], [0, 0, 90, 90], [0, 0, 0, 89]]):
        write_run(tmp_path / str(seed), seed=seed, returns=returns, seconds=8)
    runs = load_runs(tmp_path, target=90)
    assert runs.samples_to_target.tolist() == [1024, 2048, 3072, math.inf]
    assert runs.seconds_to_target.tolist() == [2, 4, 6, math.inf]
    comparison = compare([tmp_path], {"CartPole-v1": 90})
    [cell] = cells_frame(comparison).to_dict("records")
    assert (cell["samples_to_target_iqm"], cell["never_reached"]) == (2560, 1)
    assert "Target return: 90, which 1 of 4 runs never reached." in notes(comparison)
    assert load_runs(tmp_path).target.tolist() == [81] * 4


def test_a_noise_scale_too_large_to_log_still_counts(tmp_path):
    with (write_run(tmp_path / "run") / "metrics.jsonl").open("a") as metrics:
        for noise in (10, 20, None):
            row = {"env_steps": 4096, "train_seconds": 1.0, "batch/effective_samples": 5}
            print(json.dumps(row | ({"batch/noise_scale": noise} if noise else {})), file=metrics)
    assert load_runs(tmp_path).noise_scale.tolist() == [20]


def test_edited_networks_and_restarted_episodes_are_noted(tmp_path):
    write_run(tmp_path / "a", network__source_hash="a", summary={"episodes_restarted": "Box2D"})
    write_run(tmp_path / "b", network__source_hash="b")
    text = analyse(tmp_path)[1]
    assert "the network on CartPole-v1 changed between runs" in text and "1 run: Box2D" in text


def test_many_runs_are_read_in_their_order(tmp_path):
    for seed in range(200):
        write_run(tmp_path / f"{seed:03}", seed=seed, returns=[0.0, 2.0 * seed])
    assert load_runs(tmp_path).run_mean.tolist() == list(range(200))
    write_run(tmp_path / "newer", summary={"format": 2})
    with pytest.raises(Refusal, match="newer"):
        load_runs(tmp_path)


def test_an_empty_folder_beside_others_is_only_noted(tmp_path):
    (tmp_path / "vacant").mkdir()
    cells, text = analyse(write_run(tmp_path / "good"), tmp_path / "vacant")
    assert len(cells) == 1 and f"no runs in {tmp_path / 'vacant'}" in text


def test_missing_empty_and_newer_folders_are_refused_by_name(tmp_path):
    write_run(tmp_path / "newer", summary={"format": 2})
    (tmp_path / "vacant").mkdir()
    for name in ("absent", "vacant", "newer"):
        with pytest.raises(Refusal, match=f"/{name}"):
            compare([tmp_path / name])


def test_a_run_that_lost_an_evaluation_has_no_whole_run_mean(tmp_path):
    write_run(tmp_path / "a", returns=[0.0, 30.0, 90.0], eval__points=3)
    write_run(tmp_path / "b", seed=1, returns=[None, 90.0, 90.0], eval__points=3)
    short = write_run(tmp_path / "c", seed=2, returns=[0.0, 0.0, 90.0], eval__points=3)
    lines = (short / "metrics.jsonl").read_text().splitlines(keepends=True)
    (short / "metrics.jsonl").write_text("".join(lines[:-2]))
    [cell], text = analyse(tmp_path)
    assert (cell["seeds"], cell["run_mean_seeds"], cell["run_mean_iqm"]) == (3, 1, 40)
    assert "Not in the whole-run mean or the cost to target, 2 runs" in text
    assert load_runs(tmp_path).run_mean.isna().tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"total_steps": 8192}, "total_steps"),
        ({"eval__points": 5}, "eval.points"),
        ({"samples_per_update": 4096, "returns": [1.0]}, "the number of evaluations"),
        ({"num_envs": 16}, ""),
        ({"env__id": "Acrobot-v1", "total_steps": 8192}, ""),
    ],
)
def test_whole_run_means_on_different_schedules_are_flagged(tmp_path, change, difference):
    write_run(tmp_path / "a", eval__points=2)
    write_run(tmp_path / "b", **{"eval__points": 2} | change)
    said = analyse(tmp_path)[1].partition("not all comparable: the cells differ in ")[2]
    assert said.partition(". ")[0] == difference


def test_cut_episodes_of_counted_runs_are_noted(tmp_path):
    write_run(tmp_path / "absent")
    for seed, cuts in ((1, None), (2, 0)):
        write_run(tmp_path / str(seed), seed=seed, summary={"eval_cut_episodes": cuts})
    write_run(tmp_path / "f", seed=3, summary={"eval_cut_episodes": 9, "status": "failed"})
    assert "Cut at" not in analyse(tmp_path)[1]
    write_run(tmp_path / "cut", seed=4, summary={"eval_cut_episodes": 3})
    assert "3 episodes in the last evaluation of 1 run." in analyse(tmp_path)[1]


def test_runs_are_found_below_a_stray_config_and_inside_other_runs(tmp_path):
    write_run(tmp_path / "a")
    write_run(tmp_path / "a" / "nested", seed=1)
    for name in ("checkpoint", "wandb", "report", ".hidden"):
        write_run(tmp_path / "a" / name / "run", seed=2)
    (tmp_path / "remnant").mkdir()
    for folder in (tmp_path, tmp_path / "remnant"):
        (folder / "config.yaml").write_text("lr: 1")
    found = [(run.dir, run.status) for run in compare([tmp_path, tmp_path]).runs]
    expected = {"a": "finished", "a/nested": "finished", "remnant": "damaged"}
    assert found == [(tmp_path / name, status) for name, status in expected.items()]


def test_runs_of_an_edited_env_are_not_pooled(tmp_path):
    write_run(tmp_path / "a", env__source_hash="aaa")
    write_run(tmp_path / "other", env__id="Other-v0", env__source_hash="ccc")
    assert "The source of" not in analyse(tmp_path)[1]
    write_run(tmp_path / "wrapped", env__source_hash="ddd", env__wrappers=["w.py:W"])
    assert "CartPole-v1 may have changed" in analyse(tmp_path)[1]
    write_run(tmp_path / "b", seed=1, env__source_hash="bbb")
    cells, text = analyse(tmp_path)
    assert [cell["seeds"] for cell in cells] == [1] * 4
    assert "The source of CartPole-v1 changed between runs" in text


def test_many_keys_that_move_together_are_counted_and_left_to_the_csv(tmp_path):
    write_run(tmp_path / "a", **{f"algo__option{index}": index for index in range(30)})
    write_run(tmp_path / "b", algo__name="a2c", algo__lr=0.1, algo__gamma=0.9, num_envs=8)
    cells, text = analyse(tmp_path)
    [line] = [line for line in text.splitlines() if line.startswith("Also differs")]
    assert len(line) < 240
    assert all(part in line for part in ("algo.lr (0.001 to 0.1)", "N (4 to 8)", "28 more algo.*"))
    assert cells[1]["algo.option29"] == 29


def test_hogwild_workers_split_the_minibatch(tmp_path):
    write_run(tmp_path / "2", algo__topology="hogwild", num_workers=2)
    write_run(tmp_path / "4", algo__topology="hogwild", num_workers=4)
    text = analyse(tmp_path)[1]
    assert "algo.minibatch_size=128" not in text and "samples: here 32, 64." in text
    for workers in (2, 4):
        write_run(tmp_path / f"mean/{workers}", algo__topology="averaged", num_workers=workers)
    assert "algo.minibatch_size=128" in analyse(tmp_path / "mean")[1]
