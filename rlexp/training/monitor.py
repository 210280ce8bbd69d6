"""What happens after an update: a row of metrics, an evaluation or a checkpoint, when due."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from rlexp.arrays import State, nest
from rlexp.collect.collector import Collector
from rlexp.config.plan import BatchPlan
from rlexp.config.schema import Config
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.errors import RunFailure
from rlexp.processes.signals import Interrupts
from rlexp.record.metrics import MetricsFile
from rlexp.record.writing import amend_summary
from rlexp.training.checkpoint import (
    COLLECTORS,
    Checkpoint,
    Progress,
    save_checkpoint,
    weights_sha256,
)
from rlexp.training.evaluation import Evaluator
from rlexp.training.learner import Learner
from rlexp.training.stopwatch import Stopwatch
from rlexp.training.teams.team import Team

METRIC_ROWS = 500  # And one more for each evaluation that falls between them.
_PROGRESS_SECONDS = 0.2
_SUMMARY_SECONDS = 2.0


class Milestones:
    """Up to so many points, evenly spaced over the budget and ending with it."""

    def __init__(self, points: int, plan: BatchPlan, env_steps: int) -> None:
        updates = {-(-plan.updates * point // points) for point in range(1, points + 1)}
        # Dropped rollouts can leave the count between updates, and end a run short of its last.
        self._ahead = sorted(((u - 1) * plan.samples_per_update for u in updates), reverse=True)
        self.reached(env_steps)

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
    interrupts: Interrupts


class Monitor:
    """The loop's `Recorder`."""

    def __init__(
        self,
        config: Config,
        spaces: Spaces,
        folder: Path,
        parts: Parts,
        start: Progress,
        show_progress: Callable[[float], None],
    ) -> None:
        self._config, self._spaces, self._folder, self._parts = config, spaces, folder, parts
        self._team, self._start, self._show_progress = parts.team, start, show_progress
        self.training, self.learning, self._evaluating = map(
            Stopwatch, (start.train_seconds, start.learn_seconds, start.eval_seconds)
        )
        self._evaluations = Milestones(config.eval.points, self._team.plan, self._reached())
        self._rows = Milestones(METRIC_ROWS, self._team.plan, self._reached())
        self._file = MetricsFile(folder)
        self._evaluation, self._row_to_evaluate = start.evaluation, start.row_to_evaluate
        self._weights_sha256: str | None = None
        self._saved_at = self._summarized_at = self._shown_at = monotonic()
        self.between_updates = False  # Whether `record` was where the run stopped.

    def record(self) -> None:
        reached = self._reached()
        if self._evaluations.reached(reached):
            self._rows.reached(reached)
            self._row_to_evaluate = self._row()
        elif self._rows.reached(reached):
            self._file.append(self._row())
        self.between_updates = True  # Only now, so that no checkpoint skips a row that failed.
        if self._row_to_evaluate:
            self._evaluate(self._row_to_evaluate)
        now = monotonic()
        if now - self._shown_at > _PROGRESS_SECONDS:
            self._shown_at = now
            self._show_progress(self._team.spent)
            if now - self._summarized_at > _SUMMARY_SECONDS:
                self._summarized_at = now
                amend_summary(self._folder, **self.summary())
        self._parts.interrupts.raise_pending()
        if now - self._saved_at > self._config.checkpoint_every_s:
            self.save()
        self.between_updates = False

    def save(self) -> None:
        """Between updates, with the clock running."""
        collector = self._parts.collector
        with self._parts.interrupts.when_overdue:
            collector.settle()  # On the clock, since those rollouts will be learned from.
        with self.training.stopped():
            envs = nest(COLLECTORS, self._team.gather(collector.snapshot))
            with self._parts.supervisor.frozen():
                self._write_checkpoint(envs)

    def save_weights(self) -> None:
        """For a run that ends within a rollout, and so cannot go on from here."""
        self._write_checkpoint({})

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

    def _reached(self) -> int:
        # A3C's count moves by shares of an update, and only a whole one passes a milestone.
        return self._team.updates * self._team.plan.samples_per_update + self._team.dropped_steps

    def _totals(self) -> dict[str, float]:
        totals = self._parts.collector.metrics()
        if self._config.env.realtime_hz:
            totals = totals | self._parts.supervisor.tick_counts()
        return {name: self._start.totals.get(name, 0) + total for name, total in totals.items()}

    def _row(self) -> dict[str, float]:
        return {
            "env_steps": self._team.env_steps,
            "update": self._team.updates,
            "gradient_steps": self._team.gradient_steps,
            "train_seconds": self.training.seconds,
            **self._parts.learner.take_metrics(),
            **self._totals(),
            "time/learn": self.learning.seconds,
        }

    def _evaluate(self, row: dict[str, float]) -> None:
        """If this is cut short, the row goes into the checkpoint, and is finished on resuming."""
        parts = self._parts
        with parts.supervisor.frozen(), self.training.stopped(), self._evaluating:  # noqa: SIM117
            with parts.interrupts.at_once:
                self._evaluation = parts.evaluator(self._team.updates)
        self._file.append(row | self._evaluation)
        self._row_to_evaluate = None

    def _write_checkpoint(self, envs: State) -> None:
        state = {name: array.copy() for name, array in self._parts.learner.state().items()}
        for name, array in state.items():
            if not np.isfinite(array).all():
                raise RunFailure(f"training diverged: {name} is not finite")
        progress = Progress(
            self._team.version,
            self._team.dropped_steps,
            train_seconds=self.training.seconds,
            learn_seconds=self.learning.seconds,
            eval_seconds=self._evaluating.seconds,
            totals=self._totals(),
            evaluation=self._evaluation,
            metrics_bytes=self._file.sync(),
            row_to_evaluate=self._row_to_evaluate,
        )
        save_checkpoint(self._folder, Checkpoint(state | envs, self._spaces, progress), bool(envs))
        self._weights_sha256 = weights_sha256(state)
        self._saved_at = monotonic()
