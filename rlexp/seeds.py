"""Every random stream is named by (seed, purpose, numbers), never by process or call order."""

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


def derive(seed: int, purpose: str, *numbers: int) -> int:
    """A 63-bit seed that is unrelated to the one for any other arguments."""
    name = "/".join(map(str, (seed, purpose, *numbers)))
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest()) >> 1


@contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Seed the global generators for envs that draw on them, and put them back afterwards."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        random.seed(seed)
        restore.callback(np.random.set_state, np.random.get_state())
        np.random.seed(divmod(seed, 2**32))
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        yield
