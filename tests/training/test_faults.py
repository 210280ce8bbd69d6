import gc
import re
import resource
import signal
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import (
    BACKENDS,
    alive,
    cli,
    eventually,
    has_rows,
    rows,
    shape,
    started,
    summary,
    toy,
    train,
    untimed,
)

from rlexp.api import resume
from rlexp.errors import RunFailure
from rlexp.seeds import derive
from rlexp.training.checkpoint import load_checkpoint

every_backend = pytest.mark.parametrize("backend", BACKENDS)
SEED_OF_COPY_2 = derive(derive(0, "train"), "reset", 2) % 2**32


def failure(backend, fault, at=7, *extra):
    before = set(psutil.Process().children(recursive=True))
    overrides = *toy("Faulty", fault=fault, at=at, seed=SEED_OF_COPY_2), f"backend={backend}"
    with pytest.raises(RunFailure) as raised:
        train(*overrides, *shape(4, 2, updates=5), "env.timeout_s=1", "output_dir=run", *extra)
    assert (summary("run")["status"], summary("run")["error"]) == ("failed", str(raised.value))
    assert set(psutil.Process().children(recursive=True)) <= before
    return str(raised.value)


@every_backend
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("nan_reward", "the reward is nan"),
        ("nan_obs", "the observation is nan"),
        ("shape", "ValueError: the observation has shape (), not (1,)"),
        ("old_api", "ValueError: step must return five values"),
        ("sys_exit", "SystemExit: 3"),
    ],
)
@pytest.mark.thorough("nan-async", "values-async", "values-runners", "(1,)-runners", "3-runners")
def test_bad_data_is_reported_with_the_copy_the_step_and_the_field(backend, fault, cause):
    assert failure(backend, fault).startswith(f"env copy 2, at its step 7: {cause}")
    state = load_checkpoint(Path("run")).state
    assert all(np.isfinite(array).all() for array in state.values())


@every_backend
@pytest.mark.parametrize("at", ["constructor", 7, "close"])
@pytest.mark.parametrize(("fault", "cause"), [("raise", "fell off"), ("hang", "env.timeout_s=1")])
@pytest.mark.thorough("constructor-async", "constructor-runners", "close-runners", "7-runners")
def test_an_env_that_raises_or_hangs_is_reported_with_its_traceback(backend, at, fault, cause):
    message = failure(backend, fault, at)
    assert cause in message.splitlines()[0]
    assert "in misbehave" in message


@pytest.mark.parametrize("backend", ["async", "runners"])
@pytest.mark.parametrize(
    ("fault", "at", "cause"),
    [("exit", 7, "code 7"), ("exit", "close", "code 7"), ("hang_in_c", 7, "env.timeout_s")],
)
@pytest.mark.thorough("timeout_s-runners", "close-code 7-runners")
def test_a_worker_that_dies_or_is_stuck_beyond_reach_is_reported(backend, fault, at, cause):
    message = failure(backend, fault, at, "num_workers=2")
    assert "copies 2 to 3" in message and cause in message


@every_backend
def test_a_slow_env_is_not_taken_for_a_hung_one(backend):
    overrides = *toy("Counter", sleep=0.4), "env.timeout_s=1", "eval.points=0"
    assert train(*overrides, f"backend={backend}", *shape(1, 5)).summary["status"] == "finished"


def test_divergence_fails_the_run_and_saves_nothing_infinite():
    result = cli("train", "algo.lr=1e38", "env=pendulum", "output_dir=run")
    assert result.returncode == 1 and "diverged" in result.stderr
    assert not list(Path("run").glob("checkpoint/*"))


@every_backend
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.thorough("2-async", "2-runners", "15-sync", "9-sync", "15-async")
def test_a_signal_to_the_trainer_leaves_no_process(backend, number):
    overrides = *toy("Counter", sleep=0.001), f"backend={backend}", *shape(2, 2, updates=2000)
    with started("train", *overrides, "output_dir=run") as trainer:
        eventually(lambda: has_rows("run"))
        descendants = trainer.children(recursive=True)
        trainer.send_signal(number)
        status = trainer.wait(30)
        eventually(lambda: not alive(descendants), seconds=10)
        assert "Traceback" not in trainer.stderr.read()
    assert bool(descendants) == (backend != "sync")
    if number != signal.SIGKILL:
        assert (status, summary("run")["status"]) == (128 + number, "interrupted")
        assert (
            load_checkpoint(Path("run"))[0]["optimizer/steps"] == summary("run")["gradient_steps"]
        )


def test_killing_the_trainer_ends_a_worker_that_is_stuck_beyond_reach():
    overrides = *toy("Faulty", fault="hang_in_c", at=3), "backend=async", *shape(2, 2, updates=9)
    with started("train", *overrides, "eval.points=0", "output_dir=run") as trainer:
        eventually(lambda: has_rows("run"))
        descendants = trainer.children()
        trainer.kill()
        eventually(lambda: not alive(descendants), seconds=10)
    assert descendants


@pytest.mark.parametrize(("limit", "file"), [(20_000, "checkpoint"), (3_000, "metrics.jsonl")])
def test_a_full_disk_fails_the_run_with_its_cause_and_it_can_be_resumed(limit, file):
    """A limit on the size of files stands in for the disk."""
    overrides = *shape(1, 8, updates=12), "eval.points=1", "eval.episodes=2"
    whole = train(*overrides)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    result = cli(
        "train",
        *overrides,
        "output_dir=run",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1])),
    )
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert re.search(f"cannot write .*{file}.*: File too large", summary("run")["error"])
    assert rows("run") and not list(Path("run").glob("checkpoint/*"))
    assert resume("run").summary["weights_sha256"] == whole.summary["weights_sha256"]
    assert untimed("run") == untimed(whole.dir)


@pytest.mark.parametrize("scheme", [*(f"backend={name}" for name in BACKENDS), "algo=a3c"])
def test_a_run_leaves_no_open_file_thread_or_shared_memory(scheme):
    def held():
        gc.collect()
        own = psutil.Process()
        shared = Path("/proc/self/maps").read_text().count("memfd:rlexp")
        return np.array([own.num_fds(), threading.active_count(), shared, len(own.children())])

    train(scheme, *shape(2, 2))
    before = held()
    train(scheme, *shape(2, 2))
    assert (held() <= before).all()
