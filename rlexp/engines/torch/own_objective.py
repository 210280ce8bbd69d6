"""The user's objective: a function from `Terms` to each sample's policy loss."""

import torch
from torch import Tensor

from rlexp.envs.locate import load_own
from rlexp.errors import Refusal
from rlexp.learn.objective import Terms


class OwnObjective:
    def __init__(self, reference: str) -> None:
        self._name = f"algo.objective={reference}"
        self._function, _ = load_own(reference, "algo.objective")

    def __call__(self, terms: Terms) -> Tensor:
        loss, shape = self._function(terms), tuple(terms.log_prob.shape)
        if not torch.is_tensor(loss) or loss.shape != shape:
            found = tuple(loss.shape) if torch.is_tensor(loss) else type(loss)
            raise Refusal(f"{self._name} must return a loss per sample, {shape}, not {found}.")
        if not loss.requires_grad:
            raise Refusal(f"{self._name} returned a loss that does not depend on the network.")
        return loss
