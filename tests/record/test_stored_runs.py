"""What an earlier release stored must open in every later one. Never make these files again."""

import json
import shutil
from pathlib import Path

import pytest
from support import rows, summary

import rlexp
from rlexp.cli.main import _dispatch as command

OBS = [0.01, -0.2, 0.03, 0.4]


@pytest.fixture
def sweep():
    """Seed 0 finished its 8 updates, and seed 1 was stopped after 3."""
    return shutil.copytree(Path(__file__).with_name("format_1"), Path("sweep"))


def test_format_1_is_read_and_evaluated(sweep, capsys):
    assert rlexp.load_runs(sweep)["status"].tolist() == ["finished", "interrupted"]
    assert rlexp.load_policy(sweep / "seed0").value(OBS) == pytest.approx(6.4691, rel=1e-4)
    assert command(["status", str(sweep)]) == command(["eval", str(sweep / "seed0")]) == 0
    assert "Mean return" in capsys.readouterr().out


@pytest.mark.parametrize("run", ["seed0", "seed1"])
def test_format_1_is_resumed(sweep, run):
    before = rows(sweep / run)
    rlexp.resume(sweep / run, "total_steps=320")
    assert rows(sweep / run)[: len(before)] == before
    assert [row["update"] for row in rows(sweep / run)] == list(range(1, 11))
    assert summary(sweep / run)["episodes_restarted"] is None


@pytest.mark.parametrize("opening", [rlexp.load_runs, rlexp.load_policy, rlexp.resume])
def test_a_newer_format_is_refused_by_name(sweep, opening):
    (sweep / "seed1/summary.json").write_text(json.dumps(summary(sweep / "seed1") | {"format": 2}))
    with pytest.raises(rlexp.Refusal, match="has format 2"):
        opening(sweep / "seed1")
