"""Refuses a run that cannot fit in memory, before anything is allocated."""

import psutil

from rlexp.arrays import size_of
from rlexp.collect.rollout import rollout_fields
from rlexp.collect.runners import queue_capacity
from rlexp.config.plan import BatchPlan
from rlexp.config.schema import Config
from rlexp.engines.mlp import count_weights
from rlexp.envs.spaces import Spaces
from rlexp.errors import Refusal


def check_memory(config: Config, plan: BatchPlan, spaces: Spaces) -> None:
    # The trainer holds the rollout and about as much again; runners add their own and the queues.
    queued = queue_capacity(config, plan)
    rollouts = 2 + queued + bool(queued)
    samples = rollouts * size_of(rollout_fields(spaces, plan.steps_per_update, plan.num_envs))
    weights = 4 * count_weights(config.network, spaces) * (8 + queued)
    total = psutil.virtual_memory().total
    if samples + weights > total:
        key = f"samples_per_update={plan.samples_per_update}"
        if weights > samples:
            key = f"network.hidden={list(config.network.hidden)}"
        raise Refusal(
            f"{key} needs about {(samples + weights) / 2**30:,.0f} GiB of memory, "
            f"and this machine has {total / 2**30:,.0f} GiB."
        )
