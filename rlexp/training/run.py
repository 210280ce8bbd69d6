"""One run from start to end: build the parts, train, and leave a true record however it ends."""

from contextlib import ExitStack, closing, suppress
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

from rlexp.collect.collector import open_collector
from rlexp.compiled import CompileTimer
from rlexp.config.plan import plan_batch
from rlexp.config.schema import Config
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.errors import Interrupted, Refusal, RunFailure, as_failure
from rlexp.processes.signals import Interrupts
from rlexp.record.mirror import Mirror
from rlexp.record.provenance import provenance
from rlexp.record.writing import amend_summary
from rlexp.seeds import derive, global_generators
from rlexp.training.evaluation import Evaluator
from rlexp.training.learner import Learner, rehearse
from rlexp.training.limits import check_memory
from rlexp.training.loop import train
from rlexp.training.monitor import Monitor, Parts
from rlexp.training.teams.peers import copies_of, open_team
from rlexp.training.threads import one_thread


class Display(Protocol):
    def say(self, text: str) -> None: ...

    def progress(self, fraction: float) -> None: ...


def run(config: Config, folder: Path, display: Display, shared_cores: bool) -> None:
    """Carry out the pending run in `folder`. Whatever is raised is in its summary too."""
    interrupts = Interrupts()
    summary: dict[str, Any] = {"status": "running", "shared_cores": shared_cores}
    mirror = Mirror(folder, config.wandb, display.say)
    with mirror.following(), interrupts.installed():
        try:
            amend_summary(folder, **summary, provenance=provenance())
            _train(config, folder, display, mirror, interrupts, summary)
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
            amend_summary(folder, **summary)


def _train(
    config: Config,
    folder: Path,
    display: Display,
    mirror: Mirror,
    interrupts: Interrupts,
    summary: dict[str, Any],
) -> None:
    started, plan, compiling = perf_counter(), plan_batch(config), CompileTimer(display.say)
    with ExitStack() as stack:
        stack.enter_context(compiling.listening())
        supervisor = stack.enter_context(Supervisor(config.env.timeout_s).running())
        maker = EnvMaker(config.env)
        if maker.source_hash() != config.env.source_hash:
            raise RunFailure(
                f"the source of env.id={config.env.id} changed since the run was planned"
            )
        stack.enter_context(global_generators(derive(config.seed, "globals")))
        spaces = probe_spaces(maker, supervisor.activity)
        check_memory(config, plan, spaces)
        stack.enter_context(one_thread(config))

        team = stack.enter_context(open_team(config, spaces, supervisor))
        learner = Learner(config, spaces, team)
        collector = stack.enter_context(
            open_collector(
                config,
                copies_of(config, team.rank, team.size),
                spaces,
                learner.policy,
                supervisor,
                maker,
                meanwhile=lambda: rehearse(config, spaces),
            )
        )
        evaluator = Evaluator(config, spaces, learner.policy, maker, supervisor.activity)
        parts = Parts(team, collector, learner, evaluator, supervisor)
        monitor = stack.enter_context(
            closing(Monitor(config, spaces, folder, parts, display.progress))
        )
        mirror.wait_until_started()
        team.assemble()
        compiled_first = compiling.seconds
        summary["startup_seconds"] = perf_counter() - started - compiled_first

        try:
            with monitor.training, monitor.training.stopping_on_ctrl_z():
                train(team, collector, learner, monitor, interrupts)
            interrupts.ignore()
            monitor.save()
        except (Interrupted, RunFailure):
            interrupts.ignore()
            with suppress(RunFailure):  # Weights that diverged are not worth keeping.
                if not learner.mid_update:
                    monitor.save()
            raise
        finally:
            summary |= monitor.summary() | {"compile_seconds": compiling.seconds}
            # Evaluation may need kernels that only workers had needed before.
            summary["eval_seconds"] -= compiling.seconds - compiled_first
