"""From an env's config to copies of the env."""

import copy
import inspect
import os
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, find_highest_version, load_env_creator

from rlexp.config.schema import Env, Wrapper
from rlexp.envs.extras import missing_extra
from rlexp.envs.locate import Loader, absolute
from rlexp.errors import Refusal, as_failure, suggest
from rlexp.processes.quick_exit import cancel_quick_exit

TWINNED_IDS = (
    "CartPole-v1",
    "Acrobot-v1",
    "MountainCar-v0",
    "MountainCarContinuous-v0",
    "Pendulum-v1",
)
_VARIABLE = r"\$\{oc\.env:\s*(\w+)\s*(?:,\s*([^}]*))?\}"
_SHORTEST_SECRET = 8  # A shorter value would be found in text that has nothing to do with it.


def resolve_env(config: Env) -> Env:
    """Check that the env can be found, without making one, and settle `compiled` and paths."""
    wrappers = [Wrapper(each) if isinstance(each, str) else each for each in config.wrappers]
    config = replace(
        config,
        id=absolute(config.id),
        wrappers=tuple(replace(wrapper, id=absolute(wrapper.id)) for wrapper in wrappers),
    )
    maker = EnvMaker(config)
    spec = maker.spec
    if spec is not None:
        source, colon, _ = config.id.rpartition(":")
        config = replace(config, id=source + colon + spec.id)
    has_twin = (
        spec is not None
        and config.id in TWINNED_IDS
        and str(spec.entry_point).startswith("gymnasium.envs.classic_control.")
        and not (config.kwargs or config.wrappers or spec.kwargs or spec.additional_wrappers)
        and not (config.info_keys or config.life_loss_ends_episode)
        and not (config.latency_ms or config.jitter_ms or config.realtime_hz)
    )
    if config.compiled is True and not has_twin:
        raise Refusal(
            f"env.compiled=true needs one of {', '.join(TWINNED_IDS)}, "
            "without env.kwargs, env.wrappers, env.info_keys or a pace."
        )
    stagger = time_limit(config, spec) if config.stagger is True else int(config.stagger)
    if stagger is None:
        raise Refusal("env.stagger=true needs a time limit. Give a number of steps in its place.")
    compiled = has_twin and config.compiled is not False
    return replace(config, compiled=compiled, stagger=stagger, source_hash=maker.source_hash())


def time_limit(config: Env, spec: EnvSpec | None) -> int | None:
    return config.max_episode_steps or (spec.max_episode_steps if spec else None)


class EnvMaker:
    """Finds the env and its wrappers once, and makes a copy at each call."""

    def __init__(self, config: Env) -> None:
        self.config = config
        self.spec: EnvSpec | None = None
        loader = Loader()
        self.source_hash = loader.source_hash
        try:
            self._factory = self._find_env(loader)
            self._wrappers = [
                (loader.attribute(wrapper.id, "env.wrappers"), wrapper.kwargs)
                for wrapper in config.wrappers
                if isinstance(wrapper, Wrapper)
            ]
        except gym.error.DependencyNotInstalled as error:
            raise missing_extra(f"env.id={config.id}", error) from None
        except Refusal:
            raise
        except (Exception, SystemExit) as error:
            raise as_failure(error, f"loading env.id={config.id}") from None
        for wrapper, kwargs in self._wrappers:
            _check_arguments(wrapper, "env.wrappers", None, **kwargs)
        registered: dict[str, Any] = self.spec.kwargs if self.spec else {}
        _check_arguments(self._factory, "env.kwargs", **registered | config.kwargs)
        self._kwargs = _with_environment(config.kwargs)

    def __call__(self) -> gym.Env:
        kwargs, limit = copy.deepcopy(self._kwargs), self.config.max_episode_steps
        if self.spec:
            env = gym.make(self.spec, max_episode_steps=limit, disable_env_checker=True, **kwargs)
        else:
            env = self._factory(**kwargs)
            if not isinstance(env, gym.Env):
                raise Refusal(
                    f"env.id={self.config.id} made {type(env)}. Derive it from gymnasium.Env; "
                    "reset then returns (observation, info), and step five values."
                )
            if limit:
                env = _with_time_limit(env, limit)
        for wrapper, wrapper_kwargs in self._wrappers:
            try:
                env = wrapper(env, **_with_environment(wrapper_kwargs))
            except gym.error.DependencyNotInstalled as error:
                raise missing_extra("env.wrappers", error) from None
        for layer in _layers(env):
            if isinstance(layer, gym.wrappers.NormalizeObservation | gym.wrappers.NormalizeReward):
                raise Refusal(
                    f"env.id or env.wrappers: {type(layer).__name__} would falsify evaluation, "
                    "whose copies start without its statistics. Use env.normalize_obs or "
                    "env.normalize_reward."
                )
        return env

    def secrets(self) -> dict[str, str]:
        """The environment variables that the config names, and those named like credentials."""
        named = {name for name, _ in re.findall(_VARIABLE, repr(self.config))}
        return {
            name: value
            for name, value in os.environ.items()
            if (name in named or name.endswith(("_KEY", "TOKEN", "SECRET", "PASSWORD")))
            and len(value) >= _SHORTEST_SECRET
        }

    def _find_env(self, loader: Loader) -> Callable[..., Any]:
        reference = self.config.id
        source, _, name = reference.rpartition(":")
        if reference.endswith(".py"):
            raise Refusal(f"env.id={reference} names no class. Write it as {reference}:MyEnv.")
        if source:
            with warnings.catch_warnings():
                # A file that registers its env does so again for each run.
                warnings.filterwarnings("ignore", ".*Overriding environment")
                module = loader.module(source, "env.id")
            if name.isidentifier() and (hasattr(module, name) or _spec(name) is None):
                return loader.attribute(reference, "env.id")
        if _spec(name) is None and re.search(r"^ALE/|NoFrameskip-|-v[04]$", name):
            _register_atari(name)
        if (spec := _spec(name)) is None:
            hint = suggest(name, gym.registry)
            raise Refusal(f"env.id={reference} is not a registered Gymnasium id.{hint}")
        self.spec = spec
        entry_point: Any = spec.entry_point
        return entry_point if callable(entry_point) else load_env_creator(entry_point)


def _register_atari(name: str) -> None:
    try:
        import ale_py
    except ImportError as error:
        if re.search(r"^ALE/|NoFrameskip-", name):
            raise gym.error.DependencyNotInstalled("ale-py is not installed") from error
    else:
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)  # It would greet at length.
        cancel_quick_exit()  # It would report leaks.


def _layers(env: gym.Env) -> Iterator[gym.Wrapper]:
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def _with_time_limit(env: gym.Env, limit: int) -> gym.Env:
    """In place of any limit that it came with, which might be shorter."""
    for layer in _layers(env):
        if isinstance(layer, gym.wrappers.TimeLimit):
            layer._max_episode_steps = limit
            return env
    return gym.wrappers.TimeLimit(env, limit)


def _spec(name: str) -> EnvSpec | None:
    """The registered env; as in Gymnasium, a name without a version means the latest."""
    namespace, _, bare_name = name.rpartition("/")
    latest = f"{name}-v{find_highest_version(namespace or None, bare_name)}"
    return gym.registry.get(name) or gym.registry.get(latest)


def _check_arguments(function: Callable[..., Any], key: str, /, *args: Any, **kwargs: Any) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        unknown = next((name for name in kwargs if name not in signature.parameters), "")
        hint = suggest(unknown, signature.parameters)
        name = getattr(function, "__name__", "the env")
        raise Refusal(f"{key} does not fit {name}: {error}.{hint}") from None


def _with_environment(value: Any) -> Any:
    """A copy with each `${oc.env:NAME}` filled in. Only now, so that no record holds a secret."""

    def look_up(match: re.Match[str]) -> str:
        name, default = match.groups()
        if (found := os.environ.get(name, default)) is None:
            raise Refusal(f"env.kwargs: the environment variable {name} is not set.")
        return found

    if isinstance(value, dict):
        return {key: _with_environment(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_environment(item) for item in value]
    if isinstance(value, str):
        return re.sub(_VARIABLE, look_up, value)
    return value
