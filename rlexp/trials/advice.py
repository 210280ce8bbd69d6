"""Which backend, and how many workers: each is tried on rollouts short enough to be quick."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rlexp.config.overrides import key_of
from rlexp.config.plan import plan_batch
from rlexp.config.resolve import MAX_WORKERS, with_values
from rlexp.config.schema import Backend, Config
from rlexp.errors import Refusal
from rlexp.processes.cores import available_cores
from rlexp.terminal import say
from rlexp.training.prepare import describe, prepare
from rlexp.trials.shrink import with_shape
from rlexp.trials.speed import steps_per_second

_TRIAL_SECONDS = 1.5
_UPDATE_SECONDS = 0.4  # T is shortened until an update in one process takes no longer.
_WORTH_MORE_WORKERS = 1.1
_NEAR_ENOUGH = 0.95  # Within this of the fastest, the simpler choice wins.
_ENDLESS = 10**7


class Choice(NamedTuple):
    backend: str
    workers: int
    speed: float

    @property
    def overrides(self) -> list[str]:
        return [f"backend={self.backend}"] + [f"num_workers={self.workers}"] * bool(self.workers)


def advise(config: Config, arguments: Sequence[str]) -> None:
    if config.algo.topology != "central":
        raise Refusal(f"algo={config.algo.name} has no backend to choose: each worker collects.")
    if config.env.realtime_hz:
        raise Refusal("env.realtime_hz fixes the speed. Use backend=runners backend.lag=free.")
    lag, correction = config.backend.lag, config.algo.correction
    config = prepare(with_values(config, {"backend": Backend(), "num_workers": None}))
    say(f"{describe(config).splitlines()[1]}\nCores here: {available_cores()}.\n")
    say(f"{'backend':8}{'workers':>8}{'steps/s':>12}{'whole run':>13}")
    choices = []
    for choice in _try_each(config, lag, correction):
        choices.append(choice)
        seconds = plan_batch(config).env_steps / choice.speed
        say(f"{choice.backend:8}{choice.workers:8}{choice.speed:12,.0f}{seconds:11,.1f} s")

    kept = [each for each in arguments if not key_of(each).startswith(("backend", "num_workers"))]
    best, same = _best(choices), _best([each for each in choices if each.backend != "runners"])
    stale = [f"backend.lag={lag}"] * (best.backend == "runners")
    say(f"\nFastest:\n  {shlex.join(['rlexp', 'train', *kept, *best.overrides, *stale])}")
    if best != same:
        say("Runners learn from stale data. The fastest with the same result as one process:")
        say(f"  {shlex.join(['rlexp', 'train', *kept, *same.overrides])}")
    if best.workers and available_cores() > 1:
        say("In a sweep of many runs, backend=sync keeps each core busy with a run of its own.")


def _best(choices: list[Choice]) -> Choice:
    fastest = max(each.speed for each in choices)
    return next(each for each in choices if each.speed >= _NEAR_ENOUGH * fastest)


def _try_each(config: Config, lag: object, correction: str) -> Iterator[Choice]:
    """Workers double up to the number of cores, and past it while that pays, as for idle envs."""
    plan, cores = plan_batch(config), available_cores()
    steps = 1
    for _ in range(2):  # Updates of one step are mostly overhead, so the first guess is low.
        rough = steps_per_second(with_shape(config, plan.num_envs, steps, _ENDLESS), 0.05)
        steps = min(plan.steps_per_update, max(1, int(rough * _UPDATE_SECONDS / plan.num_envs)))

    def tried(name: str, workers: int) -> Choice:
        backend = Backend(name, lag)  # type: ignore[arg-type]
        values = {"backend": backend, "num_workers": workers, "algo.correction": correction}
        # Workers are quicker, and runners need long rollouts to even out slow steps.
        length = min(plan.steps_per_update, steps * max(workers, 1))
        trial = with_shape(with_values(config, values), plan.num_envs, length, _ENDLESS)
        return Choice(name, workers, steps_per_second(trial, _TRIAL_SECONDS))

    yield tried("sync", 0)
    most = min(plan.num_envs, MAX_WORKERS)
    counts = sorted({min(count, most) for count in (cores, *(2**n for n in range(11)))})
    for name in ("async", "runners"):
        before = 0.0
        for workers in counts[name == "async" :]:
            yield (choice := tried(name, workers))
            if workers >= cores and choice.speed < _WORTH_MORE_WORKERS * before:
                break
            before = choice.speed
