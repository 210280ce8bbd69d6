"""The batch plan: N, T, B, minibatches and the budget, checked against each other."""

import math
from dataclasses import dataclass, replace

from rlexp.config.schema import Config
from rlexp.errors import Refusal

MAX_SAMPLES_PER_UPDATE = 2**31 - 1


@dataclass(frozen=True)
class BatchPlan:
    num_envs: int  # N
    steps_per_update: int  # T
    num_minibatches: int
    epochs: int
    updates: int

    @property
    def samples_per_update(self) -> int:  # B
        return self.num_envs * self.steps_per_update

    @property
    def minibatch_size(self) -> int:
        """Of the largest minibatch; the others have at most one sample fewer."""
        return -(-self.samples_per_update // self.num_minibatches)

    @property
    def gradient_steps(self) -> int:
        return self.updates * self.epochs * self.num_minibatches

    @property
    def env_steps(self) -> int:
        return self.updates * self.samples_per_update

    def share(self, workers: int) -> BatchPlan:
        """What each of so many workers collects and learns from."""
        return replace(self, num_envs=self.num_envs // workers)


def plan_batch(config: Config) -> BatchPlan:
    num_envs, steps = _shape(config)
    samples = num_envs * steps
    if config.total_steps < samples:
        raise Refusal(
            f"total_steps={config.total_steps} is less than one update of "
            f"samples_per_update={samples}."
        )
    minibatches = _num_minibatches(config, samples)
    updates = config.total_steps // samples
    return BatchPlan(num_envs, steps, minibatches, config.algo.epochs, updates)


def split(count: int, parts: int) -> list[range]:
    """Consecutive ranges that cover `range(count)` and differ in length by one at most."""
    return [range(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


def _shape(config: Config) -> tuple[int, int]:
    """(N, T). Any two of N, T and B fix the third; the preset makes up for fewer."""
    envs, steps, samples = config.num_envs, config.steps_per_update, config.samples_per_update
    origins = {"num_envs": "", "samples_per_update": ""}
    if sum(number is not None for number in (envs, steps, samples)) < 2:
        preset = config.preset
        if preset.samples_per_update is None:
            raise Refusal("Set two of num_envs, steps_per_update and samples_per_update.")
        if envs is not None:
            samples = preset.samples_per_update
            origins["samples_per_update"] = " (the preset's)"
        else:
            envs, origins["num_envs"] = preset.num_envs, " (the preset's)"
            if samples is None:
                steps = steps or preset.steps_per_update

    if envs and steps:
        if samples not in (None, envs * steps):
            raise Refusal(
                f"num_envs={envs} × steps_per_update={steps} is not samples_per_update={samples}. "
                f"Set samples_per_update={envs * steps}, or set only two of the three."
            )
        samples = envs * steps
    assert samples is not None
    if samples > MAX_SAMPLES_PER_UPDATE:
        raise Refusal(f"samples_per_update={samples} is over {MAX_SAMPLES_PER_UPDATE:,}.")

    key, factor = ("num_envs", envs) if envs else ("steps_per_update", steps)
    assert factor is not None
    if samples % factor:
        below = samples // factor * factor
        raise Refusal(
            f"{key}={factor}{origins.get(key, '')} does not divide "
            f"samples_per_update={samples}{origins['samples_per_update']}. Nearest that work: "
            f"{key}={_either(_nearest_divisors(samples, factor))}; "
            f"samples_per_update={_either([below, below + factor])}."
        )
    return envs or samples // factor, steps or samples // factor


def _nearest_divisors(number: int, near: int) -> list[int]:
    small = [d for d in range(1, math.isqrt(number) + 1) if number % d == 0]
    divisors = small + [number // d for d in small]
    return [max(d for d in divisors if d < near), min((d for d in divisors if d > near), default=0)]


def _either(numbers: list[int]) -> str:
    return " or ".join(str(number) for number in numbers if number)


def _num_minibatches(config: Config, samples: int) -> int:
    size, count = config.algo.minibatch_size, config.algo.num_minibatches
    if count is None:
        # A held count is the one that the size gives at the preset's B.
        preset, holds_count = config.preset, config.algo.hold == "num_minibatches"
        measured_at = (holds_count and preset.samples_per_update) or samples
        count = -(-measured_at // (size or preset.minibatch_size or measured_at))
        size = None
    if count > samples:
        raise Refusal(f"algo.num_minibatches={count} is more than samples_per_update={samples}.")
    if size is not None and size != -(-samples // count):
        raise Refusal(
            f"algo.minibatch_size={size} and algo.num_minibatches={count} disagree for "
            f"samples_per_update={samples}. Set only one of them."
        )
    return count
