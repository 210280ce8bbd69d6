"""The user's `nn.Module`, given observations in their own structure and checked for shape."""

from typing import Any

import torch
from torch import Tensor, nn

from rlexp.arrays import State
from rlexp.config.schema import Network
from rlexp.engines.torch.actor_critic import Seen
from rlexp.engines.torch.images import Images
from rlexp.envs.locate import load_own
from rlexp.envs.spaces import CATEGORY, Spaces
from rlexp.errors import Refusal

# PPO's ratio needs an action's probability to depend on the weights and that observation alone.
_UNSTEADY = nn.modules.dropout._DropoutNd, nn.modules.batchnorm._BatchNorm


class OwnModule(nn.Module):
    def __init__(self, config: Network, spaces: Spaces) -> None:
        super().__init__()
        self._spaces, self._name = spaces, f"network.module={config.module}"
        build, _ = load_own(config.module or "", "network.module")
        self.own = build(spaces.obs.gymnasium(images_as_seen=True), spaces.action.gymnasium())
        if not isinstance(self.own, nn.Module):
            raise Refusal(f"{self._name} made {type(self.own)}, not a torch.nn.Module.")
        for name, layer in self.own.named_modules():
            if isinstance(layer, _UNSTEADY) and getattr(layer, "p", True):
                raise Refusal(
                    f"{self._name}: {name} is a {type(layer).__name__}, under which an action's "
                    "probability would differ between acting and learning. Try nn.LayerNorm."
                )
        self.own.eval()
        if spaces.continuous:
            self.log_std = nn.Parameter(torch.full([spaces.continuous], config.log_std_init))
        # Lazy layers get their parameters from a first call.
        images = [Images(torch.zeros(2, *slot.space.image_shape()), 1.0) for slot in spaces.images]
        with torch.no_grad():
            self.forward(Seen(torch.zeros(2, spaces.features), images, None), 0)

    def initial_weights(self, seed: int) -> State:
        return {}  # Its constructor has chosen them.

    def forward(self, seen: Seen, wanted: int) -> tuple[Tensor, Tensor]:
        spaces, count = self._spaces, len(seen.features)
        leaves = {
            slot.path: image.scaled().contiguous()
            for slot, image in zip(spaces.images, seen.images, strict=True)
        }
        for path, space, role, columns in spaces.obs_slots:
            if role <= CATEGORY:
                shape = space.shape if space.kind in ("Box", "MultiBinary") else (-1,)
                leaves[path] = seen.features[:, columns].reshape(count, *shape)
        result = self.own(spaces.obs.assemble(leaves.__getitem__))
        policy, value = self._checked(result, count)
        if policy.shape[1] < spaces.logits + 2 * spaces.continuous:
            policy = torch.cat([policy, self.log_std.expand(count, -1)], dim=1)
        return policy, value.reshape(count)

    def _checked(self, result: Any, count: int) -> tuple[Tensor, Tensor]:
        least = self._spaces.logits + self._spaces.continuous
        widths = {least, least + self._spaces.continuous}
        parts = result if isinstance(result, tuple | list) else [result]
        shapes = [tuple(part.shape) if torch.is_tensor(part) else type(part) for part in parts]
        if shapes not in [[(count, w), v] for w in widths for v in ((count,), (count, 1))]:
            raise Refusal(
                f"{self._name}: for {count} observations, forward must return the distribution's "
                f"parameters, of shape {' or '.join(str((count, w)) for w in sorted(widths))}, "
                f"and values of shape {(count,)}. It returned {shapes}."
            )
        return parts[0].float(), parts[1].float()
