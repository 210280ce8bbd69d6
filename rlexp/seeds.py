"""Every random stream is named by (seed, purpose, numbers), never by process or call order."""

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def derive(seed: int, purpose: str, *numbers: int) -> int:
    """A 63-bit seed that is unrelated to the one for any other arguments."""
    name = "/".join(map(str, (seed, purpose, *numbers)))
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) >> 1


@contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Seed the global generators for envs that draw on them, and put them back afterwards."""
    before = global_state()
    random.seed(seed)
    np.random.seed(divmod(seed, 2**32))
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        set_global_state(before)


def global_state() -> tuple[Any, ...]:
    torch = sys.modules.get("torch")
    return random.getstate(), np.random.get_state(), torch and torch.get_rng_state().numpy()


def set_global_state(state: tuple[Any, ...]) -> None:
    random.setstate(state[0])
    np.random.set_state(state[1])
    if (torch := sys.modules.get("torch")) and state[2] is not None:
        torch.set_rng_state(torch.tensor(state[2]))
