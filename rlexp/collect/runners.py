"""`runners`: each worker acts with its own copy of the policy and queues whole rollouts.

A ring from the trainer lets a runner collect one more rollout, and a ring back says that it is
queued. With an exact lag k a runner may be k + 1 ahead, and rollout u uses version u - k.
Running free, it may fill its queue, and uses the latest version there is.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from rlexp.arrays import allocate
from rlexp.collect.exchange import RolloutQueue, WeightBoard
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout, rollout_fields
from rlexp.collect.unroll import training_stream
from rlexp.config.plan import BatchPlan
from rlexp.config.schema import Config
from rlexp.envs.batch import Copies, EnvBatch
from rlexp.envs.crew import STOP, Crew
from rlexp.envs.spaces import Spaces
from rlexp.processes.channel import Channel
from rlexp.processes.worker import wait_for_all


def queue_capacity(config: Config, plan: BatchPlan) -> int:
    lag = config.backend.lag
    return min(plan.updates, lag + 1 if isinstance(lag, int) else config.backend.queue_size or 0)


class Runners:
    """A `Collector` that takes one rollout from each runner per update."""

    def __init__(
        self, config: Config, plan: BatchPlan, spaces: Spaces, policy: Policy, crew: Crew
    ) -> None:
        steps = plan.steps_per_update
        self._policy, self._crew, self._updates = policy, crew, plan.updates
        self._free = config.backend.lag == "free"
        self._capacity = queue_capacity(config, plan)
        self._board = WeightBoard(policy, kept=1 if self._free else self._capacity + 1)
        self._rollout = Rollout(**allocate(rollout_fields(spaces, steps, plan.num_envs)))
        self._queues: list[tuple[RolloutQueue, slice]] = []
        self._allowed = self._taken = 0
        self._seconds = {"time/act": 0.0, "time/env": 0.0, "time/wait": 0.0}
        self._board.publish(policy, 0)
        for own in crew.slices:
            numbers = own.copies.numbers
            queue = RolloutQueue(rollout_fields(spaces, steps, len(numbers)), self._capacity)
            self._queues.append((queue, slice(numbers.start, numbers.stop)))
            shared = [self._board.shared, queue.shared]
            crew.start(_run, config, spaces, self._board, queue, shared=shared)

    def wait_until_ready(self) -> None:
        wait_for_all(self._crew.workers)

    def collect(self) -> Rollout:
        self._fill_queues()
        start = time.perf_counter()
        wait_for_all(self._crew.workers)
        self._seconds["time/wait"] += time.perf_counter() - start
        for queue, copies in self._queues:
            acting, stepping = queue.take(self._rollout, copies)
            self._seconds["time/act"] += acting / len(self._queues)
            self._seconds["time/env"] += stepping / len(self._queues)
        self._taken += 1
        if self._free:
            self._fill_queues()
        return self._rollout

    def publish(self, version: int) -> None:
        self._board.publish(self._policy, version)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        with self._crew.frozen():
            start = time.perf_counter()
            yield
            for queue, _ in self._queues:
                queue.shared["frozen_seconds"][0] += time.perf_counter() - start

    def metrics(self) -> dict[str, float]:
        return self._seconds

    def _fill_queues(self) -> None:
        while self._allowed < min(self._taken + self._capacity, self._updates):
            self._allowed += 1
            for worker in self._crew.workers:
                worker.ring()


def _run(
    channel: Channel,
    envs: EnvBatch,
    copies: Copies,
    config: Config,
    spaces: Spaces,
    board: WeightBoard,
    queue: RolloutQueue,
) -> None:
    lag, frozen = config.backend.lag, queue.shared["frozen_seconds"]
    policy = Policy.blank(config, spaces)
    stream = training_stream(config, spaces, policy, envs, copies)
    channel.ring()
    for number in count():
        if channel.ready(None) and channel.receive() == STOP:
            return
        version = board.fetch(policy, max(0, number - lag) if isinstance(lag, int) else None)
        frozen_before = frozen[0]
        rollout = stream.collect(version)
        seconds = [stream.act_seconds, stream.env_seconds]
        # A freeze long enough to matter has made the part that it fell in the longer one.
        longer = seconds.index(max(seconds))
        seconds[longer] = max(0.0, seconds[longer] - (frozen[0] - frozen_before))
        queue.put(rollout, seconds)
        channel.ring()
