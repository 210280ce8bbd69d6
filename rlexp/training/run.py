"""One run from start to end: build the parts, train, and leave a true record however it ends."""

from contextlib import ExitStack, suppress
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, Protocol

from rlexp.collect.collector import open_collector
from rlexp.compiled import CompileTimer
from rlexp.config.plan import plan_batch
from rlexp.config.schema import Config
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.errors import Interrupted, Refusal, as_failure, writing
from rlexp.processes.signals import Interrupts
from rlexp.record.layout import CHECKPOINT
from rlexp.record.metrics import cut_back
from rlexp.record.mirror import Mirror
from rlexp.record.provenance import provenance
from rlexp.record.reading import read_summary
from rlexp.record.writing import amend_summary
from rlexp.seeds import derive, global_generators
from rlexp.training.checkpoint import Checkpoint, Progress, drop_after
from rlexp.training.device import using_device
from rlexp.training.evaluation import Evaluator
from rlexp.training.learner import Learner, rehearse
from rlexp.training.limits import check_memory
from rlexp.training.loop import train
from rlexp.training.monitor import Monitor, Parts
from rlexp.training.resumption import check_resumable, check_sources, usable_state
from rlexp.training.teams.peers import copies_of, open_team
from rlexp.training.threads import limited_threads


class Display(Protocol):
    def say(self, text: str) -> None: ...

    def progress(self, fraction: float) -> None: ...


def run(config: Config, folder: Path, display: Display, shared_cores: bool) -> None:
    """Carry out the run in `folder`, from its checkpoint if it has one.

    The caller holds the folder's lock. Whatever is raised after the run began is in its summary.
    """
    before = read_summary(folder)
    has_begun = before["env_steps"] or (folder / CHECKPOINT).exists()
    checkpoint = check_resumable(config, folder) if has_begun else None
    cut_back(folder, checkpoint.progress.metrics_bytes if checkpoint else 0)
    summary: dict[str, Any] = {"status": "running", "error": None, "shared_cores": shared_cores}
    if checkpoint:
        summary["shared_cores"] |= bool(before.get("shared_cores"))
        summary |= {"resumes": before.get("resumes", 0) + 1, "last_provenance": provenance()}
    else:
        summary |= {"resumes": 0, "episodes_restarted": None, "provenance": provenance()}
    interrupts, mirror = Interrupts(), Mirror(folder, config.wandb, display.say)
    with mirror.following(), interrupts.installed():
        try:
            amend_summary(folder, **summary)
            with interrupts.unmasked():
                _train(config, _Job(folder, checkpoint, display, mirror, interrupts, summary))
            summary["status"] = "finished"
        except Interrupted:
            summary["status"] = "interrupted"
            raise
        except Refusal as refusal:
            summary |= {"status": "failed", "error": str(refusal)}
            raise
        except Exception as error:
            failure = as_failure(error)
            summary |= {"status": "failed", "error": str(failure)}
            raise failure from None
        finally:
            interrupts.ignore()
            with writing(folder):
                amend_summary(folder, **summary)


class _Job(NamedTuple):
    folder: Path
    checkpoint: Checkpoint | None
    display: Display
    mirror: Mirror
    interrupts: Interrupts
    summary: dict[str, Any]


def _train(config: Config, job: _Job) -> None:
    started, compiling = perf_counter(), CompileTimer(job.display.say)
    start = job.checkpoint.progress if job.checkpoint else Progress()
    with ExitStack() as stack:
        stack.enter_context(compiling.listening())
        spaces, parts = _assemble(config, job, start, stack)
        drop_after(job.folder, start.version)
        monitor = Monitor(config, spaces, job.folder, parts, start, job.display.progress)
        stack.callback(monitor.close)
        compiled_first = compiling.seconds
        job.summary["startup_seconds"] = perf_counter() - started - compiled_first
        try:
            with monitor.training, monitor.training.stopping_on_ctrl_z(), job.interrupts:
                _train_and_save(parts, monitor)
        finally:
            job.summary.update(monitor.summary(), compile_seconds=compiling.seconds)
            # Evaluation may need kernels that only workers had needed before.
            job.summary["eval_seconds"] -= compiling.seconds - compiled_first


def _assemble(config: Config, job: _Job, start: Progress, stack: ExitStack) -> tuple[Spaces, Parts]:
    """Every part ready for the first step, or for the one after the checkpoint."""
    supervisor = stack.enter_context(Supervisor(config.env.timeout_s).running())
    maker = EnvMaker(config.env)
    check_sources(config, maker)
    stack.enter_context(limited_threads(config))
    stack.enter_context(using_device(config))
    stack.enter_context(global_generators(derive(config.seed, "globals")))
    spaces = probe_spaces(maker, supervisor.activity)
    check_memory(config, plan_batch(config), spaces)

    team = stack.enter_context(open_team(config, spaces, supervisor, start.version))
    learner = Learner(config, spaces, team)
    state = job.checkpoint.state if job.checkpoint else {}
    if job.checkpoint:
        state, reason = usable_state(job.checkpoint, spaces, maker, supervisor.activity)
        learner.restore(state)
        team.resume_count(start.dropped_steps)
        if reason:
            job.summary["episodes_restarted"] = reason
            job.display.say(f"The episodes under way start again: {reason}.")
    around = copies_of(config, team.rank, team.size), spaces, learner.policy, supervisor, maker
    collector = stack.enter_context(
        open_collector(config, *around, meanwhile=lambda: rehearse(config, spaces))
    )
    job.mirror.wait_until_started()
    team.assemble(state, lambda _, envs: collector.restore(envs, team.version))
    evaluator = Evaluator(config, spaces, learner.policy, maker, supervisor.activity)
    return spaces, Parts(team, collector, learner, evaluator, supervisor, job.interrupts)


def _train_and_save(parts: Parts, monitor: Monitor) -> None:
    team, collector, learner, _, _, interrupts = parts
    try:
        if team.version:
            monitor.record()  # It may have stopped in an evaluation.
        train(team, collector, learner, monitor, interrupts)
        interrupts.ignore()
        with monitor.training.stopped():  # Rollouts that are still under way will not be used.
            collector.settle()
        monitor.save()
    except Interrupted, Exception:
        saved = False
        # Nothing that goes wrong here may hide why the run stopped.
        with suppress(Interrupted, Exception):
            if monitor.between_updates:
                interrupts.renew_patience()
                monitor.save()
                saved = True
        interrupts.ignore()
        with suppress(Exception):  # Weights that diverged are not worth keeping.
            if not saved and not learner.mid_update:
                monitor.save_weights()
        raise
