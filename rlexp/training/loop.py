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
    while team.begin_update():
        rollout = collector.collect()
        with interrupts, recorder.learning:  # An update is made whole or not at all.
            batch = learner.targets(rollout)
            learner.update(batch, rollout)
            team.end_update(rollout, collector.dropped_steps)
            collector.publish(team.version)
        recorder.record()
