"""Advantages and value targets. n-step returns, GAE and V-trace are settings of one recursion."""

from typing import NamedTuple

from rlexp.arrays import Array
from rlexp.compiled import jit


class Trajectories(NamedTuple):
    """All [T, N]."""

    reward: Array
    value: Array
    next_value: Array  # Of the step's true successor: the final observation, if truncated.
    terminated: Array
    truncated: Array
    ratio: Array  # Of the learner's probability to the behaviour policy's, capped at 1.


@jit
def estimate_returns(
    steps: Trajectories, gamma: float, gae_lambda: float, advantage: Array, target: Array
) -> None:
    """Backwards in time, with V′ = 0 after termination and v′ = V′ at the end of any segment:

        advantage = r + γV′ - V + γλ(v′ - V′)        target v = V + ratio × advantage

    With all ratios 1 this is GAE (Schulman et al. 2016), and with λ = 1 also the n-step return.
    Otherwise it is V-trace (Espeholt et al. 2018) with both caps at 1.
    """
    length, copies = steps.reward.shape
    for t in range(length - 1, -1, -1):
        for n in range(copies):
            ahead = 0.0
            if not steps.terminated[t, n]:
                ahead += steps.next_value[t, n]
                if t + 1 < length and not steps.truncated[t, n]:
                    ahead += gae_lambda * steps.ratio[t + 1, n] * advantage[t + 1, n]
            advantage[t, n] = steps.reward[t, n] + gamma * ahead - steps.value[t, n]
            target[t, n] = steps.value[t, n] + steps.ratio[t, n] * advantage[t, n]
