"""`runners`: each worker acts with its own copy of the policy and queues whole rollouts.

A ring from the trainer lets a runner collect one more rollout, and a ring back says that it is
queued. With an exact lag k a runner may be k + 1 ahead, and rollout u uses version u - k.
Running free, it may fill its queue, and uses the latest version there is. In a real-time world
it needs no leave beyond the first ring, and drops its oldest rollout when the queue is full.
"""

import math
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rlexp.arrays import State, allocate, load_into, nest, within
from rlexp.collect.exchange import RolloutQueue, WeightBoard
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout, rollout_fields
from rlexp.collect.unroll import Stream
from rlexp.config.combinations import drops_rollouts
from rlexp.config.plan import plan_batch
from rlexp.config.schema import Config
from rlexp.envs.batch import Copies
from rlexp.envs.crew import SNAPSHOT, STOP, Crew, Holding
from rlexp.envs.snapshot import lost
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import FROZEN_NS
from rlexp.processes.channel import Channel
from rlexp.processes.worker import Worker, wait_for_all, wait_for_any


def queue_capacity(config: Config) -> int:
    lag = config.backend.lag
    return lag + 1 if isinstance(lag, int) else config.backend.queue_size or 0


@dataclass
class _Runner:
    queue: RolloutQueue
    copies: Copies
    allowed: int = 0
    queued: int = 0  # As far as its rings have been heard.
    taken: int = 0


class _Resumption(NamedTuple):
    stream: State
    version: int
    rollouts: int  # That the runner has made.
    oldest_version: int


class Runners:
    """A `Collector`. An update takes one rollout from each runner, or the first that come."""

    def __init__(self, config: Config, spaces: Spaces, policy: Policy, crew: Crew) -> None:
        plan = plan_batch(config)
        self._policy, self._steps = policy, plan.steps_per_update
        self._free, self._first_come = config.backend.lag == "free", config.backend.take == "first"
        self._crew, self._drops = crew, drops_rollouts(config)
        self._capacity = queue_capacity(config)
        # The most rollouts that could be wanted from one runner.
        self._most = plan.updates * (len(crew.slices) if self._first_come else 1)
        self._board = WeightBoard(policy, kept=1 if self._free else self._capacity + 1)
        self._rollout = Rollout(
            **allocate(rollout_fields(config, spaces, self._steps, plan.num_envs))
        )
        self._seconds = {"time/act": 0.0, "time/env": 0.0, "time/wait": 0.0}
        self._runners: dict[Worker, _Runner] = {}
        self._dropped = self.dropped_steps = 0
        self._oldest_version = 0  # That the board has ever held.
        self._board.publish(policy, 0)
        for copies in crew.slices:
            fields = rollout_fields(config, spaces, self._steps, len(copies.numbers))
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
        return self._seconds | ({"runners/dropped": self._dropped} if self._drops else {})

    def settle(self) -> None:
        while not self._drops and (
            busy := [worker for worker, own in self._runners.items() if own.queued < own.allowed]
        ):
            self._listen(busy)

    def snapshot(self) -> State:
        if self._drops:
            return lost("a real-time world does not stand still")
        state = nest("board", self._board.shared.arrays) | nest("streams", self._crew.snapshots())
        for number, runner in enumerate(self._runners.values()):
            state |= nest(f"queues/{number}", runner.queue.snapshot())
        taken = [runner.taken for runner in self._runners.values()]
        return state | {"taken": np.array(taken), "oldest_version": np.array(self._oldest_version)}

    def restore(self, snapshot: State, version: int) -> None:
        self._oldest_version = snapshot["oldest_version"].item() if snapshot else version
        if snapshot:
            load_into(self._board.shared.arrays, within("board", snapshot))
        self.publish(version)
        for number, (worker, runner) in enumerate(self._runners.items()):
            runner.taken = runner.queued = snapshot["taken"].item(number) if snapshot else version
            if snapshot:
                runner.queued += runner.queue.restore(within(f"queues/{number}", snapshot))
            runner.allowed = runner.queued
            stream = within(f"streams/{number}", snapshot)
            worker.send(_Resumption(stream, version, runner.queued, self._oldest_version))
        wait_for_all(list(self._runners))

    def _next_ready(self, awaited: list[Worker]) -> Worker:
        def ready() -> list[Worker]:
            return [each for each in awaited if runners[each].queued > runners[each].taken]

        runners = self._runners
        if self._first_come:
            self._listen(awaited, timeout=0)
        while not ready():
            self._listen(awaited)
        return min(ready(), key=lambda each: runners[each].taken)  # So that none starves.

    def _listen(self, workers: list[Worker], timeout: float | None = None) -> None:
        start = time.perf_counter()
        for worker in wait_for_any(workers, timeout):
            worker.receive()
            self._runners[worker].queued += 1
        self._seconds["time/wait"] += time.perf_counter() - start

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
    config = replace(config, device="cpu")
    lag, policy = config.backend.lag, Policy.blank(config, spaces)
    stream = Stream(config, spaces, policy, own.started)
    allowed, per_ring = 0.0, math.inf if drops_rollouts(config) else 1
    made = oldest_version = 0
    channel.ring()
    while True:
        while channel.ready(0 if allowed else None):
            if (order := channel.receive()) is None:
                allowed += per_ring
            elif order == STOP:
                return
            elif order == SNAPSHOT:
                channel.send(stream.snapshot())
            else:
                stream.restore(order.stream, order.version)
                made, oldest_version = order.rollouts, order.oldest_version
                channel.ring()
        wanted = max(oldest_version, made - lag) if isinstance(lag, int) else None
        version, made, allowed = board.fetch(policy, wanted), made + 1, allowed - 1
        frozen_before = own.activity[FROZEN_NS]
        rollout = stream.collect(version)
        seconds = [stream.act_seconds, stream.env_seconds]
        # A freeze long enough to matter has made the part that it fell in the longer one.
        longer, frozen = seconds.index(max(seconds)), own.activity[FROZEN_NS] - frozen_before
        seconds[longer] = max(0.0, seconds[longer] - frozen / 1e9)
        if queue.put(rollout, seconds):
            channel.ring()
