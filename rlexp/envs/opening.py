"""Getting a batch of copies going in this process."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import numpy as np

from rlexp.arrays import Array, allocate
from rlexp.config.schema import Env
from rlexp.envs.batch import Copies, EnvBatch, Started, step_fields
from rlexp.envs.gym_batch import GymBatch
from rlexp.envs.make import EnvMaker
from rlexp.envs.pace import PacedBatch
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Activity
from rlexp.seeds import derive

if TYPE_CHECKING:
    from rlexp.envs.twin_batch import TwinBatch


def probe_spaces(maker: EnvMaker, activity: Activity) -> Spaces:
    with GymBatch(maker, Copies(0, range(1), 1), activity) as batch:
        return batch.spaces


@contextmanager
def open_batch(
    config: Env, copies: Copies, activity: Activity, maker: EnvMaker
) -> Iterator[Started]:
    with ExitStack() as stack:
        if config.compiled:
            from rlexp.envs.twin_batch import twin_batch  # Other envs' workers do without Numba.

            spaces = probe_spaces(maker, activity)
            envs: TwinBatch | GymBatch = twin_batch(config, copies.key, copies.numbers)
        else:
            paced = config.latency_ms or config.jitter_ms or config.realtime_hz
            envs = (
                PacedBatch(maker, copies, activity) if paced else GymBatch(maker, copies, activity)
            )
            spaces = stack.enter_context(envs).spaces
        arrays = allocate(step_fields(spaces, len(copies.numbers)))
        envs.reset(arrays["obs"])
        if config.stagger:
            _stagger(envs, copies, spaces, config.stagger, arrays)
        if isinstance(envs, PacedBatch):
            envs.set_pace(config)
        yield Started(envs, arrays["obs"], copies, mid_episode=bool(config.stagger))


def _stagger(
    envs: EnvBatch, copies: Copies, spaces: Spaces, horizon: int, arrays: dict[str, Array]
) -> None:
    """Take random steps, from almost `horizon` for the run's first copy to none for its last."""
    head_starts = (copies.total - 1 - np.array(copies.numbers)) * horizon // copies.total
    shape = copies.total, spaces.action_size
    for step in range(head_starts[0]):
        generator = np.random.default_rng(derive(copies.key, "stagger", step))
        if spaces.action_choices:
            actions: Array = generator.integers(spaces.action_choices, size=shape)
        else:
            actions = generator.standard_normal(shape)
        arrays["action"][:] = actions[copies.columns]
        behind = np.count_nonzero(head_starts > step)
        envs.step(*(array[:behind] for array in arrays.values()))
