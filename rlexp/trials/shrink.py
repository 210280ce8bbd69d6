"""A resolved config with another batch shape."""

from rlexp.config.resolve import resolve, with_values
from rlexp.config.schema import Config


def with_shape(config: Config, num_envs: int, steps: int, updates: int) -> Config:
    """Minibatches keep their size, so that learning costs the same for each sample."""
    samples = num_envs * steps
    shape = {"num_envs": num_envs, "steps_per_update": steps, "samples_per_update": samples}
    size = max(config.algo.minibatch_size or 1, config.num_workers or 1)
    rest = {"total_steps": samples * updates, "algo.num_minibatches": None}
    return resolve(with_values(config, shape | rest | {"algo.minibatch_size": size}), free_cores=1)
