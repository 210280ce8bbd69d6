"""The checks and the description that come before a run. Nothing here is slow to import."""

from dataclasses import replace

from rlexp.config.plan import plan_batch
from rlexp.config.resolve import resolve
from rlexp.config.schema import Config
from rlexp.envs.make import resolve_env
from rlexp.processes.cores import available_cores


def prepare(config: Config) -> Config:
    """The config fully resolved, for a run that has this machine to itself."""
    config = resolve(config, free_cores=available_cores())
    return replace(config, env=resolve_env(config.env))


def describe(config: Config) -> str:
    plan, backend = plan_batch(config), config.backend
    workers = f" with {_counted(config.num_workers, 'worker')}" if config.num_workers else ""
    lag = "" if backend.lag is None else f", lag {backend.lag}"
    twin = " (compiled twin)" if config.env.compiled else ""
    return (
        f"{config.algo.name} on {config.env.id}{twin}, seed {config.seed}: "
        f"{backend.name}{workers}{lag}, {config.engine} engine.\n"
        f"N × T = B: {plan.num_envs} × {plan.steps_per_update} = {plan.samples_per_update}. "
        f"{_counted(plan.updates, 'update')}, {_counted(plan.gradient_steps, 'gradient step')} "
        f"of {_counted(plan.minibatch_size, 'sample')}, {_counted(plan.env_steps, 'env step')}."
    )


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
