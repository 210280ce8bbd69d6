"""Whether a run can go on as it was planned, and from how much of its checkpoint."""

from pathlib import Path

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
from rlexp.training.checkpoint import COLLECTORS, Checkpoint, checkpoint_to_resume
from rlexp.training.prepare import own_code


def check_resumable(config: Config, folder: Path) -> Checkpoint | None:
    """Raises a refusal before anything is written, so that mending its cause is enough."""
    check_sources(config, EnvMaker(config.env))
    return checkpoint_to_resume(folder)


def check_sources(config: Config, maker: EnvMaker) -> None:
    if edited := edited_sources(config, maker):
        raise Refusal(
            f"The source of {edited[0]} has changed since the run was planned. "
            "Put it back, or start a new run."
        )


def edited_sources(config: Config, maker: EnvMaker | None) -> list[str]:
    """The settings whose files have changed. The env's are looked at only if it is given."""
    hashes = {"env.id": maker.source_hash()} if maker else {}
    hashes |= {key: load_own(reference, key)[1] for key, reference in own_code(config).items()}
    return [
        f"{key}={value_of(config, key)}"
        for key, found in hashes.items()
        if found != getattr(config, key.partition(".")[0]).source_hash
    ]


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
