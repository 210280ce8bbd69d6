from pathlib import Path

import pytest
from support import BACKENDS, TOYS, cli, rows, shape, summary, toy, train


def test_an_env_registered_by_the_users_module_is_found_in_workers():
    Path("length.txt").write_text("4")
    Path("toys.py").write_text(TOYS.read_text() + "\ngym.register('Own-v0', FromAsset)\n")
    for name, source in (("module", "toys"), ("file", "toys.py")):
        overrides = [f"env.id={source}:Own-v0", "backend=async", *shape(2, 8), f"output_dir={name}"]
        assert cli("train", *overrides).returncode == 0
        assert rows(name)[-1]["episode/return"] == summary(name)["eval_return"] == 4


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
def test_an_env_that_uses_torch_or_blas_gets_one_thread(backend, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    workers = [] if backend == "sync" else ["num_workers=2"]
    overrides = *toy("ThreadReporter", n=1), f"backend={backend}", *workers, *shape(4, 1)
    assert cli("train", *overrides, "eval.points=0", "output_dir=run").returncode == 0
    assert rows("run")[0]["episode/return"] == 1
