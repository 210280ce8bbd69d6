"""The act-and-step loop, used by every backend and by evaluation."""

from functools import partial
from types import SimpleNamespace
from typing import cast

import numpy as np

from rlexp.arrays import Array, State, allocate, load_into, nest, within
from rlexp.collect.episodes import CARRIED, IS_WHOLE, follow_episodes
from rlexp.collect.policy import Actor, Policy, make_actor
from rlexp.collect.rollout import Rollout, rollout_fields
from rlexp.compiled import expose_methods, interpreted, jit, seconds, settled
from rlexp.config.schema import Config
from rlexp.engines.network import is_compiled
from rlexp.envs.batch import EnvBatch, Started
from rlexp.envs.spaces import Spaces
from rlexp.seeds import derive

expose_methods("step")


@jit
def unroll(
    actor: Actor, envs: EnvBatch, rollout: Rollout, first_step: int, steps: int
) -> tuple[float, float]:
    """Returns the seconds spent acting and stepping."""
    action, obs, reward, terminated, truncated, final_obs, notes, log_prob = rollout[:8]
    memory, final_memory = rollout.memory, rollout.final_memory
    remembers, acting = memory.shape[2] > 0, 0.0
    start = stepped = seconds()
    for t in range(steps):
        actor.act(obs[t], first_step + t, action[t], log_prob[t])
        acting += seconds() - stepped
        envs.step(
            action[t], obs[t + 1], reward[t], terminated[t], truncated[t], final_obs[t], notes[t]
        )
        if remembers:
            _carry(actor.memory, terminated[t], truncated[t], memory[t + 1], final_memory[t])
        stepped = seconds()
    return acting, stepped - start - acting


@jit
def _carry(live: Array, terminated: Array, truncated: Array, kept: Array, final: Array) -> None:
    """Clear the memory of each copy whose episode has ended, and keep a record of it."""
    for n in range(live.shape[0]):
        for j in range(live.shape[1]):
            if truncated[n]:
                final[n, j] = live[n, j]
            if truncated[n] or terminated[n]:
                live[n, j] = 0.0
            kept[n, j] = live[n, j]


def _unroll_in_python(actor: Actor, rollout: Rollout, obs: Array) -> partial[tuple[float, float]]:
    """It acts once and forgets it, so that the kernels it calls are ready before a clock starts."""
    act, everyone = settled(actor.act), np.ones(len(obs), bool)
    rollout.obs[0] = obs
    act(rollout.obs[0], 0, rollout.action[0], rollout.log_prob[0])
    _carry(actor.memory, everyone, ~everyone, *rollout.memory[:2])
    return partial(interpreted(unroll), cast(Actor, SimpleNamespace(act=act, memory=actor.memory)))


class Stream:
    """One rollout after another from the same copies. Each overwrites the one before."""

    def __init__(
        self,
        config: Config,
        spaces: Spaces,
        policy: Policy,
        started: Started,
        steps: int | None = None,
        deterministic: bool = False,
    ) -> None:
        steps, copies = steps or config.steps_per_update or 0, started.copies
        key, count = derive(copies.key, "actions"), len(copies.numbers)
        self.rollout = rollout = Rollout(**allocate(rollout_fields(config, spaces, steps, count)))
        self.act_seconds = self.env_seconds = 0.0  # Of the latest rollout.
        actor = make_actor(config, spaces, policy, key, copies.numbers, deterministic)
        self._started, self._gamma, self._memory = started, config.algo.gamma, actor.memory
        self._running = np.zeros((count, CARRIED))
        if is_compiled(policy.network, started.envs):
            self._unroll = partial(settled(unroll), actor)
        else:
            self._unroll = _unroll_in_python(actor, rollout, started.obs)
        self._follow_episodes = settled(follow_episodes)
        self._begin(started.obs, first_step=0)
        self._advance(0)  # Has its kernels ready before a clock starts.

    def collect(self, version: int) -> Rollout:
        self._advance(len(self.rollout.reward))
        self.rollout.version.fill(version)
        return self.rollout

    def snapshot(self) -> State:
        own = self._carried() | {"steps_taken": np.array(self.steps_taken)}
        return own | nest("envs", self._started.envs.snapshot())

    def restore(self, snapshot: State, version: int) -> None:
        """With an empty snapshot, begin new episodes, on random streams named by the version."""
        if snapshot:
            self._started.envs.restore(within("envs", snapshot))
            load_into(self._carried(), snapshot)
            self.rollout.memory[-1] = self._memory
            self.steps_taken = snapshot["steps_taken"].item()
        else:
            self._begin(self._started.restart(version), first_step=version << 24)

    def _carried(self) -> State:
        return {"obs": self.rollout.obs[-1], "memory": self._memory, "running": self._running}

    def _begin(self, obs: Array, first_step: int) -> None:
        self.rollout.obs[-1] = obs
        self._running[:, IS_WHOLE] = not self._started.mid_episode
        self.steps_taken = first_step

    def _advance(self, steps: int) -> None:
        rollout = self.rollout
        rollout.obs[0] = rollout.obs[-1]
        if rollout.memory.size:
            rollout.memory[0] = rollout.memory[-1]
        self.act_seconds, self.env_seconds = self._unroll(
            self._started.envs, rollout, self.steps_taken, steps
        )
        self._follow_episodes(rollout, steps, self._gamma, self._running)
        self.steps_taken += steps
