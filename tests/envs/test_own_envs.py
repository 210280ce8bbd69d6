from pathlib import Path

import pytest
from support import BACKENDS, TOYS, cli, rows, shape, summary, toy, train

import rlexp
from rlexp.envs.imports import with_local_imports
from rlexp.record.reading import read_config


def test_an_env_registered_by_the_users_module_is_found_in_workers():
    Path("length.txt").write_text("4")
    Path("toys.py").write_text(TOYS.read_text() + "\ngym.register('Own-v0', FromAsset)\n")
    for name, source in (("module", "toys"), ("file", "toys.py")):
        overrides = [f"env.id={source}:Own-v0", "backend=async", *shape(2, 8), f"output_dir={name}"]
        assert cli("train", *overrides).returncode == 0
        assert rows(name)[-1]["episode/return"] == summary(name)["eval_return"] == 4


def test_a_file_that_the_users_module_leaves_open_is_flushed():
    source = "\nlog = open('log.txt', 'a')\nlog.itself = log\nlog.write('kept')\n"
    Path("own.py").write_text(TOYS.read_text() + source + "open('loads.txt', 'a').write('kept')\n")
    assert cli("train", "env.id=own.py:Counter", *shape(1, 8)).returncode == 0
    assert Path("log.txt").read_text() == Path("loads.txt").read_text() != ""


def test_wrappers_and_a_time_limit_apply():
    extras = f"env.wrappers=['{TOYS}:Doubling']", "env.max_episode_steps=4"
    assert train(*toy("Counter", n=9), *extras, *shape(1, 8)).summary["eval_return"] == 8


def test_an_edited_env_file_is_read_again():
    returns = []
    for pay in (1, 2):
        Path("own.py").write_text(TOYS.read_text() + f"\nCounter.pay = lambda *_: {pay}\n")
        returns.append(train("env.id=own.py:Counter", *shape(1, 8)).summary["eval_return"])
    assert returns == [3, 6]


def test_discrete_observations_are_learned_from():
    run = train("env.id=FrozenLake-v1", "env.kwargs.is_slippery=false", "total_steps=6e4")
    assert run.summary["eval_return"] == 1


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.thorough("runners")
def test_an_env_that_uses_torch_or_blas_gets_one_thread(backend, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    workers = [] if backend == "sync" else ["num_workers=2"]
    overrides = *toy("ThreadReporter", n=1), f"backend={backend}", *workers, *shape(4, 1)
    assert cli("train", *overrides, "eval.points=0", "output_dir=run").returncode == 0
    assert rows("run")[0]["episode/return"] == 1


def test_each_env_file_gets_its_own_neighbours_and_no_state_from_earlier_runs():
    source = "import params\nfrom toy_envs import Counter\nclass Own(Counter):\n"
    source += "    def pay(self, action):\n        params.steps += 1\n        return params.pay\n"
    runs = []
    for pay in (1, 2):
        Path(f"v{pay}").mkdir()
        Path(f"v{pay}/env.py").write_text(source)
        Path(f"v{pay}/params.py").write_text(f"steps, pay = 0, {pay}")
        runs.append(train(f"env.id=v{pay}/env.py:Own", *shape(1, 8)))
    assert [run.summary["eval_return"] for run in runs] == [3, 6]
    assert len({read_config(run.dir)["env"]["source_hash"] for run in runs}) == 2


def test_a_time_limit_replaces_the_one_that_a_factory_put_on():
    assert (
        train(*toy("limited"), "env.max_episode_steps=8", *shape(1, 8)).summary["eval_return"] == 8
    )


def test_a_box_far_from_zero_is_learned():
    run = train(*toy("FarBounds", n=1), "algo=a2c", "algo.lr=3e-3", "total_steps=3e4")
    assert rlexp.load_policy(run.dir).act([0.0], deterministic=True) == pytest.approx([17], abs=0.3)


def test_a_factory_that_normalises_is_refused():
    Path("own.py").write_text(
        "from toy_envs import *\ndef own(): return gym.wrappers.NormalizeReward(Counter())"
    )
    with pytest.raises(rlexp.Refusal, match="NormalizeReward would falsify evaluation"):
        train("env.id=own.py:own")


def test_the_files_that_a_file_imports_are_found_from_its_text(tmp_path):
    texts = {
        "env.py": "import os, a\ndef late():\n    from pack.inner import name",
        "a.py": "import env",
        "pack/inner.py": "from . import beside\nfrom ..b import c",
        "pack/beside.py": "",
        "b.py": "",
        "unrelated.py": "",
    }
    Path("pack").mkdir()
    for name, text in texts.items():
        Path(name).write_text(text)
    found = with_local_imports(tmp_path / "env.py", tmp_path)
    assert found == {tmp_path / name for name in texts if name != "unrelated.py"}
