"""What the training loop asks of a backend, and the choice between backends."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from rlexp.collect.lockstep import Lockstep
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout
from rlexp.collect.runners import Runners
from rlexp.config.plan import BatchPlan
from rlexp.config.schema import Config
from rlexp.envs.batch import Copies, open_batch
from rlexp.envs.crew import Crew
from rlexp.envs.make import EnvMaker
from rlexp.envs.pool import WorkerPool
from rlexp.envs.spaces import Spaces
from rlexp.envs.watchdog import Watchdog
from rlexp.seeds import derive


class Collector(Protocol):
    def wait_until_ready(self) -> None:
        """Returns once every env is made and reset. Nothing is collected before `collect`."""

    def collect(self) -> Rollout:
        """The next [T, N] rollout. It is good until the next call."""

    def publish(self, version: int) -> None:
        """Say that the policy now holds this version's weights."""

    def frozen(self) -> AbstractContextManager[None]:
        """Nothing is collected within this."""

    def metrics(self) -> dict[str, float]:
        """Totals since the start."""


@contextmanager
def open_collector(
    config: Config,
    plan: BatchPlan,
    spaces: Spaces,
    policy: Policy,
    maker: EnvMaker,
    watchdog: Watchdog,
) -> Iterator[Collector]:
    copies = Copies(derive(config.seed, "train"), range(plan.num_envs))
    if config.backend.name == "sync":
        with open_batch(config.env, copies, watchdog.activity, maker) as envs:
            yield Lockstep(config, spaces, policy, envs, copies)
        return
    with Crew(config.env, copies, config.num_workers or 1, watchdog) as crew:
        if config.backend.name == "async":
            yield Lockstep(config, spaces, policy, WorkerPool(crew, spaces, plan.num_envs), copies)
        else:
            yield Runners(config, plan, spaces, policy, crew)
