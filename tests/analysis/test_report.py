import pandas as pd
from analysis.synthetic_runs import write_cell, write_run

from rlexp.analysis.report import report
from rlexp.analysis.runs import load_runs
from rlexp.cli.report import main


def test_report_prints_whole_numbers_in_80_columns_and_writes_its_files(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "80")
    write_cell(tmp_path / "a", [-12345] * 10, algo__name="a2c", network__hidden=[256, 256, 256])
    write_cell(tmp_path / "b", [-20001, -20003], network__hidden=[256, 256, 256])
    write_cell(tmp_path / "c", [-7], num_envs=16)
    write_cell(tmp_path / "d", [-7], num_envs=16, network__hidden=[8])
    assert main([str(tmp_path)]) == 0
    table = capsys.readouterr().out.partition("Held fixed")[0]
    assert max(map(len, table.splitlines())) <= 80
    assert all(number in table for number in ("-12345 to -12345", "-20002", "-20001", "4,096"))
    folder = tmp_path / "report"
    assert pd.read_csv(folder / "cells.csv").iqm.tolist() == [-12345, -20002, -7, -7]
    assert (folder / "comparison.png").read_bytes().startswith(b"\x89PNG")
    assert "Training time (s)" in (folder / "comparison.svg").read_text()


def test_tied_seeds_are_not_shown_as_certain(tmp_path, capsys):
    write_cell(tmp_path, [500] * 5)
    write_run(tmp_path / "other", num_envs=16, summary={"status": "failed"})
    folder = report([tmp_path])
    printed = capsys.readouterr().out
    assert "all tied" in printed and "All tied: there is no interval" in printed
    assert pd.read_csv(folder / "cells.csv").iqm_low.isna().all()
    figure = (folder / "comparison.svg").read_text()
    assert "No shading where all seeds tie" in figure and "mean over 5 seeds" in figure


def test_learning_speed_shows_when_every_cell_ends_at_the_cap(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for envs, start in ((1, 100), (64, 300)):
        for seed in range(5):
            returns = [start + 10 * seed, 500]
            write_run(tmp_path / f"s/{envs}-{seed}", seed=seed, num_envs=envs, returns=returns)
    assert main(["~/s"]) == 0
    tables = capsys.readouterr().out.partition("Held fixed")[0]
    assert max(map(len, tables.splitlines())) <= 80
    assert all(text in tables for text in ("all tied", "310.0", "410.0"))
    folder = tmp_path / "s" / "report"
    cells = pd.read_csv(folder / "cells.csv")
    assert cells.run_mean_iqm.tolist() == [310, 410]
    assert 310 < cells.run_mean_high[0] < cells.run_mean_low[1] < 410
    assert f"{cells.run_mean_low[0]:.1f} to {cells.run_mean_high[0]:.1f}" in tables
    assert pd.read_csv(folder / "runs.csv").run_mean[:2].tolist() == [300, 305]
    assert ">410.0</td>" in (folder / "index.html").read_text()
    assert "Whole-run mean return" in (folder / "comparison.svg").read_text()
    assert len(load_runs("~/s")) == 10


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


def test_a_report_with_no_results_leaves_no_stale_figure(tmp_path):
    run = write_run(tmp_path / "run")
    (run / "config.yaml").write_text("")
    (run / "report").mkdir()
    (run / "report" / "comparison.png").touch()
    assert {path.name for path in report([run]).iterdir()} == {
        "index.html",
        "runs.csv",
        "cells.csv",
    }
