"""The training loop: the only one, for every algorithm, backend and engine."""

from rlexp.collect.collector import Collector
from rlexp.config.plan import BatchPlan
from rlexp.processes.signals import Interrupts
from rlexp.training.learner import Learner
from rlexp.training.monitor import Monitor


def train(
    plan: BatchPlan,
    collector: Collector,
    learner: Learner,
    monitor: Monitor,
    interrupts: Interrupts,
) -> None:
    while learner.updates < plan.updates:
        rollout = collector.collect()
        with interrupts, monitor.learning:  # An update is made whole or not at all.
            batch = learner.targets(rollout)
            learner.update(batch, rollout)
            collector.publish(learner.updates)
        monitor.record(rollout)
