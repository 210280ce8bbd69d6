"""How fast the training loop runs, from about a second of it."""

from contextlib import ExitStack, nullcontext, suppress
from time import perf_counter

from rlexp.collect.collector import open_collector
from rlexp.config.schema import Config
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.processes.signals import Interrupts
from rlexp.training.device import using_device
from rlexp.training.learner import Learner, rehearse
from rlexp.training.loop import train
from rlexp.training.teams.peers import copies_of
from rlexp.training.teams.team import Team
from rlexp.training.threads import limited_threads

_LEAST_UPDATES = 3


class _Enough(Exception):
    pass


class _Timer:
    """A `Recorder`. The first update is not timed, since runners start it with empty queues."""

    learning = nullcontext()

    def __init__(self, seconds: float) -> None:
        self._seconds, self._start = seconds, 0.0
        self.updates, self.elapsed = -1, 0.0

    def record(self) -> None:
        self.updates += 1
        self._start = self._start or perf_counter()
        self.elapsed = perf_counter() - self._start
        if self.elapsed > self._seconds and self.updates >= _LEAST_UPDATES:
            raise _Enough


def steps_per_second(config: Config, seconds: float) -> float:
    """Of a resolved config with a central learner, and a budget that outlasts the trial."""
    timer, team, maker = _Timer(seconds), Team(config), EnvMaker(config.env)
    with suppress(_Enough), ExitStack() as stack:
        supervisor = stack.enter_context(Supervisor(config.env.timeout_s).running())
        stack.enter_context(limited_threads(config))
        stack.enter_context(using_device(config))
        spaces = probe_spaces(maker, supervisor.activity)
        learner = Learner(config, spaces, team)
        around = copies_of(config, 0, 1), spaces, learner.policy, supervisor, maker
        collector = stack.enter_context(
            open_collector(config, *around, meanwhile=lambda: rehearse(config, spaces))
        )
        train(team, collector, learner, timer, Interrupts())
    return timer.updates * team.plan.samples_per_update / timer.elapsed
