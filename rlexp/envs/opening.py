"""Getting a batch of copies going in this process."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import numpy as np

from rlexp.arrays import Array, State, allocate
from rlexp.config.schema import Env
from rlexp.envs.actions import random_actions
from rlexp.envs.batch import Copies, EnvBatch, Started, step_fields
from rlexp.envs.gym_batch import GymBatch
from rlexp.envs.make import EnvMaker
from rlexp.envs.mujoco_timers import without_timers
from rlexp.envs.pace import PacedBatch
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Activity
from rlexp.seeds import derive, global_generators

if TYPE_CHECKING:
    from rlexp.envs.twin_batch import TwinBatch


def probe_spaces(maker: EnvMaker, activity: Activity) -> Spaces:
    with (
        global_generators(0),
        GymBatch(maker, maker.config, Copies(0, range(1), 1), activity) as batch,
    ):
        return batch.find_spaces()


@contextmanager
def open_batch(
    config: Env, spaces: Spaces, copies: Copies, activity: Activity, maker: EnvMaker
) -> Iterator[Started]:
    with ExitStack() as stack:
        if config.compiled:
            from rlexp.envs.twin_batch import twin_batch  # Other envs' workers do without Numba.

            envs: TwinBatch | GymBatch = twin_batch(config, copies.key, copies.numbers)
        else:
            paced = config.latency_ms or config.jitter_ms or config.realtime_hz
            envs = (PacedBatch if paced else GymBatch)(maker, config, copies, activity)
            stack.enter_context(envs).use(spaces)
            stack.enter_context(without_timers(envs.envs[0]))
        arrays = allocate(step_fields(config, spaces, len(copies.numbers)))

        def restart(start: int) -> Array:
            envs.reset(arrays["obs"], start)
            if config.stagger:
                _stagger(envs, copies, spaces, config.stagger, arrays)
            return arrays["obs"]

        obs = restart(0)
        if isinstance(envs, PacedBatch):
            envs.set_pace(config)
        yield Started(envs, obs, copies, bool(config.stagger), restart)


def step_at_random(envs: EnvBatch, copies: Copies, spaces: Spaces, seed: int, step: State) -> None:
    """`step` holds the arrays of `step_fields`, perhaps for only the first few copies."""
    shape = copies.total, spaces.logits + spaces.continuous
    noise = np.random.default_rng(seed).standard_normal(shape)[copies.columns]
    step["action"][:] = random_actions(spaces, step["obs"], noise[: len(step["obs"])])
    envs.step(*step.values())


def _stagger(envs: EnvBatch, copies: Copies, spaces: Spaces, horizon: int, arrays: State) -> None:
    """Take random steps, from almost `horizon` for the run's first copy to none for its last."""
    head_starts = (copies.total - 1 - np.array(copies.numbers)) * horizon // copies.total
    for step in range(head_starts[0]):
        behind = np.count_nonzero(head_starts > step)
        rows = {name: array[:behind] for name, array in arrays.items()}
        step_at_random(envs, copies, spaces, derive(copies.key, "stagger", step), rows)
