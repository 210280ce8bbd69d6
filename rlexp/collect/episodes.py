"""Following each copy's episode from one rollout into the next."""

import math

from rlexp.arrays import Array
from rlexp.collect.rollout import EPISODE_TOTALS, TOTALS_PER_KEY, Rollout
from rlexp.compiled import jit
from rlexp.envs.notes import LIFE_LOST

# What is carried for each copy. An episode is whole if it began at a reset that the policy saw.
RETURN, LENGTH, DISCOUNTED_RETURN, IS_WHOLE, CARRIED = range(5)


@jit
def follow_episodes(rollout: Rollout, steps: int, gamma: float, running: Array) -> None:
    """Fill in the rollout's totals and discounted returns."""
    totals, notes = rollout.totals, rollout.notes
    for k in range(totals.shape[0]):
        for n in range(totals.shape[1]):
            totals[k, n] = 0.0
    for t in range(steps):
        for n in range(running.shape[0]):
            own, reward = running[n], rollout.reward[t, n]
            own[RETURN] += reward
            own[LENGTH] += 1.0
            own[DISCOUNTED_RETURN] = gamma * own[DISCOUNTED_RETURN] + reward
            rollout.discounted_return[t, n] = own[DISCOUNTED_RETURN]
            over = rollout.terminated[t, n] or rollout.truncated[t, n]
            if over:
                own[DISCOUNTED_RETURN] = 0.0
                over = not (notes.shape[2] and notes[t, n, LIFE_LOST])
            for key in range(notes.shape[2] - 1):
                value, at = notes[t, n, 1 + key], EPISODE_TOTALS + TOTALS_PER_KEY * key
                for k in range(at, at + 2 + 2 * over, 2):
                    if not math.isnan(value):
                        totals[k, n] += 1.0
                        totals[k + 1, n] += value
            if over:
                if own[IS_WHOLE]:
                    totals[0, n] += 1.0
                    totals[1, n] += own[RETURN]
                    totals[2, n] += own[LENGTH]
                own[RETURN], own[LENGTH], own[IS_WHOLE] = 0.0, 0.0, 1.0
