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
    algo, backend, network = config.algo, config.backend, config.network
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
            {"env.normalize_reward": False, "env.clip_reward": False},
        ),
        (not config.env.clip_reward, "rewards are clipped", {"env.normalize_reward": False}),
        (
            network.is_recurrent,
            "only network=lstm and network=gru remember",
            {"network.memory": None, "algo.sequence_length": None},
        ),
        (
            network.module is None,
            "network.module is the whole network",
            _nulls("network", "encoder", "hidden")
            | {"network.activation": "tanh", "network.shared": False},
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


def torch_feature(config: Config) -> str | None:
    """A setting that the fused engine cannot serve, if there is one."""
    features = {
        "algo.optimizer=kfac": config.algo.optimizer == "kfac",
        f"algo.objective={config.algo.objective}": config.algo.has_own_objective,
        "network.module": config.network.module is not None,
        f"network={config.network.name}": config.network.is_recurrent,
        "An env with images": config.env.has_images,
        "device=cuda": config.device == "cuda",
        f"threads={config.threads}": config.threads > 1,
    }
    return next((feature for feature, used in features.items() if used), None)


def check_combination(config: Config) -> None:
    """Of a config whose unused keys have been blanked."""
    algo, backend, env = config.algo, config.backend, config.env
    central, proximal = algo.topology == "central", algo.objective != "policy_gradient"
    kfac, imitates = algo.optimizer == "kfac", algo.reward == "discriminator"
    network, needs_torch = config.network, torch_feature(config)
    convolves = network.name == "cnn" or network.encoder in ("nature", "resnet")
    conflicts = {
        f"{needs_torch} needs engine=torch": bool(needs_torch) and config.engine == "fused",
        f"{'network=cnn' if network.name == 'cnn' else f'network.encoder={network.encoder}'} "
        f"needs images, and env.id={env.id} has none": convolves and not env.has_images,
        f"network.module cannot go with network={network.name}": network.module is not None
        and network.name not in ("auto", "custom"),
        "network.name=custom needs network.module": network.name == "custom" and not network.module,
        f"network={network.name} cannot go with network.encoder={network.encoder}": (
            (network.name == "mlp" and convolves)
            or (network.name, network.encoder) == ("cnn", "flat")
        ),
        "algo.optimizer=kfac needs network=mlp or network=cnn": kfac
        and (network.is_recurrent or network.module is not None),
        "algo.reward=discriminator cannot judge images": imitates and env.has_images,
        "algo.reward=discriminator cannot go with env.life_loss_ends_episode": imitates
        and env.life_loss_ends_episode,
        "algo.topology=hogwild shares weights in the CPU's memory, so it needs "
        "device=cpu": algo.topology == "hogwild" and config.device == "cuda",
        f"backend={backend.name} cannot serve algo.topology={algo.topology}, "
        "where each worker collects for itself": not central and backend.name != "sync",
        "algo.topology=hogwild takes one step per rollout, so it needs "
        "algo.objective=policy_gradient": algo.topology == "hogwild" and proximal,
        "algo.optimizer=kfac has its own trust region, so it needs "
        "algo.objective=policy_gradient": kfac and proximal,
        "algo.optimizer=kfac needs algo.topology=central": kfac and not central,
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
