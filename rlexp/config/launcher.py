"""The `launcher.*` keys: where a sweep's runs are carried out."""

from dataclasses import dataclass
from typing import Annotated, Literal

from rlexp.config.values import AnyCase, Count


@dataclass(frozen=True)
class Launcher:
    name: Annotated[Literal["local"], AnyCase] = "local"
    parallel: Count | None = None
