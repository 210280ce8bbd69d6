import json

import pandas as pd
import pytest
from analysis.synthetic_runs import write_cell, write_run

from rlexp.analysis.comparison import compare
from rlexp.analysis.report import report
from rlexp.analysis.results import analyse
from rlexp.analysis.terminal import print_results
from rlexp.analysis.views.catalogue import build_catalogue
from rlexp.analysis.views.page import page_data
from rlexp.cli.report import main


def test_numbers_stay_whole_in_80_columns(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    write_cell(tmp_path / "a", [-12345] * 10, algo__name="a2c", network__hidden=[256, 256])
    write_cell(tmp_path / "b", [-20001, -20003], network__hidden=[256, 256])
    write_cell(tmp_path / "c", [-7], num_envs=16)
    write_cell(tmp_path / "d", [-7], num_envs=16, network__hidden=[8])
    print_results(analyse(compare([tmp_path])))
    table = capsys.readouterr().out.partition("•")[0]
    assert max(map(len, table.splitlines())) <= 80
    assert all(text in table for text in ("-12345 [-12345, -12345]", "-20002 (-20003 -20001)"))


def test_terminal_files_and_figure_give_the_same_numbers(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for envs, start in ((1, 100), (64, 300)):
        for seed in range(5):
            returns = [start + 10 * seed, 500]
            write_run(tmp_path / f"s/{envs}-{seed}", seed=seed, num_envs=envs, returns=returns)
    assert main(["~/s", "--target", "300"]) == 0
    printed, folder = capsys.readouterr().out, tmp_path / "s" / "report"
    cells = pd.read_csv(folder / "cells.csv")
    assert cells.run_mean_iqm.tolist() == [310, 410] and cells.iqm_low.isna().all()
    assert cells.samples_to_target_iqm.tolist() == [4096, 2048]
    interval = f"[{cells.run_mean_low[0]:.0f}, {cells.run_mean_high[0]:.0f}]"
    for shown in (printed, (folder / "comparison.svg").read_text()):
        assert all(text in shown for text in (interval, "all tied", "2.05k"))
    assert pd.read_csv(folder / "runs.csv").run_mean[:2].tolist() == [300, 305]
    contrasts = pd.read_csv(folder / "contrasts.csv", index_col="measure")
    assert contrasts.clear.run_mean and not contrasts.clear.eval_return
    assert (folder / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_users_text_stays_text(tmp_path, capsys):
    text = "=1+1 </script><b>'\"[/bold]\x1b"
    write_run(tmp_path / "a", env__kwargs__name=text)
    write_run(tmp_path / "b", summary={"status": "failed", "error": text})
    folder = report([tmp_path])
    printed = capsys.readouterr().out
    assert "[/bold]" in printed and "\x1b" not in printed
    assert "</script><b>" not in (folder / "index.html").read_text()
    assert "&lt;b&gt;" in (folder / "comparison.svg").read_text()
    assert pd.read_csv(folder / "runs.csv").error[1] == f"'{text}"


def test_several_envs_get_an_overview(tmp_path):
    write_cell(tmp_path / "a", [111] * 2)
    assert not (report([tmp_path]) / "overview.svg").exists()
    write_cell(tmp_path / "b", [-777] * 2, env__name="acrobot", env__id="Acrobot-v1")
    drawn = (report([tmp_path]) / "overview.svg").read_text()
    assert all(text in drawn for text in ("CartPole-v1", "111", "Acrobot-v1", "777"))


def test_paired_keys_share_one_grid(tmp_path):
    for envs in (4, 8):
        for algo, rate in (("a2c", 1), ("ppo", 2), ("ppo", 3)):
            settings = {"num_envs": envs, "algo__name": algo, "algo__lr": rate}
            write_cell(tmp_path / f"{envs}{rate}", [envs * rate], **settings)
    drawn = (report([tmp_path]) / "comparison.svg").read_text()
    assert all(f">{row}<" in drawn for row in ("a2c / 1", "ppo / 2", "ppo / 3"))


def test_a_report_with_no_results_leaves_nothing_stale(tmp_path):
    run = write_run(tmp_path / "run")
    (run / "config.yaml").write_text("")
    (run / "report").mkdir()
    for name in ("comparison.png", "contrasts.csv"):
        (run / "report" / name).touch()
    assert {p.name for p in report([run]).iterdir()} == {"index.html", "runs.csv", "cells.csv"}


@pytest.mark.parametrize(
    "line",
    [
        b'{"env_steps": 4096, "train_seconds": 1.0, "loss/value": NaN}',
        b'{"env_steps": 4096, "train_seconds": 1.0, "loss/value": [1, 2], "x": "y"}',
        b'{"env_steps": 4096, "train_seconds": 1.0, "eval/return": 1%s}' % (b"0" * 400),
        b"[1]\n{}\n\xff\x00",
        b'{"env_steps": 4096, "train_',
    ],
)
def test_a_damaged_line_gives_a_note_and_the_rest_of_the_page(tmp_path, line):
    write_cell(tmp_path, [1, 2, 3])
    with (tmp_path / "seed0" / "metrics.jsonl").open("ab") as metrics:
        metrics.write(line)
    results = analyse(compare([tmp_path]))
    data = json.loads(page_data(results, *build_catalogue(results)))
    assert any(note.startswith("Read in part") and "seed0" in note for note in data["notes"])
    assert data["tables"]["tiles"][0]["rows"][0]["value"] == "2.00"


def test_cells_on_shared_cores_are_never_the_best_trade_off_or_shaded_by_time(tmp_path):
    write_run(tmp_path / "a", num_envs=1, returns=[90, 90], seconds=8)
    write_run(tmp_path / "b", num_envs=2, returns=[0, 90], seconds=2)
    write_run(tmp_path / "c", num_envs=4, returns=[0, 90], seconds=3)
    write_run(tmp_path / "d", num_envs=8, returns=[90, 90], summary={"shared_cores": True})
    tables = build_catalogue(analyse(compare([tmp_path])))[0].tables
    assert [row["isBest"] for row in tables["tradeoff"][0].rows] == [True, True, False, False]
    assert [row["shade"] for row in tables["tiles"][3].rows] == [0, 1, 0.5, -1]


def test_runners_work_in_the_background_is_not_added_to_the_trainers_time(tmp_path):
    for backend in ("runners", "sync"):
        metrics = write_run(tmp_path / backend, backend__name=backend) / "metrics.jsonl"
        metrics.write_text(metrics.read_text().replace("}", ', "time/env": 0.25}'))
    [table] = build_catalogue(analyse(compare([tmp_path])))[0].tables["time"]
    shares = {(row["cell"], row["part"]): row["text"].split()[-1] for row in table.rows}
    assert (shares[0, "other"], shares[1, "other"], shares[1, "env"]) == ("50%", "25%", "25%")


def test_a_page_of_many_cells_keeps_to_its_size_and_says_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr("rlexp.analysis.views.curve_rows._MOST_NUMBERS", 100)
    write_cell(tmp_path, [1, 2, 3])
    results = analyse(compare([tmp_path]))
    data = json.loads(page_data(results, *build_catalogue(results)))
    assert data["options"]["metric"] == [["eval/return", "Evaluation return"]]
    assert "no curves of episode/return, time/learn" in data["notes"][-1]
