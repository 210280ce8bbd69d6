"""Keeping the numerical libraries from starting threads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

from rlexp.config.schema import Config


@contextmanager
def limited_threads(config: Config) -> Iterator[None]:
    """A process keeps to `threads` cores, so that timings mean the same in a sweep and alone."""
    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(config.threads))
        if config.engine == "torch" or config.algo.reward == "discriminator":
            import torch

            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(config.threads)
        yield
