"""Every key, with its type, range and default. Presets in conf/ state only what differs."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, JsonValue, with_config

from rlexp.config.launcher import Launcher
from rlexp.config.values import (
    AnyCase,
    Count,
    Fraction,
    NonNegative,
    Positive,
    Real,
    Reference,
    Text,
    Whole,
    Width,
)


@dataclass(frozen=True)
class Preset:
    """What presets suggest for the keys that are tied to each other, where the user is silent."""

    num_envs: Count | None = None
    steps_per_update: Count | None = None
    minibatch_size: Count | None = None

    @property
    def samples_per_update(self) -> int | None:
        return self.num_envs and self.steps_per_update and self.num_envs * self.steps_per_update


Objective = Literal["clip", "kl_penalty", "policy_gradient"]
OldPolicy = Literal["behaviour", "update_start", "previous_step", "ewma"]


@dataclass(frozen=True)
class Algo:
    name: Text = "custom"
    # Four of the five choices that make an algorithm. The fifth is the backend.
    objective: Annotated[Objective | Reference, AnyCase] = "clip"
    optimizer: Annotated[Literal["adam", "rmsprop", "kfac"], AnyCase] = "adam"
    reward: Annotated[Literal["env", "discriminator"], AnyCase] = "env"
    topology: Annotated[Literal["central", "averaged", "hogwild"], AnyCase] = "central"

    gamma: Fraction = 0.99
    gae_lambda: Fraction = 0.95
    correction: Annotated[Literal["auto", "vtrace", "none"], AnyCase] = "auto"
    normalize_advantages: bool = True
    advantage_span: Annotated[Real, Field(ge=1)] | None = 1.0
    entropy_coef: NonNegative = 0.0
    value_coef: NonNegative = 0.5

    epochs: Count = 1
    minibatch_size: Count | None = None
    num_minibatches: Count | None = None
    hold: Annotated[Literal["minibatch_size", "num_minibatches"] | None, AnyCase] = "minibatch_size"
    sequence_length: Count | None = 32
    clip: Positive | None = 0.2
    kl_coef: Positive | None = 1.0
    kl_penalty_target: Positive | None = 0.01
    target_kl: Positive | None = None
    old_policy: Annotated[OldPolicy | None, AnyCase] = "behaviour"
    decoupled: bool | None = True
    ewma_decay: Annotated[Fraction, Field(lt=1)] | None = 0.889

    lr: NonNegative = 3e-4
    lr_schedule: Annotated[Literal["linear", "constant"], AnyCase] = "linear"
    scaling: Annotated[Literal["fixed", "sqrt", "linear", "invariant"], AnyCase] = "fixed"
    optimizer_eps: Positive | None = 1e-5
    max_grad_norm: Positive | None = 0.5
    kfac_damping: Positive | None = 0.01
    kfac_max_kl: Positive | None = 0.001
    kfac_refresh_every: Count | None = 10

    act_with: Annotated[Literal["snapshot", "shared"] | None, AnyCase] = "snapshot"

    expert: Text | None = None
    discriminator_lr: Positive | None = 1e-3
    discriminator_epochs: Count | None = 1
    gradient_penalty: NonNegative | None = 10.0

    source_hash: Text | None = None  # Found, not set: it keeps runs of an edited objective apart.

    @property
    def has_own_objective(self) -> bool:
        return ":" in self.objective


@dataclass(frozen=True)
class Backend:
    name: Annotated[Literal["sync", "async", "runners"], AnyCase] = "sync"
    lag: Annotated[Whole | Literal["free"] | None, AnyCase] = 1
    queue_size: Count | None = 2
    take: Annotated[Literal["each", "first"] | None, AnyCase] = "each"


@dataclass(frozen=True)
class Wrapper:
    id: Text
    kwargs: dict[str, JsonValue] = field(default_factory=dict)


@dataclass(frozen=True)
class Env:
    name: Text = "gym"
    id: Text = "CartPole-v1"
    kwargs: dict[str, JsonValue] = field(default_factory=dict)
    wrappers: tuple[Text | Wrapper, ...] = ()
    max_episode_steps: Count | None = None
    normalize_obs: bool = True
    normalize_reward: bool = True
    clip_reward: bool = False
    life_loss_ends_episode: bool = False
    info_keys: Annotated[tuple[Text, ...], Field(max_length=64)] = ()
    compiled: Annotated[Literal["auto"] | bool, AnyCase] = "auto"
    stagger: Whole | bool = False
    latency_ms: NonNegative = 0.0
    jitter_ms: NonNegative = 0.0
    realtime_hz: Positive | None = None
    timeout_s: Positive = 300.0
    # Found, not set.
    source_hash: Text | None = None  # It keeps runs of an edited env apart.
    has_images: bool = False


@dataclass(frozen=True)
class Network:
    name: Annotated[Literal["auto", "mlp", "cnn", "lstm", "gru", "custom"], AnyCase] = "auto"
    module: Reference | None = None
    encoder: Annotated[Literal["auto", "nature", "resnet", "flat"] | None, AnyCase] = "auto"
    memory: Width | None = 128
    hidden: Annotated[tuple[Width, ...], Field(max_length=64)] | None = None
    activation: Annotated[Literal["tanh", "relu"], AnyCase] = "tanh"
    shared: bool = False
    log_std_init: Annotated[Real, Field(ge=-20, le=20)] = 0.0
    source_hash: Text | None = None  # Found, not set: it keeps runs of an edited module apart.

    @property
    def is_recurrent(self) -> bool:
        return self.name in ("lstm", "gru")

    @property
    def state_size(self) -> int:
        """How many numbers it carries from one step to the next."""
        return (self.memory or 0) * {"lstm": 2, "gru": 1}.get(self.name, 0)


@dataclass(frozen=True)
class Eval:
    points: Annotated[Whole, Field(le=500)] = 10
    episodes: Count = 10
    deterministic: bool = False
    max_episode_steps: Count = 100_000


@dataclass(frozen=True)
class Diagnostics:
    every: Annotated[Whole | Literal["auto"], AnyCase] = "auto"


@dataclass(frozen=True)
class Wandb:
    mode: Annotated[Literal["auto", "online", "offline", "disabled"], AnyCase] = "auto"
    project: Text | None = None
    entity: Text | None = None
    group: Text | None = None
    tags: tuple[Text, ...] = ()


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Config:
    """As composed it may hold `auto` and gaps; `rlexp.config.resolve` fills them in."""

    seed: Whole = 0
    total_steps: Count = 500_000
    num_envs: Count | None = None
    steps_per_update: Count | None = None
    samples_per_update: Count | None = None
    num_workers: Whole | None = None
    engine: Annotated[Literal["auto", "fused", "torch"], AnyCase] = "auto"
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    threads: Annotated[Count, Field(le=1024)] = 1
    checkpoint_every_s: Positive = 60.0
    algo: Algo = Algo()
    backend: Backend = Backend()
    env: Env = field(default_factory=Env)
    network: Network = Network()
    eval: Eval = Eval()
    diagnostics: Diagnostics = Diagnostics()
    wandb: Wandb = Wandb()
    preset: Preset = Preset()
    launcher: Launcher = field(default_factory=Launcher)
    output_dir: Text | None = None
    dry_run: bool = False


# These say how a run came about and not what it is, so its config.yaml leaves them out.
UNRECORDED_KEYS = ("preset", "launcher", "output_dir", "dry_run")

Tree = dict[str, Any]  # A config as plain nested containers.
