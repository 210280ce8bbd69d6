"""What the training loop asks of a backend, and the choice between backends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from rlexp.arrays import State
from rlexp.collect.lockstep import Lockstep
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout
from rlexp.collect.runners import Runners
from rlexp.collect.unroll import Stream
from rlexp.config.schema import Config
from rlexp.envs.batch import Copies, Started
from rlexp.envs.crew import Crew
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import open_batch
from rlexp.envs.pool import WorkerPool
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.processes.worker import wait_for_all


class Collector(Protocol):
    @property
    def dropped_steps(self) -> int:
        """Env steps that were taken and thrown away, as of the last `collect`."""

    def collect(self) -> Rollout:
        """The next [T, N] rollout. It is good until the next call."""

    def publish(self, version: int) -> None:
        """Say that the policy now holds this version's weights."""

    def metrics(self) -> dict[str, float]:
        """Totals since it was opened."""

    def settle(self) -> None:
        """Wait for the rollouts that are under way."""

    def snapshot(self) -> State:
        """Once settled: all that decides the rollouts to come."""

    def restore(self, snapshot: State, version: int) -> None:
        """Go on from a snapshot, or from new episodes if it is empty. The policy is as it was."""


@contextmanager
def open_collector(
    config: Config,
    copies: Copies,
    spaces: Spaces,
    policy: Policy,
    supervisor: Supervisor,
    maker: EnvMaker,
    meanwhile: Callable[[], None],
) -> Iterator[Collector]:
    """With every env made and reset, and nothing collected. `meanwhile` runs as workers start."""
    if config.backend.name == "sync":
        with open_batch(config.env, spaces, copies, supervisor.activity, maker) as started:
            meanwhile()
            yield Lockstep(Stream(config, spaces, policy, started))
        return
    with Crew(config.env, spaces, copies.split(config.num_workers or 1), supervisor) as crew:
        if config.backend.name == "async":
            pool = WorkerPool(crew, config.env, spaces, copies.total)
            meanwhile()
            started = Started(
                pool, pool.first_obs(), copies, bool(config.env.stagger), pool.restart
            )
            yield Lockstep(Stream(config, spaces, policy, started), pool)
        else:
            runners = Runners(config, spaces, policy, crew)
            meanwhile()
            wait_for_all(crew.workers)
            yield runners
