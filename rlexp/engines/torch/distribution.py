"""`rlexp.learn.distribution` for autograd. A policy's row is [logits | means | log stds]."""

import torch
from torch import Tensor

from rlexp.envs.spaces import Spaces
from rlexp.learn.distribution import HALF_LOG_TAU


class Distribution:
    def __init__(self, spaces: Spaces) -> None:
        self._choices, self._continuous = spaces.choices.tolist(), spaces.continuous
        self._widths = self._choices + [self._continuous] * 2 * bool(self._continuous)

    def score(self, policy: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """Each action's log-probability, and the entropy."""
        parts, log_probs, entropies = self._split(policy), [], []
        for column, logits in enumerate(parts[: len(self._choices)]):
            of_all = logits.log_softmax(dim=1)
            log_probs.append(of_all.gather(1, action[:, column, None].long()).squeeze(1))
            entropies.append(-(of_all.exp() * of_all).sum(dim=1))
        if self._continuous:
            mean, log_std = parts[-2:]
            z = (action[:, len(self._choices) :] - mean) / log_std.exp()
            spread = (log_std + HALF_LOG_TAU).sum(dim=1)
            log_probs.append(-0.5 * z.square().sum(dim=1) - spread)
            entropies.append(spread + 0.5 * self._continuous)
        return sum(log_probs[1:], log_probs[0]), sum(entropies[1:], entropies[0])

    @torch.no_grad()
    def draw(self, policy: Tensor, generator: torch.Generator) -> Tensor:
        parts = self._split(policy)
        drawn = [
            torch.multinomial(logits.softmax(dim=1), 1, generator=generator).float()
            for logits in parts[: len(self._choices)]
        ]
        if self._continuous:
            drawn.append(torch.normal(parts[-2], parts[-1].exp(), generator=generator))
        return torch.cat(drawn, dim=1)

    def _split(self, policy: Tensor) -> list[Tensor]:
        return list(policy.split(self._widths, dim=1)) if len(self._widths) > 1 else [policy]
