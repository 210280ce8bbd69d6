"""The training loop: the only one, for every algorithm, backend and engine."""

from contextlib import AbstractContextManager
from typing import Protocol

from rlexp.collect.collector import Collector
from rlexp.processes.signals import Interrupts
from rlexp.training.learner import Learner
from rlexp.training.teams.team import Team


class Recorder(Protocol):
    @property
    def learning(self) -> AbstractContextManager[None]: ...

    def record(self) -> None: ...


def train(
    team: Team, collector: Collector, learner: Learner, recorder: Recorder, interrupts: Interrupts
) -> None:
    """Signals are held meanwhile, so that a run stops between updates and can be saved whole."""
    while team.begin_update():
        with interrupts.when_overdue:
            rollout = collector.collect()
        with recorder.learning:
            batch = learner.targets(rollout)
            learner.update(batch, rollout)
            team.end_update(rollout, collector.dropped_steps)
            collector.publish(team.version)
        recorder.record()
