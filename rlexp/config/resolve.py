"""Fill in every `auto` and gap, so that configs which run alike are equal.

Resolving a resolved config changes nothing, which is why config.yaml repeats a run.
"""

import math
from dataclasses import replace
from typing import Any

from rlexp.config.combinations import check_combination, torch_feature, unused_keys
from rlexp.config.convert import KEYS
from rlexp.config.plan import BatchPlan, plan_batch
from rlexp.config.schema import Config, Preset
from rlexp.errors import Refusal

MAX_WORKERS = 1024
MAX_LAG = 1024


def resolve(config: Config, *, free_cores: int) -> Config:
    unused = unused_keys(config)
    config = with_values(config, {key: each.value for key, each in unused.items()})
    for key in _NULL_ONLY_IF_UNUSED:
        if key not in unused and value_of(config, key) is None:
            raise Refusal(f"{key} cannot be null here.")
    for key in ("backend.lag", "backend.queue_size"):
        if isinstance(length := value_of(config, key), int) and length > MAX_LAG:
            raise Refusal(f"{key}={length} is over the limit of {MAX_LAG}.")
    check_combination(config)
    plan = plan_batch(config)
    stale = config.backend.lag not in (None, 0) or config.algo.act_with == "shared"
    automatic = {
        "engine": "torch" if torch_feature(config) else "fused",
        "algo.correction": "vtrace" if stale else "none",
    }
    return with_values(
        config,
        {key: value for key, value in automatic.items() if value_of(config, key) == "auto"}
        | _network(config)
        | _scaled(config, plan)
        | {
            "num_envs": plan.num_envs,
            "steps_per_update": plan.steps_per_update,
            "samples_per_update": plan.samples_per_update,
            "num_workers": _num_workers(config, plan, free_cores),
            "algo.minibatch_size": plan.minibatch_size,
            "algo.num_minibatches": plan.num_minibatches,
            "preset": Preset(),
        },
    )


def cores_needed(config: Config) -> int:
    """How many cores a resolved config keeps busy at the same time."""
    if config.algo.topology != "central":
        return (config.num_workers or 1) * config.threads
    overlapping = config.backend.lag not in (None, 0)
    return max(config.threads, (config.num_workers or 0) + overlapping * config.threads)


def value_of(config: Config, key: str) -> Any:
    section, _, name = key.rpartition(".")
    return getattr(getattr(config, section) if section else config, name)


def with_values(config: Config, values: dict[str, Any]) -> Config:
    """A copy with these dotted keys replaced."""
    sections: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        sections.setdefault(section, {})[name] = value
    top = sections.pop("", {})
    nested = {name: replace(getattr(config, name), **own) for name, own in sections.items()}
    return replace(config, **top, **nested)


_NULL_ONLY_IF_UNUSED = [
    key
    for key in KEYS
    if value_of(Config(), key) is not None and key not in ("algo.max_grad_norm", "network.encoder")
]


def _network(config: Config) -> dict[str, Any]:
    """Images get a CNN whose heads are linear, and all else two hidden layers."""
    network, images = config.network, config.env.has_images
    if network.module:
        return {"network.name": "custom"}
    name, encoder = network.name, network.encoder if images else None
    if images and encoder in ("auto", None):
        encoder = "flat" if name == "mlp" else "nature"
    convolves = encoder in ("nature", "resnet")
    if name == "auto":
        name = "cnn" if convolves else "mlp"
    usual = () if convolves else (64, 64)
    hidden = usual if network.hidden is None else network.hidden
    return {"network.name": name, "network.encoder": encoder, "network.hidden": hidden}


def _scaled(config: Config, plan: BatchPlan) -> dict[str, float]:
    """The values that follow B. They are given at the preset's B, which resolving forgets."""
    algo, reference = config.algo, config.preset.samples_per_update
    if reference is None or algo.scaling == "fixed":
        return {}
    growth = plan.samples_per_update / reference
    scaled = {"algo.lr": algo.lr * (growth if algo.scaling == "linear" else math.sqrt(growth))}
    if algo.scaling == "invariant":
        # Hilton et al. 2022: both moving averages keep their length, counted in samples.
        assert algo.ewma_decay is not None
        centre_of_mass = algo.ewma_decay / (1 - algo.ewma_decay) / growth
        scaled["algo.ewma_decay"] = centre_of_mass / (1 + centre_of_mass)
        if algo.advantage_span:
            scaled["algo.advantage_span"] = max(1.0, algo.advantage_span / growth)
    return scaled


def _num_workers(config: Config, plan: BatchPlan, free_cores: int) -> int:
    workers, num_envs, topology = config.num_workers, plan.num_envs, config.algo.topology
    if config.backend.name == "sync" and topology == "central":
        return 0
    if workers is None:
        # Only under async is the result the same for any number of workers.
        workers = min(num_envs, free_cores if config.backend.name == "async" else 2)
    if not 1 <= workers <= min(num_envs, MAX_WORKERS):
        raise Refusal(
            f"num_workers={workers} must be from 1 to num_envs={num_envs}, "
            f"and at most {MAX_WORKERS}."
        )
    if num_envs % workers and (topology != "central" or config.backend.take == "first"):
        cause = "backend.take=first" if topology == "central" else f"algo={config.algo.name}"
        raise Refusal(
            f"{cause} needs equal shares, and num_workers={workers} does not divide "
            f"num_envs={num_envs}."
        )
    if topology == "averaged" and plan.num_minibatches * workers > plan.samples_per_update:
        raise Refusal(f"algo.minibatch_size must be at least num_workers={workers}.")
    return workers
