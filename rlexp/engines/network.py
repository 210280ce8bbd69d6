"""What an engine offers: a network's forward and backward pass over flat float32 weights."""

from typing import Protocol

from rlexp.arrays import Array
from rlexp.compiled import expose_methods
from rlexp.config.schema import Config
from rlexp.envs.spaces import Spaces
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch, Coefficients, Inputs

POLICY, VALUE = 1, 2  # Which outputs are wanted. They can be added.


class Network(Protocol):
    @property
    def weights(self) -> Array:
        """Flat, and live: writing to it changes the network."""

    @property
    def gradient(self) -> Array:
        """Laid out as `weights`."""

    def named(self, flat: Array) -> dict[str, Array]:
        """Views of an array laid out as `weights`, under names that all engines share."""

    def over(self, weights: Array) -> Network:
        """This network, from now on reading its weights from that memory."""

    def initialize(self, config: Config, spaces: Spaces) -> None:
        """Set the first weights, which the seed decides."""

    def respond(self, obs: Array, memory: Array, outputs: Array) -> None:
        """Fill in the policy's outputs for one step of each copy, and advance its memory."""

    def predict(self, inputs: Inputs, rows: Array, outputs: Array, wanted: int) -> None:
        """Fill a row of `outputs` (see `rlexp.learn.distribution`) for each of these rows."""

    def differentiate(
        self, batch: Batch, rows: Array, coefficients: Coefficients, measures: Array
    ) -> None:
        """Set `gradient` to that of the mean loss over these rows, and add up their measures."""


expose_methods("respond", "predict", "differentiate")


def build_network(config: Config, spaces: Spaces, normalizer: Normalizer) -> Network:
    """One that sees observations through this normaliser. Its weights are yet to be set."""
    if config.engine == "torch":
        from rlexp.engines.torch.network import TorchNetwork

        return TorchNetwork(config, spaces, normalizer)
    from rlexp.engines.fused.network import fused_network

    return fused_network(config.network, spaces, normalizer)


def is_compiled(*parts: object) -> bool:
    """Whether a kernel can take all of these."""
    return all(isinstance(part, tuple) for part in parts)
