"""The checks and the description that come before a run. Nothing here is slow to import."""

import os
from dataclasses import replace
from pathlib import Path

from rlexp.config.combinations import drops_rollouts
from rlexp.config.plan import plan_batch
from rlexp.config.resolve import resolve, with_values
from rlexp.config.schema import Config, Env
from rlexp.envs.make import resolve_env
from rlexp.errors import Refusal
from rlexp.processes.cores import available_cores
from rlexp.training.teams.launchers import outer_launch


def prepare(config: Config) -> Config:
    """The config fully resolved, for a run that has this machine to itself."""
    if launch := outer_launch(config):
        if config.num_workers not in (None, launch.size):
            raise Refusal(f"num_workers={config.num_workers}, but {launch.size} were launched.")
        config = replace(config, num_workers=launch.size)
    return locate(resolve(config, free_cores=available_cores()), resolve_env(config.env))


def locate(config: Config, env: Env) -> Config:
    """With the paths and the facts of its env, which `resolve_env` found, filled in."""
    found = {
        key: getattr(env, key) for key in ("id", "wrappers", "compiled", "stagger", "source_hash")
    }
    config = replace(config, env=replace(config.env, **found))
    if config.algo.expert and (path := Path(config.algo.expert).expanduser()).exists():
        return with_values(config, {"algo.expert": os.fspath(path.resolve())})
    return config


def describe(config: Config) -> str:
    plan, backend, topology = plan_batch(config), config.backend, config.algo.topology
    workers = f" with {_counted(config.num_workers, 'worker')}" if config.num_workers else ""
    how = {"averaged": "gradients averaged", "hogwild": "lock-free"}.get(topology, backend.name)
    lag = "" if backend.lag is None else f", lag {backend.lag}"
    correction = config.algo.correction
    lag += ", V-trace" if correction == "vtrace" else ", uncorrected" if backend.lag else ""
    twin = " (compiled twin)" if config.env.compiled else ""
    steps, size = gradient_steps(config)
    at_most = "at most " * (config.algo.target_kl is not None or drops_rollouts(config))
    alone = " (each worker updates alone)" * (topology == "hogwild")
    return (
        f"{config.algo.name} on {config.env.id}{twin}, seed {config.seed}: "
        f"{how}{workers}{lag}, {config.engine} engine.\n"
        f"N × T = B: {plan.num_envs} × {plan.steps_per_update} = {plan.samples_per_update}. "
        f"{_counted(plan.updates, 'update')}, {at_most}{_counted(steps, 'gradient step')} "
        f"of {_counted(size, 'sample')}{alone}, {_counted(plan.env_steps, 'env step')}."
    )


def gradient_steps(config: Config) -> tuple[int, int]:
    """How many there will be, and on how many samples each."""
    plan = plan_batch(config)
    alone = (config.algo.topology == "hogwild" and config.num_workers) or 1
    return plan.gradient_steps * alone, plan.minibatch_size // alone


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
