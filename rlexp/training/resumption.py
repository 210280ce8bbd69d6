"""Whether a run can go on as it was planned, and from how much of its checkpoint."""

from rlexp.arrays import State
from rlexp.config.resolve import value_of
from rlexp.config.schema import Config
from rlexp.envs.locate import load_own
from rlexp.envs.make import EnvMaker
from rlexp.envs.restorable import why_not_restorable
from rlexp.envs.snapshot import why_lost
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Activity
from rlexp.errors import Refusal
from rlexp.training.checkpoint import COLLECTORS, Checkpoint
from rlexp.training.prepare import own_code


def check_sources(config: Config, maker: EnvMaker) -> None:
    hashes = {"env.id": maker.source_hash()}
    hashes |= {key: load_own(reference, key)[1] for key, reference in own_code(config).items()}
    for key, found in hashes.items():
        if found != getattr(config, key.partition(".")[0]).source_hash:
            raise Refusal(
                f"The source of {key}={value_of(config, key)} has changed since the run was "
                "planned. Put it back, or start a new run."
            )


def usable_state(
    checkpoint: Checkpoint, spaces: Spaces, maker: EnvMaker, activity: Activity
) -> tuple[State, str | None]:
    """The checkpoint's arrays, without the envs' if those cannot be relied on, and then why not."""
    if spaces != checkpoint.spaces:
        raise Refusal(f"env.id={maker.config.id} no longer has the spaces that the run saw.")
    state, reason = checkpoint.state, why_lost(checkpoint.state)
    if not reason and not maker.config.compiled:
        reason = why_not_restorable(maker, spaces, activity)
    if reason:
        state = {name: array for name, array in state.items() if not name.startswith(COLLECTORS)}
    return state, reason
