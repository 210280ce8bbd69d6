"""Your own objective. rlexp adds the value and entropy terms, and averages over samples.

rlexp train env=cartpole algo.objective=examples/my_objective.py:quadratic_penalty
"""


def quadratic_penalty(terms):
    """Each sample's policy loss, which is least where the ratio has moved by 0.2."""
    penalty = terms.advantage.abs() * (terms.ratio - 1) ** 2 / (2 * 0.2)
    return terms.weight * (penalty - terms.ratio * terms.advantage)
