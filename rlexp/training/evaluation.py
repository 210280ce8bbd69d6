"""Evaluation: one whole episode from each of some fresh env copies, with a frozen policy."""

import numpy as np

from rlexp.arrays import Array
from rlexp.collect.policy import Policy, make_actor
from rlexp.collect.unroll import Stream
from rlexp.config.schema import Config
from rlexp.envs.batch import Copies, open_batch
from rlexp.envs.gym_batch import GymBatch
from rlexp.envs.make import EnvMaker
from rlexp.envs.spaces import Spaces
from rlexp.envs.watchdog import Activity
from rlexp.seeds import derive, global_generators

_COPIES_AT_ONCE = 32  # Bounds the memory that heavy envs take.
_STEPS_AT_ONCE = 100


class Evaluator:
    """Draws on nothing that training draws on, so it cannot change what is learned."""

    def __init__(
        self, config: Config, spaces: Spaces, policy: Policy, maker: EnvMaker, activity: Activity
    ) -> None:
        self._config, self._spaces, self._policy = config, spaces, policy
        self._maker, self._activity = maker, activity

    def __call__(self, update: int) -> dict[str, float]:
        key, episodes = derive(self._config.seed, "eval", update), range(self._config.eval.episodes)
        with global_generators(derive(key, "globals")):
            groups = [
                self._play(Copies(key, episodes[first:][:_COPIES_AT_ONCE], "evaluation copy"))
                for first in episodes[::_COPIES_AT_ONCE]
            ]
        returns, lengths, cut = np.concatenate(groups, axis=1)
        return {
            "eval/return": float(returns.mean()),
            "eval/length": float(lengths.mean()),
            "eval/cut_episodes": int(cut.sum()),
        }

    def _play(self, copies: Copies) -> Array:
        """[3, copies]: each episode's return and length, and whether it was cut short."""
        config, limit = self._config, self._config.eval.max_episode_steps
        key = derive(copies.key, "actions")
        actor = make_actor(
            self._policy, self._spaces, key, copies.numbers, config.eval.deterministic
        )
        returns, lengths = np.zeros((2, len(copies.numbers)))
        running = np.ones(len(copies.numbers), bool)
        with open_batch(config.env, copies, self._activity, self._maker) as envs:
            if isinstance(envs, GymBatch):
                envs.one_episode = True
            stream = Stream(actor, envs, self._spaces, min(_STEPS_AT_ONCE, limit), gamma=0.0)
            while running.any() and (left := limit - stream.steps_taken) > 0:
                rollout = stream.collect(version=0)
                ended = (rollout.terminated | rollout.truncated)[:left]
                counted = running & (ended.cumsum(axis=0) == ended)  # No end before this step.
                returns += rollout.reward[:left].sum(axis=0, where=counted)
                lengths += counted.sum(axis=0)
                running &= ~ended.any(axis=0)
        return np.stack([returns, lengths, running])
