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
from rlexp.learn.distribution import row_size


def check_memory(config: Config, plan: BatchPlan, spaces: Spaces) -> None:
    # The trainer holds the rollout and a little more; runners add their own and the queues.
    queued = queue_capacity(config)
    fields = rollout_fields(config, spaces, plan.steps_per_update, plan.num_envs)
    written = {name: field for name, field in fields.items() if not name.startswith("final_")}
    samples = (1 + queued + bool(queued)) * size_of(written)
    samples += plan.samples_per_update * 4 * (16 + row_size(spaces))
    weights = 4 * count_weights(config.network, spaces) * (8 + queued)
    total = psutil.virtual_memory().total
    if samples + weights > total:
        key = f"samples_per_update={plan.samples_per_update}"
        if weights > samples:
            key = f"network.hidden={list(config.network.hidden or ())}"
        raise Refusal(
            f"{key} needs about {(samples + weights) / 2**30:,.0f} GiB of memory, "
            f"and this machine has {total / 2**30:,.0f} GiB."
        )
