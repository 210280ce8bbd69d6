"""Whether the learner runs on a GPU. Runners and env workers never do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from rlexp.config.schema import Config
from rlexp.errors import Refusal


def choose_device(config: Config) -> Literal["cpu", "cuda"]:
    """Only convolutions have enough arithmetic to repay the trips to a GPU and back."""
    convolves = config.env.has_images and config.network.name != "mlp"
    if not convolves or config.algo.topology != "central" or config.engine == "fused":
        return "cpu"
    if (launcher := config.launcher).name == "slurm":  # What matters is not this machine.
        asked = launcher.gpus_per_node or launcher.gpus_per_task or "gpu" in (launcher.gres or "")
        return "cuda" if asked else "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def using_device(config: Config) -> Iterator[None]:
    if config.device != "cuda":
        yield
        return
    import torch

    if not torch.cuda.is_available():
        raise Refusal(f"device=cuda, but torch {torch.__version__} finds no GPU here.")
    local_rank = os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID") or 0
    with (
        torch.cuda.device(int(local_rank) % torch.cuda.device_count()),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),
    ):
        yield
