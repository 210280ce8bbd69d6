"""What a run would stumble over, found in seconds."""

import tempfile
from dataclasses import replace
from pathlib import Path

from rlexp.config.convert import recorded
from rlexp.config.plan import plan_batch
from rlexp.config.resolve import with_values
from rlexp.config.schema import Config
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.restorable import follows_its_seed, why_not_restorable
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.record.writing import create_run
from rlexp.terminal import say
from rlexp.training.checkpoint import load_checkpoint
from rlexp.training.limits import check_memory
from rlexp.training.prepare import describe, prepare
from rlexp.training.run import run
from rlexp.trials.shrink import with_shape

_STEPS, _EVALUATION_STEPS = 16, 200


class _Quiet:
    say = staticmethod(say)

    def progress(self, fraction: float) -> None:
        pass


def check(config: Config) -> None:
    """Raises what the run would."""
    config = prepare(config)
    say(describe(config))
    with Supervisor(config.env.timeout_s).running() as supervisor:
        maker = EnvMaker(config.env)
        spaces = probe_spaces(maker, supervisor.activity)
        say(_describe_spaces(spaces))
        check_memory(config, plan_batch(config), spaces)
        if config.algo.topology == "hogwild" or config.env.realtime_hz:
            say("This run depends on scheduling: it will not repeat or resume exactly.")
        elif not config.env.compiled:
            _check_repeating(maker, spaces, supervisor)
    weights = _try_training(config)
    say(f"Network: {weights:,} weights.\nTwo small updates and an evaluation ran without fault.")


def _describe_spaces(spaces: Spaces) -> str:
    images = ", ".join(str(slot.space.image_shape()) for slot in spaces.images)
    seen = [f"{spaces.features:,} features"] * bool(spaces.features)
    seen += [f"images of (channels, height, width) {images}"] * bool(images)
    masks = ", with masks" * spaces.masked
    return f"Observations: {' and '.join(seen)}.\nActions: {spaces.action.gymnasium()}{masks}."


def _check_repeating(maker: EnvMaker, spaces: Spaces, supervisor: Supervisor) -> None:
    if not follows_its_seed(maker, spaces, supervisor.activity):
        say(
            "Seeding: two copies with one seed differ, so runs will not repeat. Call "
            "super().reset(seed=seed), and draw from self.np_random."
        )
    elif reason := why_not_restorable(maker, spaces, supervisor.activity):
        say(f"Seeding: repeatable.\nResuming: episodes will start again, since {reason}.")
    else:
        say("Seeding: repeatable.\nResuming: the env's state is restored exactly.")


def _try_training(config: Config) -> int:
    """Returns the number of weights."""
    # A launcher finds GPUs and cores for the run itself, which this machine may lack.
    elsewhere = config.launcher.name != "local"
    workers = min(config.num_workers or 0, 2)
    small = with_shape(replace(config, num_workers=workers), 2, _STEPS, updates=2)
    small = with_values(
        small,
        {
            "device": "cpu" if elsewhere else config.device,
            "eval.points": 1,
            "eval.episodes": 1,
            "eval.max_episode_steps": _EVALUATION_STEPS,
            "wandb.mode": "disabled",
        },
    )
    with tempfile.TemporaryDirectory() as folder:
        run(small, create_run(folder, recorded(small)), _Quiet(), shared_cores=False)
        state = load_checkpoint(Path(folder)).state
    return sum(array.size for name, array in state.items() if name.startswith("weights/"))
