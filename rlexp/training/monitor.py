"""What happens after an update: a row of metrics, an evaluation or a checkpoint, when due."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from rlexp.arrays import Array
from rlexp.collect.collector import Collector
from rlexp.collect.rollout import Rollout
from rlexp.compiled import jit
from rlexp.config.plan import BatchPlan
from rlexp.config.schema import Config
from rlexp.envs.spaces import Spaces
from rlexp.record.writing import MetricsFile, amend_summary
from rlexp.training.checkpoint import save_checkpoint, weights_sha256
from rlexp.training.evaluation import Evaluator
from rlexp.training.learner import Learner
from rlexp.training.stopwatch import Stopwatch

METRIC_ROWS = 500  # And one more for each evaluation that falls between them.
_PROGRESS_SECONDS = 0.2
_SUMMARY_SECONDS = 2.0


def spread(points: int, updates: int) -> set[int]:
    """Up to this many updates, evenly spaced and ending with the last."""
    return {-(-updates * point // points) for point in range(1, points + 1)}


class Monitor:
    def __init__(
        self,
        config: Config,
        plan: BatchPlan,
        spaces: Spaces,
        folder: Path,
        parts: tuple[Collector, Learner, Evaluator],
        show_progress: Callable[[float], None],
    ) -> None:
        self._config, self._plan, self._spaces, self._folder = config, plan, spaces, folder
        self._collector, self._learner, self._evaluate = parts
        self._show_progress = show_progress
        self.training, self.learning, self._evaluating = Stopwatch(), Stopwatch(), Stopwatch()
        self._evaluations = spread(config.eval.points, plan.updates)
        self._rows = spread(METRIC_ROWS, plan.updates) | self._evaluations
        self._file = MetricsFile(folder)
        self._window = np.zeros(6)
        self._eval_return: float | None = None
        self._weights_sha256: str | None = None
        self._saved_at = self._summarized_at = self._shown_at = monotonic()
        _add_to_window(np.zeros((3, 0)), np.zeros((1, 0), np.int64), 0, self._window)  # Loads it.

    def record(self, rollout: Rollout) -> None:
        update = self._learner.updates
        _add_to_window(rollout.episodes, rollout.version, update - 1, self._window)
        if update in self._rows:
            self._write_row(update)
        now = monotonic()
        if now - self._shown_at > _PROGRESS_SECONDS:
            self._shown_at = now
            self._show_progress(update / self._plan.updates)
            if now - self._summarized_at > _SUMMARY_SECONDS:
                self._summarized_at = now
                amend_summary(self._folder, **self.summary())
        if now - self._saved_at > self._config.checkpoint_every_s:
            with self._off_the_clock():
                self.save()

    def save(self) -> None:
        state = self._learner.state()
        save_checkpoint(self._folder, self._learner.updates, state, self._spaces)
        self._weights_sha256 = weights_sha256(state)
        self._saved_at = monotonic()

    def summary(self) -> dict[str, Any]:
        env_steps = self._learner.updates * self._plan.samples_per_update
        seconds = self.training.seconds
        return {
            "env_steps": env_steps,
            "updates": self._learner.updates,
            "gradient_steps": self._learner.gradient_steps,
            "train_seconds": seconds,
            "steps_per_second": env_steps / seconds if env_steps else None,
            "eval_return": self._eval_return,
            "eval_seconds": self._evaluating.seconds,
            "weights_sha256": self._weights_sha256,
        }

    def close(self) -> None:
        self._file.close()

    def _write_row(self, update: int) -> None:
        episodes, returns, lengths, rollouts, lags, most_lag = self._window.tolist()
        self._window.fill(0.0)
        row = {
            "env_steps": update * self._plan.samples_per_update,
            "update": update,
            "gradient_steps": self._learner.gradient_steps,
            "train_seconds": self.training.seconds,
            **self._learner.take_metrics(),
            "policy/lag_mean": lags / rollouts,
            "policy/lag_max": int(most_lag),
            **self._collector.metrics(),
            "time/learn": self.learning.seconds,
        }
        if episodes:
            row["episode/count"] = int(episodes)
            row["episode/return"], row["episode/length"] = returns / episodes, lengths / episodes
        try:
            if update in self._evaluations:
                with self._off_the_clock(), self._evaluating:
                    row |= self._evaluate(update)
                self._eval_return = row["eval/return"]
        finally:
            self._file.append(row)

    def _off_the_clock(self) -> ExitStack:
        stack = ExitStack()
        stack.enter_context(self._collector.frozen())
        stack.enter_context(self.training.stopped())
        return stack


@jit
def _add_to_window(episodes: Array, version: Array, learner_version: int, window: Array) -> None:
    """The window holds the three episode totals, then the count, sum and maximum of the lags."""
    for n in range(episodes.shape[1]):
        lag = learner_version - version[0, n]
        for k in range(3):
            window[k] += episodes[k, n]
        window[3] += 1
        window[4] += lag
        window[5] = max(window[5], lag)
