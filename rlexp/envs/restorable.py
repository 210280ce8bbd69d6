"""Tries an env out on spare copies, before a run relies on its seed or on a snapshot of it.

State can hide where no pickle sees it: in a module, a class or a simulator's own process.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from rlexp.arrays import State, allocate, load_into
from rlexp.envs.batch import Copies, step_fields
from rlexp.envs.gym_batch import GymBatch
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import step_at_random
from rlexp.envs.snapshot import why_lost
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Activity
from rlexp.errors import RunFailure
from rlexp.seeds import global_generators

_STEPS = 37  # Prime, so that few episodes end just there.
_COPY = Copies(0, range(1), 1, "spare copy")


def follows_its_seed(maker: EnvMaker, spaces: Spaces, activity: Activity) -> bool:
    played = []
    for _ in range(2):
        with _spare(maker, spaces, activity, start=0) as (batch, step):
            played.append(_play(batch, spaces, step))
    return played[0] == played[1]


def why_not_restorable(maker: EnvMaker, spaces: Spaces, activity: Activity) -> str | None:
    """Steps a copy on from a snapshot, and then a restored copy with the same actions."""
    with _spare(maker, spaces, activity, start=0) as (original, step):
        _play(original, spaces, step)
        saved, last_step = (
            {name: np.copy(array) for name, array in state.items()}
            for state in (original.snapshot(), step)
        )
        expected = _play(original, spaces, step)
    if reason := why_lost(saved):
        return reason
    try:
        with _spare(maker, spaces, activity, start=1) as (restored, step):
            restored.restore(saved)
            load_into(step, last_step)
            same = _play(restored, spaces, step) == expected
    except RunFailure as failure:
        return f"a restored copy of the env failed ({failure.cause})"
    return None if same else "a restored copy of the env does not go on as the original did"


@contextmanager
def _spare(
    maker: EnvMaker, spaces: Spaces, activity: Activity, start: int
) -> Iterator[tuple[GymBatch, State]]:
    config = replace(maker.config, info_keys=())  # Some are timings.
    step = allocate(step_fields(config, spaces, 1))
    with global_generators(start), GymBatch(maker, config, _COPY, activity) as batch:
        batch.use(spaces)
        batch.reset(step["obs"], start)
        yield batch, step


def _play(batch: GymBatch, spaces: Spaces, step: State) -> list[bytes]:
    seen = []
    for seed in range(_STEPS):
        step_at_random(batch, _COPY, spaces, seed, step)
        seen += [array.tobytes() for array in step.values()]
    return seen
