"""GAIL's reward (Ho and Ermon 2016): the logit of a classifier that tells expert from policy.

A reward of one sign would pay the policy for lasting, or for stopping, whatever the expert does.
The logit has both signs, and termination leads to an absorbing state that is judged like any
other (Kostrikov et al. 2019). So ending early pays just where the expert ends early. That state
is like no other, so its best logit needs no network: it is the log-ratio of the two rates of
termination.
"""

import math

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from rlexp.arrays import Array, zeros
from rlexp.collect.rollout import Rollout
from rlexp.config.schema import Algo, Config
from rlexp.engines.optimizer import Optimizer
from rlexp.engines.simd import PADDING
from rlexp.engines.torch.flat import FlatModule
from rlexp.envs.actions import as_taken, box_frame
from rlexp.envs.make import time_limit
from rlexp.envs.spaces import Spaces
from rlexp.learn.demonstrations import load_demonstrations, one_hot
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch
from rlexp.seeds import derive

WIDTH = 100
MINIBATCH = 128
_RARE = 1e-4  # Added to both rates of termination, either of which may be 0.


class Discriminator:
    """A `RewardSource`. It never looks at the env's reward."""

    def __init__(self, config: Config, spaces: Spaces, obs_normalizer: Normalizer) -> None:
        assert config.algo.expert is not None
        self._algo, self._seed, self._spaces = config.algo, config.seed, spaces
        self._obs_normalizer = obs_normalizer
        self._expert = load_demonstrations(config.algo.expert, spaces)
        self._time_limit = time_limit(
            config.env, gym.registry.get(config.env.id.rpartition(":")[2])
        )
        self._has_truncated = np.zeros(1, bool)

        inputs = spaces.features + spaces.logits + spaces.continuous
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive(config.seed, "discriminator"))
            layers = [nn.Linear(inputs, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH), nn.Tanh()]
            module = nn.Sequential(*layers, nn.Linear(WIDTH, 1), nn.Flatten(0))
        self._network = network = FlatModule(module)
        adam = Algo(optimizer="adam", optimizer_eps=1e-8, max_grad_norm=None)
        self._optimizer = Optimizer.of(adam, network.weights, network.gradient)
        Optimizer.of(adam, zeros(PADDING), zeros(PADDING)).step(
            0.0
        )  # Loads it before the clock runs.
        self._metrics: dict[str, float] = {}

    def fill(self, reward: Array, rollout: Rollout, batch: Batch) -> None:
        action = as_taken(self._spaces, batch.action)
        pairs = self._features(batch.inputs.obs[: len(action)].copy(), action)
        self._learn(pairs)
        with torch.no_grad():
            logits = self._network.module(pairs).numpy()
        self._has_truncated |= rollout.truncated.any()
        rates = self._expert_ending_rate(), rollout.terminated.mean()
        absorbing = math.log((rates[0] + _RARE) / (rates[1] + _RARE))
        # Scaled by 1 - γ, the absorbing state's whole discounted future is worth γ × its logit.
        gamma = self._algo.gamma
        reward[:] = (1 - gamma) * logits.reshape(reward.shape)
        reward[rollout.terminated] += gamma * absorbing

    def metrics(self) -> dict[str, float]:
        return self._metrics

    def state(self) -> dict[str, Array]:
        named = self._network.named
        weights = {f"weights/{name}": view for name, view in named(self._network.weights).items()}
        return weights | self._optimizer.state(named) | {"has_truncated": self._has_truncated}

    def _expert_ending_rate(self) -> float:
        """Where the file does not say, an episode terminated unless it reached the time limit.

        An env that has none, and yet truncates, is taken to have cut the longest episodes.
        """
        terminated, lengths = self._expert.terminated, self._expert.lengths
        if terminated is None:
            unstated = lengths.max() if self._has_truncated[0] else math.inf
            terminated = lengths < (self._time_limit or unstated)
        return terminated.sum() / lengths.sum()

    def _features(self, obs: Array, action: Array) -> Tensor:
        """A row for each raw observation, which is overwritten, and the action that the env got."""
        spaces = self._spaces
        self._obs_normalizer.normalize(obs, obs)
        if spaces.logits:
            action = one_hot(action, spaces.choices)
        else:
            centre, reach = box_frame(spaces.action)
            action = (action - centre) / reach
        return torch.from_numpy(np.hstack([obs[:, : spaces.features], action], dtype=np.float32))

    def _draw_expert(self, count: int, generator: np.random.Generator) -> Tensor:
        """With replacement, so that even a few pairs fill every minibatch."""
        drawn = generator.integers(len(self._expert.obs), size=count)
        return self._features(self._expert.obs[drawn], self._expert.action[drawn])

    def _learn(self, policy: Tensor) -> None:
        algo = self._algo
        assert algo.discriminator_epochs and algo.discriminator_lr
        generator = np.random.default_rng(derive(self._seed, "pairs", self._optimizer.steps.item()))
        parts, totals = -(-len(policy) // MINIBATCH), []
        for _ in range(algo.discriminator_epochs):
            expert = self._draw_expert(len(policy), generator)
            mix = torch.from_numpy(generator.random((len(policy), 1), np.float32))
            for rows in np.array_split(generator.permutation(len(policy)), parts):
                totals.append(self._differentiate(expert[rows], policy[rows], mix[rows]))
                self._optimizer.step(algo.discriminator_lr)
        loss, accuracy = np.mean(totals, axis=0).tolist()
        self._metrics = {"discriminator/loss": loss, "discriminator/accuracy": accuracy}

    @torch.enable_grad()
    def _differentiate(self, expert: Tensor, policy: Tensor, mix: Tensor) -> tuple[float, float]:
        """Cross-entropy, and a penalty on slopes above 1 between the two kinds of pair.

        To penalise gentler slopes too would keep one that points the wrong way from passing
        through 0 (Petzka et al. 2018), and the policy would be paid for the wrong action.
        """
        between = torch.lerp(expert, policy, mix).requires_grad_()
        logits = self._network.module(torch.cat([expert, policy]))
        logits = torch.cat([logits[: len(expert)], -logits[len(expert) :]])  # Of the right answer.
        loss = 2 * softplus(-logits).mean()
        (slope,) = torch.autograd.grad(
            self._network.module(between).sum(), between, create_graph=True
        )
        penalty = (slope.norm(dim=1) - 1).relu().square().mean()
        self._network.backward([loss + self._algo.gradient_penalty * penalty])
        return loss.item(), (logits > 0).float().mean().item()
