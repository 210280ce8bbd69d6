"""What happens after an update: a row of metrics, an evaluation or a checkpoint, when due."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from rlexp.collect.collector import Collector
from rlexp.config.plan import BatchPlan
from rlexp.config.schema import Config
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.record.metrics import MetricsFile
from rlexp.record.writing import amend_summary
from rlexp.training.checkpoint import save_checkpoint, weights_sha256
from rlexp.training.evaluation import Evaluator
from rlexp.training.learner import Learner
from rlexp.training.stopwatch import Stopwatch
from rlexp.training.teams.team import Team

METRIC_ROWS = 500  # And one more for each evaluation that falls between them.
_PROGRESS_SECONDS = 0.2
_SUMMARY_SECONDS = 2.0


class Milestones:
    """Up to so many points, evenly spaced over the budget and ending with it."""

    def __init__(self, points: int, plan: BatchPlan) -> None:
        updates = {-(-plan.updates * point // points) for point in range(1, points + 1)}
        # Dropped rollouts can leave the count between updates, and end a run short of its last.
        self._ahead = sorted(((u - 1) * plan.samples_per_update for u in updates), reverse=True)

    def reached(self, env_steps: int) -> bool:
        """Whether a point has been passed since the last call."""
        ahead = len(self._ahead)
        while self._ahead and env_steps > self._ahead[-1]:
            self._ahead.pop()
        return len(self._ahead) < ahead


class Parts(NamedTuple):
    team: Team
    collector: Collector
    learner: Learner
    evaluator: Evaluator
    supervisor: Supervisor


class Monitor:
    """The loop's `Recorder`."""

    def __init__(
        self,
        config: Config,
        spaces: Spaces,
        folder: Path,
        parts: Parts,
        show_progress: Callable[[float], None],
    ) -> None:
        self._config, self._spaces, self._folder = config, spaces, folder
        self._team, self._collector, self._learner, self._evaluate, self._supervisor = parts
        self._show_progress = show_progress
        self.training, self.learning, self._evaluating = Stopwatch(), Stopwatch(), Stopwatch()
        self._evaluations = Milestones(config.eval.points, self._team.plan)
        self._rows = Milestones(METRIC_ROWS, self._team.plan)
        self._file = MetricsFile(folder)
        self._evaluation: dict[str, float] = {}
        self._weights_sha256: str | None = None
        self._saved_at = self._summarized_at = self._shown_at = monotonic()

    def record(self) -> None:
        # A3C's count moves by shares of an update, and only a whole one passes a milestone.
        reached = self._team.updates * self._team.plan.samples_per_update + self._team.dropped_steps
        evaluate = self._evaluations.reached(reached)
        if self._rows.reached(reached) or evaluate:
            self._write_row(evaluate)
        now = monotonic()
        if now - self._shown_at > _PROGRESS_SECONDS:
            self._shown_at = now
            self._show_progress(self._team.spent)
            if now - self._summarized_at > _SUMMARY_SECONDS:
                self._summarized_at = now
                amend_summary(self._folder, **self.summary())
        if now - self._saved_at > self._config.checkpoint_every_s:
            with self._supervisor.frozen(), self.training.stopped():
                self.save()

    def save(self) -> None:
        state = {name: array.copy() for name, array in self._learner.state().items()}
        save_checkpoint(self._folder, self._team.updates, state, self._spaces)
        self._weights_sha256 = weights_sha256(state)
        self._saved_at = monotonic()

    def summary(self) -> dict[str, Any]:
        env_steps, seconds = self._team.env_steps, self.training.seconds
        return {
            "env_steps": env_steps,
            "updates": self._team.updates,
            "gradient_steps": self._team.gradient_steps,
            "train_seconds": seconds,
            "steps_per_second": env_steps / seconds if env_steps else None,
            "eval_return": self._evaluation.get("eval/return"),
            "eval_cut_episodes": self._evaluation.get("eval/cut_episodes"),
            "eval_seconds": self._evaluating.seconds,
            "weights_sha256": self._weights_sha256,
        }

    def close(self) -> None:
        self._file.close()

    def _write_row(self, evaluate: bool) -> None:
        row = {
            "env_steps": self._team.env_steps,
            "update": self._team.updates,
            "gradient_steps": self._team.gradient_steps,
            "train_seconds": self.training.seconds,
            **self._learner.take_metrics(),
            **self._collector.metrics(),
            "time/learn": self.learning.seconds,
        }
        if self._config.env.realtime_hz:
            row |= self._supervisor.tick_counts()
        try:
            if evaluate:
                with self._supervisor.frozen(), self.training.stopped(), self._evaluating:
                    self._evaluation = self._evaluate(self._team.updates)
                row |= self._evaluation
        finally:
            self._file.append(row)
