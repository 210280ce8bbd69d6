import numpy as np
import pytest
import torch
from support import BACKENDS, TASKS, configure, parts, shape, toy, train

import rlexp
from rlexp.config.resolve import with_values
from rlexp.engines.torch import network as torch_network
from rlexp.engines.torch.flat import FlatModule
from rlexp.training import run as run_module
from rlexp.training.tally import blank_tally

JUDGED = "eval.deterministic=true", "eval.episodes=64"


@pytest.mark.parametrize(("network", "solves"), [("lstm", True), ("gru", True), ("mlp", False)])
def test_a_task_that_needs_memory_takes_a_recurrent_network(network, solves):
    overrides = f"env.id='{TASKS}:Recall'", f"network={network}", "algo.lr=2e-3", "algo.epochs=4"
    run = train(*overrides, *JUDGED, *["network.memory=32"] * solves, *shape(16, 16, updates=30))
    assert run.summary["eval_return"] == (1 if solves else pytest.approx(0.5, abs=0.2))
    policy = rlexp.load_policy(run.dir)
    for cue in (0, 1, 0) if solves else ():
        policy.reset()
        episode = [[2 * cue - 1, 0], *[[0, 0]] * 4, [0, 1]]
        assert [policy.act(obs, deterministic=True) for obs in episode][-1] == cue


@pytest.mark.parametrize(("network", "size"), [("auto", 36), ("resnet", 12)])
def test_a_pixel_task_is_solved(network, size):
    overrides = f"env.id='{TASKS}:Side'", f"env.kwargs.size={size}", f"network={network}"
    run = train(*overrides, *JUDGED, "algo.epochs=2", "algo.minibatch_size=32", *shape(8, 8, 24))
    assert run.summary["eval_return"] == 1


@pytest.mark.parametrize(
    ("backend", "network"), [*zip(BACKENDS, ["lstm", "gru", "lstm"], strict=True), ("sync", "gru")]
)
@pytest.mark.thorough("async")
def test_memory_is_carried_across_rollouts_and_ends_with_episodes(backend, network):
    overrides = *toy("Uneven"), f"network={network}", f"backend={backend}", "algo.sequence_length=3"
    overrides += "algo.epochs=1", "algo.minibatch_size=5", "algo.lr=0", *shape(2, 4, updates=4)
    with parts(*overrides, *["num_workers=1"] * (backend != "sync")) as run:
        run.weights["actor.2.weight"][...] *= 300
        run.collector.publish(0)
        values = []
        for _ in range(4):
            run.learn(run.collect())
            values.append(run.learner.targets.value.copy())
            assert run.learner.take_metrics()["policy/approx_kl"] == pytest.approx(0, abs=1e-7)
    short, long = sorted(np.concatenate(values).T, key=lambda copy: abs(copy[3]))
    assert short[:15] == pytest.approx(np.tile(short[:3], 5), abs=1e-6)
    assert long[:15] == pytest.approx(np.tile(long[:5], 3), abs=1e-6)


def test_a_time_limit_bootstraps_with_the_episodes_memory():
    def values(n):
        with parts(*toy("Counter", n=n, ends="truncated"), "network=lstm", *shape(1, 4)) as run:
            batch = run.learner.targets(run.collect())
            return run.learner.targets.value.ravel(), batch.target

    assert values(3)[1][2] == pytest.approx(1 + 0.9 * values(9)[0][3], abs=1e-6)


@pytest.mark.parametrize("network", ["mlp", "lstm"])
def test_a_gradient_is_the_same_in_small_pieces(network):
    with parts(*toy("Uneven"), f"network={network}", "engine=torch", *shape(3, 20)) as run:
        batch, engine = run.learner.targets(run.collect()), run.learner.policy.network
        gradients = []
        for engine._rows_at_once in (1000, 7):
            rows = np.random.default_rng(0).permutation(60)
            engine.differentiate(batch, rows, run.learner._coefficients, blank_tally())
            gradients.append(engine.gradient.copy())
    np.testing.assert_allclose(*gradients, atol=1e-5)


PIXELS = f"env.id='{TASKS}:Answer'", "env.kwargs.obs=image_and_more", "env.kwargs.action=nested"


@pytest.mark.parametrize(
    "more", [["network=lstm", "algo.old_policy=ewma"], ["algo=acktr", "network=mlp"]]
)
def test_a_module_with_its_own_copy_of_the_weights_trains_the_same(more, monkeypatch):
    """As on a GPU, for which the CPU under another name stands in."""
    overrides = *PIXELS, *more, *shape(2, 4, updates=3)
    shared, train_there = train(*overrides), run_module._train
    monkeypatch.setattr(
        run_module,
        "_train",
        lambda config, job: train_there(with_values(config, {"device": "cpu:0"}), job),
    )
    assert train(*overrides).summary["weights_sha256"] == shared.summary["weights_sha256"]


@pytest.mark.parametrize("env", [PIXELS, toy("Masked")], ids=["pixels", "masks"])
def test_every_tensor_of_a_gradient_is_on_the_device(env, monkeypatch):
    """The meta device computes nothing, and refuses to mix with the CPU as a GPU does."""
    monkeypatch.setattr(FlatModule, "_download", lambda *_: None)
    with parts(*env, "network=gru", "algo.entropy_coef=0.1", *shape(2, 4)) as run:
        batch, normalizer = run.learner.targets(run.collect()), run.learner.policy.normalizer
    engine = torch_network.TorchNetwork(
        with_values(run.config, {"device": "meta"}), run.spaces, normalizer
    )
    rows = np.arange(0, 8, 2)
    fields = (engine.on_device(each[rows]) for each in (batch.inputs.obs, batch.action, *batch[3:]))
    recall = engine._recall(batch.inputs, rows)
    measured = engine._backpropagate_in_torch(run.learner._coefficients, 0.25, recall, *fields)
    assert measured.device.type == "meta"


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_refused():
    assert configure(*PIXELS).device == "cpu"
    with pytest.raises(rlexp.Refusal, match="finds no GPU"):
        train("device=cuda", *shape(1, 2))


def test_auto_takes_a_gpu_for_convolutions_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    settings = PIXELS, (*PIXELS, "network=mlp"), ["network=lstm"], (*PIXELS, "algo=a3c")
    assert [configure(*each).device for each in settings] == ["cuda", "cpu", "cpu", "cpu"]
