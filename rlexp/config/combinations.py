"""What combines with what: settings that contradict each other, and those that do nothing."""

from typing import Any, NamedTuple

from rlexp.config.schema import Config
from rlexp.errors import Refusal


class Unused(NamedTuple):
    value: Any  # What the resolved config holds in its place.
    reason: str


def drops_rollouts(config: Config) -> bool:
    """Whether runners never wait for the trainer, since their world would not."""
    runs_free = config.backend.name == "runners" and config.backend.lag == "free"
    return runs_free and config.env.realtime_hz is not None


def unused_keys(config: Config) -> dict[str, Unused]:
    """The keys that have no effect in this combination."""
    algo, backend = config.algo, config.backend
    proximal, runners = algo.objective != "policy_gradient", backend.name == "runners"
    rules: list[tuple[bool, str, dict[str, Any]]] = [
        (
            proximal,
            "the policy-gradient objective takes one step on the whole batch",
            {"algo.epochs": 1, "algo.num_minibatches": 1}
            | _nulls("algo", "minibatch_size", "hold", "old_policy", "target_kl"),
        ),
        (algo.objective == "clip", "only the clip objective clips", _nulls("algo", "clip")),
        (
            algo.objective == "kl_penalty",
            "only the kl_penalty objective has a penalty",
            _nulls("algo", "kl_coef", "kl_penalty_target"),
        ),
        (
            proximal and algo.old_policy != "behaviour",
            "it needs an old policy other than the behaviour policy",
            _nulls("algo", "decoupled"),
        ),
        (
            proximal and algo.old_policy == "ewma",
            "only algo.old_policy=ewma averages weights",
            _nulls("algo", "ewma_decay"),
        ),
        (
            algo.scaling != "invariant" or not proximal,
            "algo.scaling=invariant holds the number of minibatches",
            {"algo.hold": "num_minibatches"},
        ),
        (algo.normalize_advantages, "advantages are raw", _nulls("algo", "advantage_span")),
        (
            algo.optimizer == "kfac",
            "the optimiser is not K-FAC",
            _nulls("algo", "kfac_damping", "kfac_max_kl", "kfac_refresh_every"),
        ),
        (
            algo.optimizer != "kfac",
            "K-FAC has its own damping and trust region",
            _nulls("algo", "max_grad_norm", "optimizer_eps"),
        ),
        (algo.topology == "hogwild", "only A3C shares live weights", _nulls("algo", "act_with")),
        (
            algo.reward == "discriminator",
            "only GAIL has a discriminator",
            _nulls(
                "algo", "expert", "discriminator_lr", "discriminator_epochs", "gradient_penalty"
            ),
        ),
        (
            algo.reward == "env",
            "GAIL does not learn from the env's reward",
            {"env.normalize_reward": False},
        ),
        (
            backend.name != "sync" or algo.topology != "central",
            "backend=sync has no workers",
            {"num_workers": 0},
        ),
        (runners, "only backend=runners lags", _nulls("backend", "lag", "take")),
        (
            runners and backend.lag == "free",
            "only free-running runners queue ahead",
            _nulls("backend", "queue_size"),
        ),
    ]
    return {
        key: Unused(value, reason)
        for applies, reason, values in rules
        if not applies
        for key, value in values.items()
    }


def _nulls(section: str, *names: str) -> dict[str, Any]:
    return {f"{section}.{name}": None for name in names}


def check_combination(config: Config) -> None:
    """Of a config whose unused keys have been blanked."""
    algo, backend, env = config.algo, config.backend, config.env
    central, proximal = algo.topology == "central", algo.objective != "policy_gradient"
    kfac, imitates = algo.optimizer == "kfac", algo.reward == "discriminator"
    conflicts = {
        f"backend={backend.name} cannot serve algo.topology={algo.topology}, "
        "where each worker collects for itself": not central and backend.name != "sync",
        "algo.topology=hogwild takes one step per rollout, so it needs "
        "algo.objective=policy_gradient": algo.topology == "hogwild" and proximal,
        "algo.optimizer=kfac has its own trust region, so it needs "
        "algo.objective=policy_gradient": kfac and proximal,
        "algo.optimizer=kfac needs algo.topology=central": kfac and not central,
        "algo.optimizer=kfac needs engine=torch": kfac and config.engine == "fused",
        "algo.reward=discriminator needs algo.topology=central": imitates and not central,
        "algo.expert must name a demonstrations file or Minari dataset": imitates
        and not algo.expert,
        "algo.reward=discriminator needs algo.gamma below 1": imitates and algo.gamma == 1,
        "algo.scaling=invariant holds only for algo.old_policy=ewma with algo.epochs=1 and "
        "algo.decoupled=true": algo.scaling == "invariant"
        and (algo.old_policy, algo.epochs, algo.decoupled) != ("ewma", 1, True),
        "backend.take=first needs backend.lag=free, since an exact lag takes one rollout "
        "from each runner": backend.take == "first" and backend.lag != "free",
        "env.realtime_hz sets the pace of steps, so it cannot go with env.latency_ms or "
        "env.jitter_ms": bool(env.realtime_hz and (env.latency_ms or env.jitter_ms)),
    }
    for reason, holds in conflicts.items():
        if holds:
            raise Refusal(f"{reason}.")
