import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import (
    RLEXP,
    alive,
    configure,
    eventually,
    has_rows,
    learned,
    rows,
    shape,
    started,
    summary,
    toy,
    train,
)

from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.errors import RunFailure
from rlexp.seeds import derive
from rlexp.training.learner import Learner
from rlexp.training.teams.peers import open_team

both = pytest.mark.parametrize("algo", ["algo=dppo", "algo=a3c"])
DPPO = "algo=dppo", "env=pendulum", *shape(4, 100, updates=3), "eval.points=1", "eval.episodes=2"


def seed_of(copy):
    return derive(derive(0, "train"), "reset", copy) % 2**32


@pytest.mark.parametrize(
    ("workers", "variant"),
    [
        (2, "engine=fused"),
        (2, "algo.objective=kl_penalty"),
        (4, "network.hidden=[400,400]"),  # More weights than are added up at once.
    ],
)
@pytest.mark.thorough("kl_penalty")
def test_dppo_equals_one_process_on_the_same_minibatches(workers, variant):
    common = *DPPO, "algo.num_minibatches=1", variant
    runs = train(*common, f"num_workers={workers}"), train(*common, "algo=ppo")
    two, one = (learned(run.dir) for run in runs)
    for name in one.keys() - {"learner/gradient_noise", "learner/tally"}:
        np.testing.assert_allclose(two[name], one[name], rtol=1e-3, atol=2e-5, err_msg=name)
    for name in ("episode/count", "episode/return", "loss/value", "policy/entropy"):
        assert rows(runs[0].dir)[1][name] == pytest.approx(rows(runs[1].dir)[1][name], rel=1e-4)


@pytest.mark.thorough
def test_dppo_joins_torchrun_and_srun_with_the_same_result():
    alone = train(*DPPO).summary["weights_sha256"]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    local = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", "-m", "rlexp"]
    subprocess.run([*torchrun, "train", *DPPO, "output_dir=torchrun"], env=local, check=True)

    step = local | {
        "SLURM_STEP_NUM_TASKS": "2",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
    }
    command = [*RLEXP, "train", *DPPO, "output_dir=srun"]
    tasks = [subprocess.Popen(command, env=step | {"SLURM_PROCID": rank}) for rank in "01"]
    assert [task.wait(120) for task in tasks] == [0, 0]
    assert summary("torchrun")["weights_sha256"] == summary("srun")["weights_sha256"] == alone


@both
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.thorough("9-algo")
def test_a_team_opens_no_socket_and_ends_with_rank_0(algo, number):
    overrides = *toy("Counter", sleep=0.001), algo, *shape(2, 2, updates=4000)
    with started("train", *overrides, "output_dir=run") as trainer:
        eventually(lambda: has_rows("run"))
        team = [trainer, *trainer.children(recursive=True)]
        addresses = [each.laddr.ip for member in team for each in member.net_connections()]
        trainer.send_signal(number)
        trainer.wait(30)
        eventually(lambda: not alive(team), seconds=10)
    assert (len(team), addresses) == (2, [])
    assert summary("run")["status"] == ("interrupted" if number == signal.SIGTERM else "running")


@both
@pytest.mark.parametrize(("fault", "cause"), [("raise", "copy 1, .* fell off"), ("exit", "code 7")])
@pytest.mark.thorough("code 7-algo=dppo")
def test_a_members_failure_ends_the_run_with_its_cause(algo, fault, cause):
    before = set(psutil.Process().children())
    with pytest.raises(RunFailure, match=cause):
        train(*toy("Faulty", fault=fault, at=2, seed=seed_of(1)), algo, *shape(2, 2, updates=10**5))
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize(
    "setting", ["algo.act_with=snapshot", "algo.act_with=shared", "engine=torch"]
)
@pytest.mark.thorough("torch")
def test_every_a3c_workers_gradients_reach_the_shared_model(setting):
    """Each worker's env lights an input of its own, so only its gradients can move that weight."""
    Path("lit.py").write_text(
        "from toy_envs import *\nclass Lit(Counter):\n"
        "    observation_space = Box(0, 1, (4,))\n"
        "    def reset(self, *, seed=None):\n"
        f"        if seed: self.lit = np.array({[seed_of(copy) for copy in range(4)]}) == seed\n"
        "        return super().reset()\n"
        "    def observe(self):\n        return self.lit\n"
    )
    overrides = *toy("", n=1, sleep=0.001), "env.id=lit.py:Lit", "algo=a3c", "network.hidden=[]"
    overrides += "num_workers=3", setting, *shape(3, 2, updates=40)
    trained, untrained = (train(*overrides, f"algo.lr={lr}") for lr in (0.01, 0))
    after, before = (learned(run.dir) for run in (trained, untrained))
    moved = after["weights/critic.0.weight"] != before["weights/critic.0.weight"]
    assert moved.tolist() == [[True, True, True, False]]
    assert (after["optimizer/mean_square/critic.0.weight"] > 0).tolist() == moved.tolist()

    metrics = rows(trained.dir)
    assert (trained.summary["gradient_steps"], metrics[-1]["env_steps"]) == (120, 240)
    assert sum(row["episode/count"] for row in metrics) == 240
    assert max(row["policy/lag_max"] for row in metrics) >= 1


def test_one_a3c_worker_is_a2c():
    common = "env=pendulum", *shape(4, 20, updates=20), "algo.lr=1e-3", "algo.gamma=0.9"
    runs = train("algo=a2c", *common), train("algo=a3c", "num_workers=1", *common)
    assert runs[0].summary["weights_sha256"] == runs[1].summary["weights_sha256"]
    assert {row["policy/lag_max"] for row in rows(runs[1].dir)} == {0}


@pytest.mark.parametrize(("act_with", "sees_change"), [("snapshot", False), ("shared", True)])
def test_only_shared_a3c_acts_on_the_live_weights(act_with, sees_change):
    config = configure("algo=a3c", "num_workers=1", f"algo.act_with={act_with}")
    supervisor = Supervisor(10)
    spaces = probe_spaces(EnvMaker(config.env), supervisor.activity)
    with open_team(config, spaces, supervisor, 0) as team:
        learner = Learner(config, spaces, team)
        learner.optimizer.weights[0] = 123  # As another worker's step would.
        assert (learner.policy.network.weights[0] == 123) == sees_change
