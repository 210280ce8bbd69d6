import pandas as pd
from analysis.synthetic_runs import write_cell, write_run

from rlexp.analysis.report import report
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
