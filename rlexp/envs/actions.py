"""From the policy's rows to actions that the env's own space contains."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlexp.arrays import Array
from rlexp.envs.space import Space
from rlexp.envs.spaces import Spaces

Decoder = Callable[[Array], Any]  # From rows to a sequence of as many new actions.

_HUGE = 1e9


def action_decoder(spaces: Spaces) -> Decoder:
    decoders = {slot.path: (slot.columns, _decoder(slot.space)) for slot in spaces.action_slots}

    def decode_nested(rows: Array) -> Any:
        leaves = {path: decode(rows[:, columns]) for path, (columns, decode) in decoders.items()}
        return [spaces.action.assemble(lambda path: leaves[path][i]) for i in range(len(rows))]  # noqa: B023

    return decode_nested if spaces.action.parts else decoders[()][1]


def box_frame(box: Space) -> tuple[Array, Array]:
    """Where the policy's 0 lies in a Box, and how far its 1 reaches: ±1 spans finite bounds."""
    low, high = (bound.astype(np.float64) for bound in box.bounds())
    # Some envs say "unbounded" with the largest number that they can.
    bounded = (low > -_HUGE) & (high < _HUGE) & (low < high)
    nearest_zero = np.clip(0, low, high)
    low, high = np.where(bounded, low, nearest_zero - 1), np.where(bounded, high, nearest_zero + 1)
    return ((low + high) / 2).astype(np.float32), ((high - low) / 2).astype(np.float32)


def as_taken(spaces: Spaces, rows: Array) -> Array:
    """The policy's rows, with a Box's values as the env got them."""
    rows = rows.copy()
    for slot in spaces.action_slots:
        if slot.space.kind == "Box":
            values = _decoder(slot.space)(rows[:, slot.columns])
            rows[:, slot.columns] = np.reshape(values, (len(rows), -1))
    return rows


def random_actions(spaces: Spaces, obs: Array, noise: Array) -> Array:
    """Rows of allowed actions, from standard normal noise for each logit and continuous value."""
    scores, continuous = np.hsplit(noise, [spaces.logits])
    if spaces.masked:
        scores = np.where(obs[:, spaces.mask_columns], scores, -np.inf)
    groups = np.hsplit(scores, spaces.choices.cumsum())[:-1]
    return np.column_stack([*(group.argmax(axis=1) for group in groups), continuous])


def _decoder(space: Space) -> Decoder:
    dtype, shape, (low, high) = np.dtype(space.dtype), (-1, *space.shape), space.bounds()
    centre, reach = box_frame(space)
    start = low.item(0)

    def decode_choice(rows: Array) -> Any:
        return [int(choice) + start for (choice,) in rows.tolist()]

    def decode_choices(rows: Array) -> Any:
        return (rows.astype(np.int64) + low).astype(dtype).reshape(shape)

    def decode_box(rows: Array) -> Any:
        rows = centre + reach * rows
        if dtype.kind != "f":
            rows = np.rint(rows)
        values = np.minimum(np.maximum(rows, low), high).astype(dtype, copy=False).reshape(shape)
        return values if space.shape else [np.array(value) for value in values]

    return {"Box": decode_box, "Discrete": decode_choice}.get(space.kind, decode_choices)
