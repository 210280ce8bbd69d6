"""The act-and-step loop, used by every backend and by evaluation."""

import numpy as np

from rlexp.arrays import Array, allocate
from rlexp.collect.policy import Actor, Policy, make_actor
from rlexp.collect.rollout import Rollout, rollout_fields
from rlexp.compiled import expose_methods, interpreted, jit, seconds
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
    action, obs, reward, terminated, truncated, final_obs, log_prob, _, _, _ = rollout
    acting = 0.0
    start = stepped = seconds()
    for t in range(steps):
        actor.act(obs[t], first_step + t, action[t], log_prob[t])
        acting += seconds() - stepped
        envs.step(action[t], obs[t + 1], reward[t], terminated[t], truncated[t], final_obs[t])
        stepped = seconds()
    return acting, stepped - start - acting


@jit
def _tally(rollout: Rollout, steps: int, gamma: float, running: Array) -> None:
    """Carry on each copy's return, length, discounted return, and whether it began at a reset."""
    episodes = rollout.episodes
    for n in range(running.shape[0]):
        episodes[0, n] = episodes[1, n] = episodes[2, n] = 0.0
    for t in range(steps):
        for n in range(running.shape[0]):
            running[n, 0] += rollout.reward[t, n]
            running[n, 1] += 1.0
            running[n, 2] = gamma * running[n, 2] + rollout.reward[t, n]
            rollout.discounted_return[t, n] = running[n, 2]
            if rollout.terminated[t, n] or rollout.truncated[t, n]:
                if running[n, 3]:
                    episodes[0, n] += 1.0
                    episodes[1, n] += running[n, 0]
                    episodes[2, n] += running[n, 1]
                running[n, 0] = running[n, 1] = running[n, 2] = 0.0
                running[n, 3] = True


class Stream:
    """One rollout after another from the same copies. Each overwrites the one before."""

    def __init__(
        self, actor: Actor, started: Started, spaces: Spaces, steps: int, gamma: float
    ) -> None:
        envs, copies = started.envs, len(started.obs)
        self.rollout = Rollout(**allocate(rollout_fields(spaces, steps, copies)))
        self.steps_taken = 0
        self.act_seconds = self.env_seconds = 0.0  # Of the latest rollout.
        self._actor, self._envs, self._gamma = actor, envs, gamma
        self._running = np.zeros((copies, 4))
        self._running[:, 3] = not started.mid_episode
        compiled = is_compiled(actor.network, envs)
        self._unroll = unroll if compiled else interpreted(unroll)
        self.rollout.obs[-1] = started.obs
        # Have every kernel ready before a clock starts. Neither call changes any state.
        self._advance(0)
        if not compiled:
            actor.act(self.rollout.obs[0], 0, self.rollout.action[0], self.rollout.log_prob[0])

    def collect(self, version: int) -> Rollout:
        self._advance(len(self.rollout.reward))
        self.rollout.version.fill(version)
        return self.rollout

    def _advance(self, steps: int) -> None:
        rollout = self.rollout
        rollout.obs[0] = rollout.obs[-1]
        self.act_seconds, self.env_seconds = self._unroll(
            self._actor, self._envs, rollout, self.steps_taken, steps
        )
        _tally(rollout, steps, self._gamma, self._running)
        self.steps_taken += steps


def training_stream(config: Config, spaces: Spaces, policy: Policy, started: Started) -> Stream:
    assert config.steps_per_update is not None
    copies = started.copies
    actor = make_actor(policy, spaces, derive(copies.key, "actions"), copies.numbers)
    return Stream(actor, started, spaces, config.steps_per_update, config.algo.gamma)
