"""Each example runs by the command at its top, and the user's own code is checked."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import pytest
from support import TASKS, TOYS, rows, shape, toy, train
from sweep.commands import rlexp as in_process

import rlexp
from rlexp.cli.main import _dispatch as command

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("example", "more", "at_least"),
    [
        ("my_env.py", [], -6),
        ("my_wrapper.py", ["total_steps=2048"], 15),
        ("my_network.py", ["total_steps=12288", "backend=runners", "num_workers=1"], 50),
        ("my_objective.py", ["total_steps=12288"], 50),
        ("conf/algo/quick_ppo.yaml", ["total_steps=102400"], -120),
    ],
)
def test_an_example_runs_by_its_own_command(example, more, at_least, monkeypatch):
    Path("examples").symlink_to(EXAMPLES)
    (line,) = re.findall(r"^(?:# )?rlexp (.*)", (EXAMPLES / example).read_text(), re.MULTILINE)
    monkeypatch.setattr("rlexp.analysis.report.report", lambda _: None)  # It takes seconds.
    result = in_process(*shlex.split(line), *more, "eval.points=1", "output_dir=out")
    assert result.status == 0, result.text
    assert rlexp.load_runs("out")["eval_return"].min() > at_least


def test_an_objective_that_spells_out_ppo_trains_as_ppo():
    Path("own.py").write_text(
        "def clipped(t):\n    gain = t.weight * t.advantage\n"
        "    return -(gain * t.ratio).minimum(gain * t.ratio.clamp(0.8, 1.2))\n"
    )
    common = "env=pendulum", "engine=torch", "algo.entropy_coef=0.1", *shape(2, 64, updates=2)
    own, built_in = (
        rows(train(*common, *x).dir)[-1] for x in (["algo.objective=own.py:clipped"], [])
    )
    for name in ("loss/policy", "policy/entropy", "optim/grad_norm", "eval/return"):
        assert own[name] == pytest.approx(built_in[name], rel=1e-3)


NETWORKS = """
import numpy as np
import torch
from torch import nn

class Nested(nn.Module):
    def __init__(self, obs, action):
        super().__init__()
        assert obs["view"].shape == (1, 9, 9) and action["gear"].n == 2
        self.layer, self.unused = nn.LazyLinear(4), nn.Dropout(0.0)
        self.spare = nn.Linear(1, 1)
        self.register_buffer("shift", torch.tensor(np.random.default_rng().random()).float())

    def forward(self, obs):
        out = self.layer(torch.cat([obs["view"].view(-1, 81), obs["speed"]], dim=1))
        return out[:, 1:], out[:, 0] + self.shift

class Backwards(Nested):
    def forward(self, obs):
        return super().forward(obs)[::-1]

class Dropping(Nested):
    def __init__(self, *spaces):
        super().__init__(*spaces)
        self.drop = nn.Dropout()
"""
NESTED = f"env.id='{TASKS}:Answer'", "env.kwargs.obs=image_and_more", "env.kwargs.action=nested"


def test_a_module_gets_observations_in_their_own_structure():
    Path("nets.py").write_text(NETWORKS)
    overrides = "network.module=nets.py:Nested", "algo.lr=0.03", "eval.deterministic=true"
    run = train(*NESTED, *overrides, "eval.episodes=16", *shape(8, 8, updates=10))
    assert run.summary["eval_return"] == 1
    obs = {"view": np.zeros((9, 9), np.uint8), "speed": [0]}
    assert len({rlexp.load_policy(run.dir).value(obs) for _ in range(2)}) == 1


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Backwards", r"of shape \(\d, 3\) or"),
        ("Dropping", "drop is a Dropout"),
        ("Nestd", "Nested"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(name, cause):
    Path("nets.py").write_text(NETWORKS)
    with pytest.raises(rlexp.Refusal, match=cause):
        train(*NESTED, f"network.module=nets.py:{name}", *shape(1, 2), "output_dir=run")
    assert not Path("run").exists()


def test_python_trains_on_workers_from_a_script_without_a_main_guard():
    overrides = *toy("Counter"), "backend=async", *shape(2, 3)
    Path("script.py").write_text(
        f"import rlexp\nprint(rlexp.train(*{overrides}).summary['status'])"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], text=True)
    assert printed.count("finished") == 1


def test_eval_finds_the_envs_assets_from_another_folder(monkeypatch, capsys):
    Path("length.txt").write_text("4")
    run = train(*toy("FromAsset"), *shape(1, 2))
    monkeypatch.chdir(run.dir)
    assert command(["eval", "."]) == 0
    assert "Mean return 4.0" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["film.mp4", "film.GIF"])
def test_eval_films_the_first_episode(name, capsys):
    run = train("env=cartpole", *shape(1, 2))
    assert command(["eval", str(run.dir), "--episodes", "3", "--video", name]) == 0
    steps = float(re.search(r"with return ([\d.]+)", capsys.readouterr().out)[1])
    frames = imageio.imread(name, index=None)
    assert frames.shape[1:3] == (400, 600) and np.ptp(frames[:, 200:], axis=0).any()
    assert len(frames) == steps + 1 or name.endswith("GIF")  # A GIF merges frames that repeat.


def test_eval_refuses_to_film_an_env_that_cannot_draw():
    run = train(*toy("Counter"), *shape(1, 2))
    with pytest.raises(rlexp.Refusal, match="render_mode"):
        command(["eval", str(run.dir), "--video", "film.mp4"])
    assert not list(Path().glob("*.mp4"))


@pytest.mark.parametrize(
    ("env", "finding"),
    [
        ("Walk", "restored exactly"),
        ("Locked", "episodes will start again"),
        ("Masked", "with masks"),
    ],
)
def test_check_reports_on_the_env_and_writes_nothing(env, finding, capsys):
    assert command(["check", f"env.id='{TOYS}:{env}'"]) == 0
    assert finding in capsys.readouterr().out
    assert not list(Path().iterdir())


def test_check_finds_an_env_that_ignores_its_seed_or_fails(capsys):
    Path("own.py").write_text(
        "import os\nfrom toy_envs import Counter\n"
        "class Own(Counter):\n    def observe(self): return [os.urandom(1)[0]]\n"
    )
    command(["check", "env.id=own.py:Own"])
    assert "will not repeat" in capsys.readouterr().out
    with pytest.raises(rlexp.RunFailure, match="step 7: the reward is nan"):
        command(["check", *toy("Faulty", fault="nan_reward")])


def test_advice_is_a_command_that_runs(capsys, monkeypatch):
    monkeypatch.setattr("rlexp.trials.advice._TRIAL_SECONDS", 0.05)
    assert (
        command(["advise", "env=cartpole", "env.latency_ms=2", *shape(2, 4), "backend=async"]) == 0
    )
    printed = capsys.readouterr().out
    tried = re.findall(r"^(sync|async|runners) +(\d)", printed, re.MULTILINE)
    assert tried == [("sync", "0"), ("async", "2"), ("runners", "1"), ("runners", "2")]
    advised = shlex.split(re.search(r"^  rlexp train (.*)", printed, re.MULTILINE)[1])
    assert train(*advised).summary["env_steps"] == 8
