"""rlexp's Hydra sweeper. Every Hydra app imports this module, so the work is imported late."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


@dataclass
class RlexpSweeperConfig:
    _target_: str = "hydra_plugins.rlexp_sweeper.RlexpSweeper"
    params: dict[str, str] | None = None
    experiment: str | None = None  # A file. Its values come as overrides; the rest is read here.


ConfigStore.instance().store("rlexp", RlexpSweeperConfig, group="hydra/sweeper", provider="rlexp")


class RlexpSweeper(Sweeper):
    def __init__(self, params: dict[str, str] | None = None, experiment: str | None = None) -> None:
        self._params, self._experiment = params or {}, experiment

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._loader, self._config = hydra_context.config_loader, config

    def sweep(self, arguments: list[str]) -> Any:
        from rlexp.config.compose import plain
        from rlexp.config.experiment import Experiment, load_experiment
        from rlexp.config.overrides import refuse_unused, respell
        from rlexp.sweep.expand import expand

        overrides = respell(f"{key}={value}" for key, value in self._params.items()) + arguments
        experiment = load_experiment(Path(self._experiment)) if self._experiment else Experiment()
        points = expand(
            overrides,
            self._loader,
            lambda chosen: plain(self._loader.load_sweep_config(self._config, chosen)),
            experiment.paired,
        )
        refuse_unused(overrides, [point.config for point in points])
        from rlexp.sweep.launch import launch

        launch(points, experiment)
