"""Evaluation: one whole episode from each of some fresh env copies, with a frozen policy."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rlexp.arrays import Array
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout
from rlexp.collect.unroll import Stream
from rlexp.config.schema import Config
from rlexp.envs.batch import Copies
from rlexp.envs.gym_batch import GymBatch
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import open_batch
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Activity
from rlexp.seeds import derive, global_generators

_COPIES_AT_ONCE = 32  # Bounds the memory that heavy envs take.
_STEPS_AT_ONCE = 100

# Is shown each rollout, with its episodes' numbers and how many of its steps belong to each.
Watcher = Callable[[range, Rollout, Array], None]


class Evaluator:
    """Draws on nothing that training draws on, so it cannot change what is learned."""

    def __init__(
        self, config: Config, spaces: Spaces, policy: Policy, maker: EnvMaker, activity: Activity
    ) -> None:
        # The policy is what is judged, so the env starts afresh and waits for each answer.
        env = replace(config.env, stagger=0, latency_ms=0.0, jitter_ms=0.0, realtime_hz=None)
        env = replace(env, life_loss_ends_episode=False, info_keys=())
        self._config, self._spaces, self._policy = replace(config, env=env), spaces, policy
        self._maker, self._activity = maker, activity

    def __call__(self, update: int) -> dict[str, float]:
        returns, lengths, cut = self.play(derive(self._config.seed, "eval", update))
        return {
            "eval/return": float(returns.mean()),
            "eval/length": float(lengths.mean()),
            "eval/cut_episodes": int(cut.sum()),
        }

    def play(self, key: int, watch: Watcher | None = None) -> Array:
        """[3, episodes]: each episode's return and length, and whether it was cut short."""
        total = self._config.eval.episodes
        groups = [
            range(total)[first:][:_COPIES_AT_ONCE] for first in range(0, total, _COPIES_AT_ONCE)
        ]
        with global_generators(derive(key, "globals")):
            played = [
                self._play(Copies(key, each, total, "evaluation copy"), watch) for each in groups
            ]
        return np.concatenate(played, axis=1)

    def _play(self, copies: Copies, watch: Watcher | None) -> Array:
        config, limit = self._config, self._config.eval.max_episode_steps
        returns, lengths = np.zeros((2, len(copies.numbers)))
        running = np.ones(len(copies.numbers), bool)
        with open_batch(config.env, self._spaces, copies, self._activity, self._maker) as started:
            if isinstance(started.envs, GymBatch):
                started.envs.one_episode = True
            steps = min(_STEPS_AT_ONCE, limit)
            actor = config, self._spaces, self._policy
            stream = Stream(*actor, started, steps, config.eval.deterministic)
            while running.any() and (left := limit - stream.steps_taken) > 0:
                rollout = stream.collect(version=0)
                ended = (rollout.terminated | rollout.truncated)[:left]
                counted = running & (ended.cumsum(axis=0) == ended)  # No end before this step.
                returns += rollout.reward[:left].sum(axis=0, where=counted)
                lengths += counted.sum(axis=0)
                running &= ~ended.any(axis=0)
                if watch:
                    watch(copies.numbers, rollout, counted.sum(axis=0))
        return np.stack([returns, lengths, running])
