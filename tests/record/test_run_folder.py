import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from numba.core import event
from support import RLEXP, rows, shape, summary, toy, train

from rlexp.errors import Refusal
from rlexp.training import run as run_module


def test_the_folder_holds_the_whole_record():
    run = train(
        "algo=a2c", "num_envs=4", "samples_per_update=8", "total_steps=20005", "eval.points=7"
    )
    config, metrics = yaml.safe_load((run.dir / "config.yaml").read_text()), rows(run.dir)
    assert (config["num_envs"], config["steps_per_update"], config["engine"]) == (4, 2, "fused")
    assert 500 <= len(metrics) <= 507
    assert all(row["env_steps"] == 8 * row["update"] for row in metrics)
    evaluations = [row for row in metrics if "eval/return" in row]
    assert len(evaluations) == 7 and evaluations[-1] is metrics[-1]
    assert run.summary == summary(run.dir)
    assert run.summary.items() >= {"format": 1, "env_steps": 20000, "updates": 2500}.items()
    assert run.summary["eval_return"] == metrics[-1]["eval/return"]
    assert run.summary["steps_per_second"] == 20000 / run.summary["train_seconds"]
    assert run.summary["provenance"]["versions"]["numba"]


def test_the_training_clock_stands_still_during_evaluation(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("rlexp.training.stopwatch.perf_counter", lambda: now[0])
    Path("ticking.py").write_text(
        "from toy_envs import Counter\nfrom rlexp.training import stopwatch\n"
        "class Ticking(Counter):\n    def pay(self, action):\n"
        "        stopwatch.perf_counter.__closure__[0].cell_contents[0] += 1\n        return 1\n"
    )
    run = train("env.id=ticking.py:Ticking", *shape(2, 5, updates=4), "eval.points=4")
    assert (run.summary["train_seconds"], run.summary["eval_seconds"]) == (40, 4 * 2 * 3)


@pytest.mark.parametrize(
    "setting", ["env=pendulum", "engine=torch", "env.compiled=false", "backend=runners"]
)
@pytest.mark.thorough("torch", "async")
def test_no_kernel_is_compiled_or_loaded_on_the_clock(setting):
    """In a new process, where nothing has been loaded yet."""
    script = f"from record.test_run_folder import count_loads; count_loads({setting!r})"
    path = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); "
    subprocess.run([sys.executable, "-c", path + script], check=True)


def count_loads(setting):
    loop = run_module.train

    def watched(*parts):
        with event.install_recorder("numba:compiler_lock") as recorder:
            loop(*parts)
        assert not recorder.buffer

    run_module.train = watched
    train(setting, "total_steps=1e4", "eval.points=0")


def test_a_fused_run_never_imports_torch_and_needs_no_main_guard():
    Path("script.py").write_text(
        "import sys, rlexp\nrlexp.train('total_steps=2048', 'backend=runners')\n"
        "assert 'torch' not in sys.modules and 'wandb' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "script.py"], check=True)
    assert len(list(Path("outputs").iterdir())) == 1


def test_a_folder_with_results_is_refused_and_unchanged():
    folder = train(*toy("Counter"), *shape(1, 4), "output_dir=run").dir
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pytest.raises(Refusal, match="output_dir=run already holds results"):
        train("seed=1", "output_dir=run")
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_four_identical_commands_at_once_get_four_folders():
    commands = [subprocess.Popen([*RLEXP, "train", "total_steps=2048"]) for _ in range(4)]
    assert [command.wait() for command in commands] == [0] * 4
    assert [summary(path)["status"] for path in Path("outputs").iterdir()] == ["finished"] * 4
