"""`runners`: each worker acts with its own copy of the policy and queues whole rollouts.

A ring from the trainer lets a runner collect one more rollout, and a ring back says that it is
queued. With an exact lag k a runner may be k + 1 ahead, and rollout u uses version u - k.
Running free, it may fill its queue, and uses the latest version there is. In a real-time world
it needs no leave beyond the first ring, and drops its oldest rollout when the queue is full.
"""

import math
import time
from dataclasses import dataclass
from itertools import count

from rlexp.arrays import allocate
from rlexp.collect.exchange import RolloutQueue, WeightBoard
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout, rollout_fields
from rlexp.collect.unroll import training_stream
from rlexp.config.combinations import drops_rollouts
from rlexp.config.plan import BatchPlan, plan_batch
from rlexp.config.schema import Config
from rlexp.envs.batch import Copies
from rlexp.envs.crew import STOP, Crew, Holding
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import FROZEN_NS
from rlexp.processes.channel import Channel
from rlexp.processes.worker import Worker, wait_for_any


def queue_capacity(config: Config, plan: BatchPlan) -> int:
    lag = config.backend.lag
    return min(plan.updates, lag + 1 if isinstance(lag, int) else config.backend.queue_size or 0)


@dataclass
class _Runner:
    queue: RolloutQueue
    copies: Copies
    allowed: int = 0
    taken: int = 0


class Runners:
    """A `Collector`. An update takes one rollout from each runner, or the first that come."""

    def __init__(self, config: Config, spaces: Spaces, policy: Policy, crew: Crew) -> None:
        plan = plan_batch(config)
        self._policy, self._steps = policy, plan.steps_per_update
        self._free, self._first_come = config.backend.lag == "free", config.backend.take == "first"
        self._capacity = queue_capacity(config, plan)
        # The most rollouts that could be wanted from one runner.
        self._most = plan.updates * (len(crew.slices) if self._first_come else 1)
        self._board = WeightBoard(policy, kept=1 if self._free else self._capacity + 1)
        self._rollout = Rollout(**allocate(rollout_fields(spaces, self._steps, plan.num_envs)))
        self._seconds = {"time/act": 0.0, "time/env": 0.0, "time/wait": 0.0}
        self._runners: dict[Worker, _Runner] = {}
        self._dropped = self.dropped_steps = 0
        self._board.publish(policy, 0)
        for copies in crew.slices:
            fields = rollout_fields(spaces, self._steps, len(copies.numbers))
            queue = RolloutQueue(fields, self._capacity)
            shared = [self._board.shared, queue.shared]
            crew.start(_run, config, spaces, self._board, queue, shared=shared)
            self._runners[crew.workers[-1]] = _Runner(queue, copies)

    def collect(self) -> Rollout:
        for worker in self._runners:
            self._allow_more(worker)
        awaited = list(self._runners)
        for place in self._runners.values():
            worker = self._next_ready(awaited)
            if self._first_come:
                self._take(worker, place.copies)
            else:
                self._take(worker, self._runners[worker].copies)
                awaited.remove(worker)
        dropped = [
            (each.queue.dropped, len(each.copies.numbers)) for each in self._runners.values()
        ]
        self._dropped = sum(count for count, _ in dropped)
        self.dropped_steps = self._steps * sum(count * width for count, width in dropped)
        return self._rollout

    def publish(self, version: int) -> None:
        self._board.publish(self._policy, version)

    def metrics(self) -> dict[str, float]:
        return self._seconds | {"runners/dropped": self._dropped}

    def _next_ready(self, awaited: list[Worker]) -> Worker:
        start = time.perf_counter()
        ready = wait_for_any(awaited)
        worker = min(ready, key=lambda each: self._runners[each].taken)  # So that none starves.
        worker.receive()
        self._seconds["time/wait"] += time.perf_counter() - start
        return worker

    def _take(self, worker: Worker, place: Copies) -> None:
        runner = self._runners[worker]
        acting, stepping = runner.queue.take(self._rollout, place.columns)
        self._seconds["time/act"] += acting / len(self._runners)
        self._seconds["time/env"] += stepping / len(self._runners)
        runner.taken += 1
        if self._free:  # With an exact lag, the next rollout's weights are yet to be learned.
            self._allow_more(worker)

    def _allow_more(self, worker: Worker) -> None:
        runner = self._runners[worker]
        while runner.allowed < min(runner.taken + self._capacity, self._most):
            runner.allowed += 1
            worker.ring()


def _run(
    channel: Channel,
    own: Holding,
    config: Config,
    spaces: Spaces,
    board: WeightBoard,
    queue: RolloutQueue,
) -> None:
    lag, policy = config.backend.lag, Policy.blank(config, spaces)
    stream = training_stream(config, spaces, policy, own.started)
    allowed, per_ring = 0.0, math.inf if drops_rollouts(config) else 1
    channel.ring()
    for number in count():
        while channel.ready(None if number >= allowed else 0):
            if channel.receive() == STOP:
                return
            allowed += per_ring
        version = board.fetch(policy, max(0, number - lag) if isinstance(lag, int) else None)
        frozen_before = own.activity[FROZEN_NS]
        rollout = stream.collect(version)
        seconds = [stream.act_seconds, stream.env_seconds]
        # A freeze long enough to matter has made the part that it fell in the longer one.
        longer, frozen = seconds.index(max(seconds)), own.activity[FROZEN_NS] - frozen_before
        seconds[longer] = max(0.0, seconds[longer] - frozen / 1e9)
        if queue.put(rollout, seconds):
            channel.ring()
