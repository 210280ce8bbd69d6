"""Fill in every `auto` and gap, so that configs which run alike are equal.

Resolving a resolved config changes nothing, which is why config.yaml repeats a run.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from rlexp.config.plan import plan_batch
from rlexp.config.schema import Config, Preset
from rlexp.errors import Refusal

MAX_WORKERS = 1024
MAX_LAG = 1024


class Unused(NamedTuple):
    value: Any  # What the resolved config holds in its place.
    reason: str


def unused_keys(config: Config) -> dict[str, Unused]:
    """The keys that have no effect in this combination."""
    algo, backend = config.algo, config.backend
    unused = {}
    if algo.objective == "policy_gradient":
        reason = "the policy-gradient objective takes one step on the whole batch"
        unused["algo.epochs"] = Unused(1, reason)
        unused["algo.minibatch_size"] = Unused(None, reason)
        unused["algo.num_minibatches"] = Unused(1, reason)
    if algo.objective != "clip":
        unused["algo.clip"] = Unused(None, "only the clip objective clips")
    if backend.name == "sync":
        unused["num_workers"] = Unused(0, "backend=sync has no workers")
    if backend.name != "runners":
        unused["backend.lag"] = Unused(None, "only backend=runners lags")
    if backend.name != "runners" or backend.lag != "free":
        unused["backend.queue_size"] = Unused(None, "only free-running runners queue ahead")
    return unused


def resolve(config: Config, *, free_cores: int) -> Config:
    config = with_values(config, {key: u.value for key, u in unused_keys(config).items()})
    _check_required(config)
    plan = plan_batch(config)
    stale = config.backend.lag not in (None, 0)
    automatic = {
        "engine": "fused",
        "device": "cpu",
        "network.name": "mlp",
        "algo.correction": "vtrace" if stale else "none",
    }
    return with_values(
        config,
        {key: value for key, value in automatic.items() if value_of(config, key) == "auto"}
        | {
            "num_envs": plan.num_envs,
            "steps_per_update": plan.steps_per_update,
            "samples_per_update": plan.samples_per_update,
            "num_workers": _num_workers(config, plan.num_envs, free_cores),
            "algo.minibatch_size": plan.minibatch_size,
            "algo.num_minibatches": plan.num_minibatches,
            "preset": Preset(),
        },
    )


def cores_needed(config: Config) -> int:
    """How many processes of a resolved config work at the same time."""
    overlapping = config.backend.lag not in (None, 0)
    return max(1, (config.num_workers or 0) + overlapping)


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


def _check_required(config: Config) -> None:
    unused = unused_keys(config)
    for key in ("algo.clip", "backend.lag", "backend.queue_size"):
        if key not in unused and value_of(config, key) is None:
            raise Refusal(f"{key} cannot be null here.")
    for key in ("backend.lag", "backend.queue_size"):
        if isinstance(length := value_of(config, key), int) and length > MAX_LAG:
            raise Refusal(f"{key}={length} is over the limit of {MAX_LAG}.")


def _num_workers(config: Config, num_envs: int, free_cores: int) -> int:
    workers = config.num_workers
    if config.backend.name == "sync":
        return 0
    if workers is None:
        # Only under async is the result the same for any number of workers.
        return min(num_envs, free_cores if config.backend.name == "async" else 2)
    if not 1 <= workers <= min(num_envs, MAX_WORKERS):
        raise Refusal(
            f"num_workers={workers} must be from 1 to num_envs={num_envs}, "
            f"and at most {MAX_WORKERS}."
        )
    return workers
