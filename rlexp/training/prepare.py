"""The checks and the description that come before a run."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlexp.config.combinations import drops_rollouts
from rlexp.config.plan import plan_batch
from rlexp.config.resolve import resolve, with_values
from rlexp.config.schema import Config, Env
from rlexp.envs.locate import absolute, load_own
from rlexp.envs.make import EnvMaker, resolve_env
from rlexp.envs.opening import probe_spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.errors import Refusal, RunFailure
from rlexp.processes.cores import available_cores
from rlexp.training.device import choose_device
from rlexp.training.teams.launchers import outer_launch


def prepare(config: Config) -> Config:
    """The config fully resolved, for a run that has this machine to itself."""
    if launch := outer_launch(config):
        if config.num_workers not in (None, launch.size):
            raise Refusal(f"num_workers={config.num_workers}, but {launch.size} were launched.")
        config = replace(config, num_workers=launch.size)
    return resolve(locate(config, survey(config.env)), free_cores=available_cores())


def survey(config: Env) -> Env:
    """With the facts that only a look at the env gives. If that fails, so will the run."""
    config = replace(resolve_env(config), has_images=False)
    if not config.compiled:
        with suppress(RunFailure), Supervisor(config.timeout_s).running() as supervisor:
            spaces = probe_spaces(EnvMaker(config), supervisor.activity)
            return replace(config, has_images=bool(spaces.images))
    return config


def locate(config: Config, env: Env) -> Config:
    """With paths, what `survey` found and what depends on this machine filled in."""
    surveyed = ("id", "wrappers", "compiled", "stagger", "source_hash", "has_images")
    found: dict[str, Any] = {f"env.{key}": getattr(env, key) for key in surveyed}
    for key, reference in own_code(config).items():
        found[key] = absolute(reference)
        found[f"{key.partition('.')[0]}.source_hash"] = load_own(found[key], key)[1]
    if config.algo.expert and (path := Path(config.algo.expert).expanduser()).exists():
        found["algo.expert"] = os.fspath(path.resolve())
    config = with_values(config, {"algo.source_hash": None, "network.source_hash": None} | found)
    return replace(config, device=choose_device(config)) if config.device == "auto" else config


def own_code(config: Config) -> dict[str, str]:
    """The keys other than the env's that name the user's code."""
    objective = config.algo.objective if config.algo.has_own_objective else None
    named = {"network.module": config.network.module, "algo.objective": objective}
    return {key: reference for key, reference in named.items() if reference}


def describe(config: Config) -> str:
    plan, backend, topology = plan_batch(config), config.backend, config.algo.topology
    workers = f" with {_counted(config.num_workers, 'worker')}" if config.num_workers else ""
    how = {"averaged": "gradients averaged", "hogwild": "lock-free"}.get(topology, backend.name)
    lag = "" if backend.lag is None else f", lag {backend.lag}"
    correction = config.algo.correction
    lag += ", V-trace" if correction == "vtrace" else ", uncorrected" if backend.lag else ""
    twin = " (compiled twin)" if config.env.compiled else ""
    gpu = " (GPU)" * (config.device == "cuda")
    steps, size = gradient_steps(config)
    at_most = "at most " * (config.algo.target_kl is not None or drops_rollouts(config))
    alone = " (each worker updates alone)" * (topology == "hogwild")
    return (
        f"{config.algo.name} on {config.env.id}{twin}, seed {config.seed}: "
        f"{how}{workers}{lag}, {config.network.name} on the {config.engine} engine{gpu}.\n"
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
