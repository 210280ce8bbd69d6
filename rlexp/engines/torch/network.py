"""A torch module behind the engine interface."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from rlexp.arrays import Array
from rlexp.config.schema import Config
from rlexp.engines.loss import Loss
from rlexp.engines.network import POLICY, VALUE
from rlexp.engines.torch.actor_critic import ActorCritic, Seen
from rlexp.engines.torch.distribution import Distribution
from rlexp.engines.torch.flat import FlatModule
from rlexp.engines.torch.images import Images
from rlexp.engines.torch.own_module import OwnModule
from rlexp.engines.torch.own_objective import OwnObjective
from rlexp.engines.torch.recurrence import Recall, find_sequences
from rlexp.envs.spaces import BYTE_IMAGE, Spaces
from rlexp.learn.distribution import FORBIDDEN
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch, Coefficients, Inputs, Terms, objective
from rlexp.seeds import derive, global_generators

# About how many numbers pass through the module at once, so that memory does not grow with B.
_NUMBERS_AT_ONCE = {"cpu": 2**23, "cuda": 2**25}
_LEAST_ROW = 512  # Even a tiny observation becomes this many in the hidden layers.


class TorchNetwork(FlatModule):
    """A `Network`."""

    module: ActorCritic | OwnModule

    def __init__(self, config: Config, spaces: Spaces, normalizer: Normalizer) -> None:
        with global_generators(derive(config.seed, "module")):
            module = (OwnModule if config.network.module else ActorCritic)(config.network, spaces)
        super().__init__(module, config.device)
        self.distribution = Distribution(spaces)
        self._spaces, self._normalizer = spaces, normalizer
        self._recurrent = config.network.is_recurrent
        algo = config.algo
        self._own_objective = OwnObjective(algo.objective) if algo.has_own_objective else None
        # The kernel spares the CPU dozens of tiny operations, each with torch's overhead.
        is_plain = self.device.type == "cpu" and not self._own_objective
        self._loss = Loss.of(spaces) if is_plain else None
        row = max(_LEAST_ROW, spaces.features + sum(slot.space.size for slot in spaces.images))
        self._rows_at_once = max(1, _NUMBERS_AT_ONCE.get(config.device, 2**22) // row)
        # Weights change only in learning, so a device's copy lasts from one `respond` to the next.
        self._responded_last = False

    def initialize(self, config: Config, spaces: Spaces) -> None:
        views = self.named(self.weights)
        for name, first in self.module.initial_weights(derive(config.seed, "weights")).items():
            views[name][...] = first

    def respond(self, obs: Array, memory: Array, outputs: Array) -> None:
        if not self._responded_last:
            self.upload()
            self._responded_last = True
        with torch.inference_mode():
            recall = Recall(self.on_device(memory)) if self._recurrent else None
            policy, _ = self._forward(obs.copy(), recall, POLICY)
            outputs[:, 1:] = policy.numpy(force=True)
            if recall:
                memory[...] = recall.memory.numpy(force=True)

    def predict(self, inputs: Inputs, rows: Array, outputs: Array, wanted: int) -> None:
        with torch.inference_mode():
            for piece in self._pieces(inputs, rows):
                policy, value = self.forward(inputs, rows[piece], wanted)
                if value is not None:
                    outputs[piece, 0] = value.numpy(force=True)
                if policy is not None:
                    outputs[piece, 1:] = policy.numpy(force=True)

    def differentiate(
        self, batch: Batch, rows: Array, coefficients: Coefficients, measures: Array
    ) -> None:
        find_slopes = self._slopes_by_kernel if self._loss else self._slopes_in_torch
        for number, piece in enumerate(self._pieces(batch.inputs, rows)):
            with torch.enable_grad():
                outputs, slopes = find_slopes(batch, rows[piece], coefficients, measures)
            self.backward(outputs, slopes, add=number > 0)
        self.gradient /= len(rows)

    def forward(self, inputs: Inputs, rows: Array, wanted: int) -> tuple[Tensor, Tensor]:
        """The policy and value, or None for one that is not wanted. Rows are in order of place."""
        recall = None
        if self._recurrent:
            firsts, step, sequence = find_sequences(inputs.place[rows])
            grid = self.on_device(step), self.on_device(sequence)
            recall = Recall(self.on_device(inputs.memory[rows[firsts]]), grid, int(step.max()) + 1)
        return self._forward(inputs.obs.take(rows, axis=0), recall, wanted)

    def _pieces(self, inputs: Inputs, rows: Array) -> Iterator[Array | slice]:
        """Positions in `rows`. No piece cuts a sequence."""
        self.upload()
        self._responded_last = False
        starts = range(0, len(rows), self._rows_at_once)
        if not self._recurrent:
            yield from (slice(start, min(start + starts.step, len(rows))) for start in starts)
            return
        order = inputs.place[rows].argsort()
        firsts, _, sequence = find_sequences(inputs.place[rows[order]])
        yield from np.split(order, np.unique(firsts[sequence[starts]])[1:])

    def _forward(self, obs: Array, recall: Recall | None, wanted: int) -> tuple[Tensor, Tensor]:
        """`obs` is overwritten."""
        spaces = self._spaces
        self._normalizer.normalize(obs, obs)
        rows, images = self.on_device(obs), []
        for _, space, role, columns in spaces.images:
            image = rows[:, columns]
            if role == BYTE_IMAGE:
                image = image.view(torch.uint8)[:, : space.size]
            images.append(Images(image.view(len(rows), *space.image_shape()), max(space.high)))
        features = rows if spaces.features == spaces.obs_size else rows[:, : spaces.features]
        policy, value = self.module.forward(Seen(features, images, recall), wanted)
        if spaces.masked and policy is not None:
            logits = policy[:, : spaces.logits].where(rows[:, spaces.mask_columns] > 0, FORBIDDEN)
            policy = torch.cat([logits, policy[:, spaces.logits :]], dim=1)
        return policy, value  # type: ignore[return-value]

    def _slopes_by_kernel(
        self, batch: Batch, rows: Array, coefficients: Coefficients, measures: Array
    ) -> tuple[list[Tensor], list[Tensor]]:
        """Outputs of the module, and the summed loss's slopes in them. Adds to the measures."""
        assert self._loss
        policy, value = self.forward(batch.inputs, rows, POLICY + VALUE)
        outputs = torch.cat([value[:, None], policy], dim=1)
        slopes = torch.empty_like(outputs)
        arrays = outputs.numpy(force=True), slopes.numpy()
        self._loss.find_slopes(batch, rows, coefficients, 1.0, *arrays, measures)
        return [outputs], [slopes]

    def _slopes_in_torch(
        self, batch: Batch, rows: Array, coefficients: Coefficients, measures: Array
    ) -> tuple[list[Tensor], list[Tensor]]:
        action, _, old_log_prob, *fixed = (
            self.on_device(field.take(rows, axis=0)) for field in batch[1:]
        )
        policy, value = self.forward(batch.inputs, rows, POLICY + VALUE)
        log_prob, entropy = self.distribution.score(policy, action)
        with torch.set_grad_enabled(self._own_objective is not None):
            log_ratio = log_prob - old_log_prob
            terms = Terms(log_prob, log_ratio, log_ratio.exp(), entropy, value, *fixed)
        with torch.no_grad():
            slopes, measured = objective(terms, coefficients)
        outputs, output_slopes = [log_prob, value], [slopes.log_prob, slopes.value]
        if self._own_objective:
            outputs[0] = self._own_objective(terms)
            output_slopes[0] = torch.ones_like(outputs[0])
            measured = outputs[0], *measured[1:]
        if slopes.entropy:
            outputs.append(entropy)
            output_slopes.append(torch.full_like(entropy, slopes.entropy))
        with torch.no_grad():
            measures[: len(measured)] += torch.stack(measured).sum(dim=1).numpy(force=True)
        return outputs, output_slopes
