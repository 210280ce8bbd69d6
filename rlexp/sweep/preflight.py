"""Looks at each of a sweep's envs once, so that what every run would refuse is refused first."""

from collections.abc import Sequence
from contextlib import suppress

from rlexp.config.schema import Config
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.errors import RunFailure
from rlexp.learn.demonstrations import load_demonstrations
from rlexp.processes.channel import Channel
from rlexp.processes.worker import Worker, wait_for_all


def preflight(configs: Sequence[Config]) -> None:
    doubtful = [config for config in configs if config.algo.expert or not config.env.compiled]
    distinct = {repr((config.env, config.algo.expert)): config for config in doubtful}
    if not distinct:
        return
    # In a worker, since an env may crash. That is then its own runs' failure, not the sweep's.
    worker = Worker("the check", _inspect, list(distinct.values()))
    try:
        with suppress(RunFailure):
            wait_for_all([worker])
    finally:
        worker.kill()


def _inspect(channel: Channel, configs: Sequence[Config]) -> None:
    for config in configs:
        with suppress(RunFailure), Supervisor(config.env.timeout_s).running() as supervisor:
            spaces = probe_spaces(EnvMaker(config.env), supervisor.activity)
            if config.algo.expert:
                load_demonstrations(config.algo.expert, spaces)
    channel.ring()
