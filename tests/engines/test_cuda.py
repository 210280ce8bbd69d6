"""What only a real GPU can show."""

import numpy as np
import pytest
import torch
from support import BACKENDS, TASKS, parts, shape, summary, toy, train, untimed

import rlexp
from rlexp.training.tally import blank_tally

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

EXAMPLES = TASKS.parents[1] / "examples"
PIXELS = f"env.id='{TASKS}:Answer'", "env.kwargs.obs=image_and_more", "env.kwargs.action=nested"
SIDE = f"env.id='{TASKS}:Side'", "env.kwargs.size=36"
JUDGED = "eval.deterministic=true", "eval.episodes=64"
MODELS = {
    "mlp": ["env=pendulum", "engine=torch"],
    "masks": [*toy("Masked"), "engine=torch", "algo.entropy_coef=0.1"],
    "cnn": [*SIDE, "algo.old_policy=ewma"],
    "resnet": [*SIDE, "network=resnet"],
    "lstm": [*PIXELS, "network=lstm"],
    "gru": [*toy("Uneven"), "network=gru", "algo.sequence_length=3"],
    "acktr": [*SIDE, "algo=acktr"],
    "own module": ["env=cartpole", f"network.module='{EXAMPLES}/my_network.py:Normed'"],
    "own objective": [
        "env=cartpole",
        f"algo.objective='{EXAMPLES}/my_objective.py:quadratic_penalty'",
    ],
}


@pytest.mark.parametrize("model", MODELS)
def test_targets_and_gradients_are_the_cpus(model):
    found, rollout = [], None
    for device in ("cpu", "cuda"):
        with parts(*MODELS[model], f"device={device}", *shape(4, 16)) as run:
            rollout, learner = rollout or run.collect(), run.learner
            batch, network = learner.targets(rollout), learner.policy.network
            network.differentiate(batch, np.arange(64), learner._coefficients, blank_tally())
            found.append((batch.target.copy(), network.gradient.copy()))
    for on_cpu, on_gpu in zip(*found, strict=True):
        assert np.linalg.norm(on_gpu - on_cpu) < 0.03 * np.linalg.norm(on_cpu)  # TF32 rounds.


@pytest.mark.parametrize("model", MODELS)
def test_a_run_made_in_two_halves_equals_the_whole(model):
    settings = *MODELS[model], "device=cuda", "algo.lr_schedule=constant", "eval.points=0"
    whole = train(*settings, *shape(4, 16, updates=6))
    halves = train(*settings, *shape(4, 16, updates=3))
    rlexp.resume(halves.dir, f"total_steps={4 * 16 * 6}")
    assert summary(halves.dir)["weights_sha256"] == whole.summary["weights_sha256"]
    assert untimed(halves.dir)[-1]["loss/value"] == untimed(whole.dir)[-1]["loss/value"]


@pytest.mark.parametrize("scheme", [*(f"backend={name}" for name in BACKENDS), "algo=dppo"])
def test_a_pixel_task_is_solved(scheme):
    settings = *SIDE, scheme, "device=cuda", *["num_workers=2"] * (scheme != "backend=sync")
    run = train(*settings, *JUDGED, "algo.epochs=2", "algo.minibatch_size=32", *shape(8, 8, 32))
    assert run.summary["eval_return"] == 1
    image = np.zeros((36, 36, 3), np.uint8)
    image[9:18, 22:31] = 255
    assert rlexp.load_policy(run.dir).act(image, deterministic=True) == 1  # On the CPU.


def test_a_task_that_needs_memory_is_solved():
    settings = f"env.id='{TASKS}:Recall'", "network=lstm", "network.memory=32", "device=cuda"
    run = train(*settings, *JUDGED, "algo.lr=2e-3", "algo.epochs=4", *shape(16, 16, updates=30))
    assert run.summary["eval_return"] == 1


def test_auto_takes_the_gpu_for_images_and_learns_as_when_told_to():
    told, chose = (train(*SIDE, f"device={name}", *shape(4, 8, 2)) for name in ("cuda", "auto"))
    assert chose.summary["weights_sha256"] == told.summary["weights_sha256"]


@pytest.mark.parametrize("model", ["mlp", "masks", "cnn", "resnet", "acktr"])
def test_graphs_change_nothing(model, monkeypatch):
    settings = *MODELS[model], "device=cuda", "diagnostics.every=2", *shape(3, 15, updates=6)
    if model != "acktr":  # A changing coefficient, and minibatches of two sizes.
        settings = *settings, "algo.objective=kl_penalty", "algo.num_minibatches=2"
    replayed = train(*settings)
    monkeypatch.setattr("rlexp.engines.torch.network.Graphs", lambda: None)
    assert train(*settings).summary["weights_sha256"] == replayed.summary["weights_sha256"]
