"""Both engines against autograd on the losses as textbooks write them, in float64."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Tuple
from hypothesis import given
from hypothesis import strategies as st
from support import ENGINES
from torch.distributions import Categorical, Normal

from rlexp.arrays import zeros
from rlexp.config.schema import Algo, Config, Network
from rlexp.engines.network import POLICY, VALUE, build_network
from rlexp.engines.optimizer import Optimizer
from rlexp.engines.torch.tanh import LEAST_SIZE, tanh
from rlexp.envs.spaces import Spaces
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import MEASURES, Batch, Coefficients, Inputs

AS_ON_A_GPU = "torch, with the loss in torch too"

networks = st.builds(
    Network,
    hidden=st.lists(st.sampled_from([1, 7, 32, 64, 100]), max_size=3).map(tuple),
    activation=st.sampled_from(["tanh", "relu"]),
    shared=st.booleans(),
)


actions = st.one_of(
    st.integers(1, 6).map(Discrete),
    st.integers(1, 6).map(lambda size: Box(-1, 1, (size,))),
    st.just(MultiDiscrete([3, 1, 4])),
    st.just(MultiBinary(3)),
    st.just(Tuple([Box(-1, 1, (2,)), Discrete(3)])),
)


def spaces_of(obs_size, action, masked=False):
    env = SimpleNamespace(observation_space=Box(-9, 9, (obs_size,)), action_space=action)
    return Spaces.of(env, masked and not isinstance(action, Box))


def build(engine, config, spaces):
    config = Config(engine=engine.partition(",")[0], device="cpu", network=config)
    network = build_network(config, spaces, Normalizer.fresh(0))
    if engine == AS_ON_A_GPU:
        network._loss = None
    return network


def inputs_of(obs):
    return Inputs(obs, zeros(len(obs), 0), np.zeros(0, np.int64))


def randomized(engine, config, spaces, seed):
    network, generator = build(engine, config, spaces), np.random.default_rng(seed)
    for _, view in sorted(network.named(network.weights).items()):
        view[...] = generator.normal(size=view.shape) / np.sqrt(view.shape[-1] + 3)
    return network


def textbook_forward(weights, config, spaces, obs, mask):
    def tower(name):
        x = obs
        for index in range(len(config.hidden) + 1):
            x = getattr(torch, config.activation)(x) if index else x
            x = x @ weights[f"{name}.{index}.weight"].T + weights[f"{name}.{index}.bias"]
        return x

    out = tower("shared") if config.shared else torch.cat([tower("critic"), tower("actor")], 1)
    logits, means = out[:, 1:].split([spaces.logits, spaces.continuous], dim=1)
    if spaces.masked:
        logits = logits.masked_fill(mask == 0, -torch.inf)
    groups = logits.split(spaces.choices.tolist(), dim=1) if spaces.logits else []
    parts = [Categorical(logits=each) for each in groups]
    parts += [Normal(means[:, j], weights["log_std"][j].exp()) for j in range(spaces.continuous)]
    return parts, out[:, 0]


def textbook_policy_loss(algo, log_prob, old_log_prob, weight, advantage):
    ratio = (log_prob - old_log_prob).exp()
    if algo.objective == "policy_gradient":
        return -(weight * advantage * log_prob).mean()
    if algo.objective == "kl_penalty":
        return (weight * (algo.kl_coef * (ratio - 1 - ratio.log()) - ratio * advantage)).mean()
    clipped = ratio.clamp(1 - algo.clip, 1 + algo.clip)
    return -(weight * torch.minimum(ratio * advantage, clipped * advantage)).mean()


@pytest.mark.parametrize("engine", [*ENGINES, AS_ON_A_GPU])
@pytest.mark.parametrize("objective", ["clip", "kl_penalty", "policy_gradient"])
@given(networks, st.integers(1, 40), actions, st.booleans(), st.integers(1, 150))
def test_gradients_equal_autograds(engine, objective, config, obs_size, action, masked, count):
    own = {"clip": None, "kl_coef": 1.7} if objective == "kl_penalty" else {"kl_coef": None}
    algo = Algo(objective=objective, **own, entropy_coef=0.3, value_coef=0.7)
    spaces = spaces_of(obs_size, action, masked)
    network = randomized(engine, config, spaces, count)
    weights = {
        name: torch.tensor(view.copy(), dtype=torch.float64, requires_grad=True)
        for name, view in network.named(network.weights).items()
    }
    torch.manual_seed(count)
    obs = torch.randn(count, obs_size).double()
    mask = torch.randint(2, (count, spaces.logits * spaces.masked)).double()
    mask[:, spaces.choices.cumsum()[: mask.shape[1]] - 1] = 1
    parts, value = textbook_forward(weights, config, spaces, obs, mask)
    action = torch.stack([part.sample() for part in parts], dim=1)
    log_prob = sum(part.log_prob(column) for part, column in zip(parts, action.T, strict=True))
    entropy = sum(part.entropy() for part in parts).mean()
    noise, advantage, target = torch.randn(3, count).double()
    fixed = log_prob.detach() + 0.3 * noise, torch.rand(count).double(), advantage
    policy_loss, value_loss = textbook_policy_loss(algo, log_prob, *fixed), (value - target) ** 2
    (policy_loss + 0.7 * value_loss.mean() - 0.3 * entropy).backward()

    fields = torch.cat([obs, mask], dim=1), action, noise, *fixed, target
    rows, *fields = (field.float().numpy() for field in fields)
    batch, measures = Batch(inputs_of(rows), *fields), np.zeros(len(MEASURES))
    network.differentiate(batch, np.arange(count)[::-1].copy(), Coefficients.of(algo), measures)

    views = network.named(network.gradient)
    for name, view in views.items():
        np.testing.assert_allclose(view, weights[name].grad, rtol=1e-3, atol=2e-5, err_msg=name)
    assert np.count_nonzero(network.gradient) == sum(map(np.count_nonzero, views.values()))
    expected = [policy_loss.item(), value_loss.mean().item(), entropy.item()]
    np.testing.assert_allclose(measures[:3] / count, expected, rtol=1e-3, atol=1e-5)


@given(networks, st.integers(2, 150))
def test_a_fused_output_does_not_depend_on_the_rest_of_the_batch(config, count):
    network = randomized("fused", config, spaces_of(5, Discrete(3)), count)
    obs = np.random.default_rng(count).normal(size=(count, 5)).astype(np.float32)
    together, alone = zeros(count, 4), zeros(count, 4)
    network.predict(inputs_of(obs), np.arange(count), together, POLICY + VALUE)
    for i in range(count):
        network.predict(inputs_of(obs), np.array([i]), alone[i : i + 1], POLICY + VALUE)
    assert (together == alone).all()


def test_the_fused_tanh_is_right_to_rounding():
    network = build("fused", Network(hidden=(1,)), spaces_of(1, Discrete(1)))
    for name in ("critic.0.weight", "critic.1.weight"):
        network.named(network.weights)[name][...] = 1
    x = np.r_[np.linspace(-12, 12, 100_001), 1e30, -1e30, np.nan].astype(np.float32)
    outputs = zeros(len(x), 2)
    network.predict(inputs_of(x.reshape(-1, 1)), np.arange(len(x)), outputs, VALUE)
    np.testing.assert_allclose(outputs[:, 0], np.tanh(x.astype(float)), rtol=5e-7)


@pytest.mark.parametrize("rows", [LEAST_SIZE, LEAST_SIZE + 1])
def test_the_torch_engines_tanh_has_torchs_first_two_derivatives(rows):
    def derivatives(function, x):
        y = function(x.requires_grad_().T)
        (first,) = torch.autograd.grad(y.sum(), x, create_graph=True)
        return [each.detach() for each in (y, first, *torch.autograd.grad(first.sum(), x))]

    x = torch.linspace(-9, 9, 3 * rows).view(rows, 3)
    expected = derivatives(torch.tanh, x.double())
    torch.testing.assert_close(derivatives(tanh, x), expected, check_dtype=False, atol=2e-6, rtol=0)


@pytest.mark.parametrize(("name", "theirs"), [("adam", "Adam"), ("rmsprop", "RMSprop")])
def test_optimiser_steps_equal_torchs(name, theirs):
    weights, gradient, reference = zeros(96), zeros(96), torch.zeros(96, requires_grad=True)
    ours = Optimizer.of(Algo(optimizer=name, max_grad_norm=5.0), weights, gradient)
    optimizer = getattr(torch.optim, theirs)([reference], lr=0.01, eps=1e-5)
    generator = np.random.default_rng(0)
    for _ in range(50):
        gradient[:] = generator.normal(size=96) * generator.random()
        reference.grad = torch.tensor(gradient)
        norm = torch.nn.utils.clip_grad_norm_([reference], 5.0)
        optimizer.step()
        assert ours.step(0.01) == pytest.approx(norm.item(), rel=1e-5)
    np.testing.assert_allclose(weights, reference.detach(), atol=2e-6)
