"""A torch module behind the engine interface."""

import torch
from torch import Tensor

from rlexp.arrays import Array
from rlexp.config.schema import Network
from rlexp.engines.network import POLICY, VALUE
from rlexp.engines.torch.flat import FlatModule
from rlexp.engines.torch.mlp import Mlp
from rlexp.envs.spaces import Spaces
from rlexp.learn.distribution import HALF_LOG_TAU
from rlexp.learn.objective import Batch, Coefficients, Terms, objective


class TorchNetwork(FlatModule):
    """A `Network`."""

    def __init__(self, config: Network, spaces: Spaces) -> None:
        with torch.random.fork_rng(devices=[]):
            super().__init__(Mlp(config, spaces))
        self.discrete = bool(spaces.action_choices)

    def predict(self, obs: Array, outputs: Array, wanted: int) -> None:
        with torch.inference_mode():
            policy, value = self.module.forward(torch.from_numpy(obs), wanted)
        if value is not None:
            outputs[:, 0] = value.numpy()
        if policy is not None:
            outputs[:, 1:] = policy.numpy()

    def differentiate(
        self, batch: Batch, rows: Array, coefficients: Coefficients, measures: Array
    ) -> None:
        obs, action, _, old_log_prob, *fixed = (
            torch.from_numpy(field.take(rows, axis=0)) for field in batch
        )
        with torch.enable_grad():
            policy, value = self.module.forward(obs, POLICY + VALUE)
            assert policy is not None and value is not None
            log_prob, entropy = self.score(policy, action)
        with torch.no_grad():
            log_ratio = log_prob - old_log_prob
            terms = Terms(log_prob, log_ratio, log_ratio.exp(), entropy, value, *fixed)
            slopes, measured = objective(terms, coefficients)
            measures[: len(measured)] += torch.stack(measured).sum(dim=1).numpy()
        outputs, output_slopes = [log_prob, value], [slopes.log_prob, slopes.value]
        if slopes.entropy:
            outputs.append(entropy)
            output_slopes.append(torch.full_like(entropy, slopes.entropy))
        self.backward(outputs, output_slopes)
        self.gradient /= len(rows)

    def score(self, policy: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """Each action's log-probability, and the entropy."""
        if self.discrete:
            log_probs = policy.log_softmax(dim=1)
            entropy = -(log_probs.exp() * log_probs).sum(dim=1)
            return log_probs.gather(1, action.long()).squeeze(1), entropy
        mean, log_std = policy.chunk(2, dim=1)
        z = (action - mean) / log_std.exp()
        spread = (log_std + HALF_LOG_TAU).sum(dim=1)
        return -0.5 * z.square().sum(dim=1) - spread, spread + 0.5 * action.shape[1]
