"""The per-sample maths of every built-in objective.

It uses operators only, so the same function takes vectors in the fused engine and tensors in
the torch engine. It gives slopes, not a loss: each engine chains them through its network.
"""

from typing import Any, NamedTuple

from rlexp.arrays import Array
from rlexp.compiled import inlined
from rlexp.config.schema import Algo

_NO_CLIP = 1e30  # Not infinity, which a zero could not cancel.


class Inputs(NamedTuple):
    """What a network reads, a row for each step."""

    obs: Array  # Raw.
    memory: Array  # With which the step was acted on. No columns, unless the network is recurrent.
    place: Array  # A row whose place is 1 more than another's goes on from that one's memory.


class Batch(NamedTuple):
    """A rollout as samples to learn from, one per row."""

    inputs: Inputs
    action: Array
    behaviour_log_prob: Array
    old_log_prob: Array  # Under the policy that the ratio is held near.
    weight: Array  # Importance weight.
    advantage: Array
    target: Array  # For the value.


class Coefficients(NamedTuple):
    proximal: bool  # Whether the objective is the ratio's, and not the plain policy gradient.
    clip: float
    kl: float
    entropy: float
    value: float

    @classmethod
    def of(cls, algo: Algo) -> Coefficients:
        proximal = algo.objective != "policy_gradient"
        clip, kl = algo.clip or _NO_CLIP, algo.kl_coef or 0.0
        return cls(proximal, clip, kl, algo.entropy_coef, algo.value_coef)


class Terms(NamedTuple):
    log_prob: Any
    log_ratio: Any  # log_prob - old_log_prob
    ratio: Any
    entropy: Any
    value: Any
    weight: Any
    advantage: Any
    target: Any


class Slopes(NamedTuple):
    """Of the loss."""

    log_prob: Any
    entropy: Any
    value: Any


# What `objective` measures, in order.
MEASURES = (
    "loss/policy",
    "loss/value",
    "policy/entropy",
    "policy/approx_kl",
    "policy/clip_fraction",
)
KL = MEASURES.index("policy/approx_kl")


@inlined
def objective(terms: Terms, coefficients: Coefficients) -> tuple[Slopes, tuple[Any, ...]]:
    """loss = policy loss + value coefficient × (V - target)² - entropy coefficient × entropy.

    With weight w, advantage A and ratio r, the policy loss is -w A log π for the policy
    gradient, and -w min(r A, clip(r, 1 - ε, 1 + ε) A) for PPO (Schulman et al. 2017). PPO's
    penalty form adds w β (r - 1 - log r), whose mean estimates β KL(old ‖ new), and does not clip.
    """
    gain = terms.weight * terms.advantage
    change = terms.ratio - 1.0
    kl = change - terms.log_ratio
    if coefficients.proximal:
        direction = 2.0 * (gain > 0.0) - 1.0
        held = 1.0 * (direction * change > coefficients.clip)
        by_log_prob = -gain * terms.ratio * (1.0 - held)
        policy_loss = by_log_prob - held * gain * (1.0 + direction * coefficients.clip)
        if coefficients.kl:
            by_log_prob = by_log_prob + coefficients.kl * terms.weight * change
            policy_loss = policy_loss + coefficients.kl * terms.weight * kl
    else:
        by_log_prob = -gain
        policy_loss = -gain * terms.log_prob
    error = terms.value - terms.target
    slopes = Slopes(by_log_prob, -coefficients.entropy, 2.0 * coefficients.value * error)
    outside = 1.0 * (abs(change) > coefficients.clip)
    return slopes, (policy_loss, error * error, terms.entropy, kl, outside)
