"""A torch module behind the engine interface."""

from collections.abc import Iterator
from typing import Any, Self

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
from rlexp.engines.torch.graphs import Graphs, Pass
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
        # The user's code may branch on its data, and sequences differ in shape each time.
        varies = config.network.module or config.algo.has_own_objective
        self._replays = config.device == "cuda" and not (varies or config.network.is_recurrent)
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

    def over(self, weights: Array) -> Self:
        self._graphs = Graphs() if self._replays else None  # A graph holds the weights' address.
        return super().over(weights)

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
            policy = self._run(self._policy, (recall,), self._normalized(obs.copy()))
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
        total = None
        for piece in self._pieces(batch.inputs, rows):
            self._backpropagate(batch, rows[piece], coefficients, 1 / len(rows), measures)
            if len(rows[piece]) < len(rows):
                total = self._gradient.clone() if total is None else total.add_(self._gradient)
        if total is not None:
            self._gradient.copy_(total)
        self._download(self._gradient, self.gradient)

    def forward(self, inputs: Inputs, rows: Array, wanted: int) -> tuple[Tensor, Tensor]:
        """The policy and value, or None for one that is not wanted. Rows are in order of place."""
        obs = self.on_device(self._normalized(inputs.obs.take(rows, axis=0)))
        return self._forward(obs, self._recall(inputs, rows), wanted)

    def _run(self, function: Pass, constants: tuple[Any, ...], *arrays: Array) -> Tensor:
        if self._graphs:
            return self._graphs.run(function, constants, arrays)
        return function(*constants, *map(self.on_device, arrays))

    def _normalized(self, obs: Array) -> Array:
        self._normalizer.normalize(obs, obs)
        return obs

    def _recall(self, inputs: Inputs, rows: Array) -> Recall | None:
        if not self._recurrent:
            return None
        firsts, step, sequence = find_sequences(inputs.place[rows])
        grid = self.on_device(step), self.on_device(sequence)
        return Recall(self.on_device(inputs.memory[rows[firsts]]), grid, int(step.max()) + 1)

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

    def _policy(self, recall: Recall | None, rows: Tensor) -> Tensor:
        return self._forward(rows, recall, POLICY)[0]

    def _forward(self, rows: Tensor, recall: Recall | None, wanted: int) -> tuple[Tensor, Tensor]:
        spaces, images = self._spaces, []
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

    @torch.enable_grad()
    def _backpropagate(
        self, batch: Batch, rows: Array, coefficients: Coefficients, share: float, measures: Array
    ) -> None:
        """Set the gradient to that of these rows' summed loss, times `share`."""
        if self._loss:
            policy, value = self.forward(batch.inputs, rows, POLICY + VALUE)
            outputs = torch.cat([value[:, None], policy], dim=1)
            slopes = torch.empty_like(outputs)
            arrays = outputs.numpy(force=True), slopes.numpy()
            self._loss.find_slopes(batch, rows, coefficients, share, *arrays, measures)
            self.backward([outputs], [slopes])
            return
        obs = self._normalized(batch.inputs.obs.take(rows, axis=0))
        fields = (field.take(rows, axis=0) for field in (batch.action, *batch[3:]))
        constants = coefficients, share, self._recall(batch.inputs, rows)
        measured = self._run(self._backpropagate_in_torch, constants, obs, *fields)
        measures[: len(measured)] += measured.numpy(force=True)

    def _backpropagate_in_torch(
        self,
        coefficients: Coefficients,
        share: float,
        recall: Recall | None,
        obs: Tensor,
        *fields: Tensor,
    ) -> Tensor:
        """Returns the summed measures."""
        action, old_log_prob, *fixed = fields
        policy, value = self._forward(obs, recall, POLICY + VALUE)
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
        self.backward(outputs, output_slopes)
        with torch.no_grad():
            self._gradient.mul_(share)
            return torch.stack(measured).sum(dim=1)
