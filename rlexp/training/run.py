"""One run from start to end: build the parts, train, and leave a true record however it ends."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from rlexp.collect.collector import open_collector
from rlexp.compiled import CompileTimer
from rlexp.config.plan import plan_batch
from rlexp.config.schema import Config
from rlexp.envs.batch import probe_spaces
from rlexp.envs.make import EnvMaker
from rlexp.envs.watchdog import Watchdog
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
from rlexp.training.monitor import Monitor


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
        stack.enter_context(global_generators(derive(config.seed, "globals")))
        watchdog = stack.enter_context(Watchdog(config.env.timeout_s).running())
        maker = EnvMaker(config.env)
        spaces = probe_spaces(maker, watchdog.activity)
        check_memory(config, plan, spaces)
        stack.enter_context(_one_thread(config))

        learner = Learner(config, plan, spaces)
        collector = stack.enter_context(
            open_collector(config, plan, spaces, learner.policy, maker, watchdog)
        )
        evaluator = Evaluator(config, spaces, learner.policy, maker, watchdog.activity)
        parts = collector, learner, evaluator
        monitor = stack.enter_context(
            closing(Monitor(config, plan, spaces, folder, parts, display.progress))
        )
        rehearse(config, spaces)
        collector.wait_until_ready()
        mirror.wait_until_started()
        compiled_first = compiling.seconds
        summary["startup_seconds"] = perf_counter() - started - compiled_first

        try:
            with monitor.training:
                train(plan, collector, learner, monitor, interrupts)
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


@contextmanager
def _one_thread(config: Config) -> Iterator[None]:
    """A process keeps to one core, so that timings mean the same in a sweep and alone."""
    with ExitStack() as stack:
        if config.engine == "torch":
            import torch

            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        yield
