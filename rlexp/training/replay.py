"""Evaluating a saved policy, and keeping what it did as demonstrations."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from rlexp.arrays import Array
from rlexp.collect.rollout import Rollout
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.errors import Refusal
from rlexp.learn.demonstrations import Demonstrations, save_demonstrations
from rlexp.seeds import derive
from rlexp.training.evaluation import Evaluator
from rlexp.training.policy import restore
from rlexp.training.threads import one_thread


def evaluate_run(folder: Path, settings: dict[str, int], demos: Path | None) -> Array:
    """As `Evaluator.play`, on episodes that the run never saw. `settings` replace its `eval.*`."""
    config, spaces, policy, _ = restore(folder)
    config = replace(config, eval=replace(config.eval, **settings))  # type: ignore[arg-type]
    maker, recording = EnvMaker(config.env), _Recording()
    with one_thread(config), Supervisor(config.env.timeout_s).running() as supervisor:
        if probe_spaces(maker, supervisor.activity) != spaces:
            raise Refusal(f"env.id={config.env.id} no longer has the spaces that {folder} saw.")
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
            path, Demonstrations(obs, spaces.as_taken(action), lengths, ends), reward, spaces
        )
