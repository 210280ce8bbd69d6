"""Evaluating a saved policy, and keeping what it did as a video or as demonstrations."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from rlexp.arrays import Array
from rlexp.collect.rollout import Rollout
from rlexp.config.resolve import with_values
from rlexp.envs.actions import as_taken
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.envs.video import filming
from rlexp.errors import Refusal
from rlexp.learn.demonstrations import Demonstrations, refuse_unless_plain, save_demonstrations
from rlexp.record.planned_in import as_planned
from rlexp.seeds import derive
from rlexp.terminal import say
from rlexp.training.evaluation import Evaluator
from rlexp.training.policy import restore
from rlexp.training.resumption import edited_sources
from rlexp.training.threads import limited_threads


def evaluate_run(
    folder: Path, settings: dict[str, int], demos: Path | None, video: Path | None
) -> Array:
    """As `Evaluator.play`, on episodes that the run never saw. `settings` replace its `eval.*`."""
    folder, video, recording = folder.resolve(), video and video.absolute(), _Recording()
    with ExitStack() as stack:
        stack.enter_context(as_planned(folder))
        config, spaces, policy, _ = restore(folder)
        config = replace(config, eval=replace(config.eval, **settings))  # type: ignore[arg-type]
        if demos:
            refuse_unless_plain(spaces, "--demos")
        stack.enter_context(limited_threads(config))
        supervisor = stack.enter_context(Supervisor(config.env.timeout_s).running())
        maker = EnvMaker(config.env)
        for setting in edited_sources(config, maker):
            say(f"The source of {setting} has changed since the run, so scores may not compare.")
        if probe_spaces(maker, supervisor.activity) != spaces:
            raise Refusal(f"env.id={config.env.id} no longer has the spaces that {folder} saw.")
        if video:
            config = with_values(config, {"env.compiled": False})  # A twin cannot draw.
            maker = stack.enter_context(filming(config.env, video))
        evaluator = Evaluator(config, spaces, policy, maker, supervisor.activity)
        played = evaluator.play(derive(config.seed, "replay"), recording.add if demos else None)
    if demos:
        recording.save(demos, spaces, lengths=played[1].astype(np.int64))
    return played


class _Recording:
    def __init__(self) -> None:
        self._pieces: dict[int, list[list[Array]]] = defaultdict(list)

    def add(self, episodes: range, rollout: Rollout, steps: Array) -> None:
        fields = rollout.obs, rollout.action, rollout.reward, rollout.terminated
        for column, episode in enumerate(episodes):
            self._pieces[episode].append([each[: steps[column], column].copy() for each in fields])

    def save(self, path: Path, spaces: Spaces, lengths: Array) -> None:
        pieces = [piece for episode in self._pieces.values() for piece in episode]
        obs, action, reward, terminated = map(np.concatenate, zip(*pieces, strict=True))
        ends = terminated[lengths.cumsum() - 1]
        save_demonstrations(
            path, Demonstrations(obs, as_taken(spaces, action), lengths, ends), reward, spaces
        )
