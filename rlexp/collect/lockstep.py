"""`sync` and `async`: the trainer's own policy acts for all copies at each step."""

from contextlib import AbstractContextManager, nullcontext

from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout
from rlexp.collect.unroll import Stream, training_stream
from rlexp.config.schema import Config
from rlexp.envs.batch import Copies, EnvBatch
from rlexp.envs.pool import WorkerPool
from rlexp.envs.spaces import Spaces


class Lockstep:
    """A `Collector`."""

    _stream: Stream

    def __init__(
        self, config: Config, spaces: Spaces, policy: Policy, envs: EnvBatch, copies: Copies
    ) -> None:
        self._parts = config, spaces, policy, envs, copies
        self._envs = envs
        self._version = 0
        self._act_seconds = self._step_seconds = 0.0

    def wait_until_ready(self) -> None:
        self._stream = training_stream(*self._parts)

    def collect(self) -> Rollout:
        rollout = self._stream.collect(self._version)
        self._act_seconds += self._stream.act_seconds
        self._step_seconds += self._stream.env_seconds
        return rollout

    def publish(self, version: int) -> None:
        self._version = version

    def frozen(self) -> AbstractContextManager[None]:
        return nullcontext()  # Workers step only when asked to.

    def metrics(self) -> dict[str, float]:
        busy = self._envs.busy_seconds if isinstance(self._envs, WorkerPool) else self._step_seconds
        return {
            "time/env": busy,
            "time/act": self._act_seconds,
            "time/wait": self._step_seconds - busy,
        }
