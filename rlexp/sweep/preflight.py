"""Looks at each of a sweep's envs once, so that what every run would refuse is refused first.

It looks from a worker, since an env may crash. That is then its own runs' failure, not the sweep's.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from rlexp.config.resolve import with_values
from rlexp.config.schema import Config, Env
from rlexp.envs.make import EnvMaker, resolve_env
from rlexp.envs.opening import probe_spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.errors import RunFailure
from rlexp.learn.demonstrations import load_demonstrations
from rlexp.processes.channel import Channel
from rlexp.processes.worker import Worker
from rlexp.training.prepare import own_code, survey


def survey_apart(envs: Sequence[Env]) -> dict[str, Env]:
    """What `survey` finds, under the `repr` of each env as it was given."""
    distinct = {repr(env): env for env in envs}
    found = {name: resolve_env(env) for name, env in distinct.items()}
    plain = {name: env for name, env in found.items() if not env.compiled}
    answers = zip(plain, _apart(survey, list(plain.values())), strict=True)
    return found | {name: env for name, env in answers if env}


def preflight(configs: Sequence[Config]) -> None:
    doubtful = (config for config in configs if config.algo.expert or own_code(config))
    distinct = {repr((each.env, each.algo.expert, own_code(each))): each for each in doubtful}
    _apart(_inspect, list(distinct.values()))


def _inspect(config: Config) -> None:
    with Supervisor(config.env.timeout_s).running() as supervisor:
        spaces = probe_spaces(EnvMaker(config.env), supervisor.activity)
    if config.algo.expert:
        load_demonstrations(config.algo.expert, spaces)
    if own_code(config):
        from rlexp.training.learner import rehearse  # It imports Numba.

        rehearse(with_values(config, {"device": "cpu"}), spaces)


def _apart(task: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    """The task's answer for each item, or None where it failed. A refusal is raised."""
    answers: list[Any] = []
    while left := items[len(answers) :]:
        worker = Worker("the check", _answer_each, task, left)
        try:
            with suppress(RunFailure):
                for _ in left:
                    answers.append(None)
                    answers[-1] = worker.receive()
        finally:
            worker.kill()
    return answers


def _answer_each(channel: Channel, task: Callable[[Any], Any], items: list[Any]) -> None:
    for item in items:
        channel.send(task(item))
