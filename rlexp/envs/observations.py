"""From an env's observations and action masks to rows. What does not fit is a ValueError."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rlexp.arrays import Array
from rlexp.envs.spaces import BYTE_IMAGE, MASK, Slot, Spaces

Writer = Callable[[Array, int, Any], None]  # Copies a value into its columns of `rows[index]`.


def obs_writer(spaces: Spaces) -> Writer:
    slots = [slot for slot in spaces.obs_slots if slot.role != MASK]
    writers = [(slot, _leaf_writer(slot, spaces.obs_size)) for slot in slots]

    def write_nested(rows: Array, index: int, obs: Any) -> None:
        for slot, write in writers:
            leaf = obs
            try:
                for key in slot.path:
                    leaf = leaf[key]
            except LookupError, TypeError:
                raise ValueError(f"the {_name(slot)} is missing") from None
            write(rows, index, leaf)

    return write_nested if spaces.obs.parts else writers[0][1]


def describe_column(spaces: Spaces, column: int) -> tuple[str, int]:
    """The name of the part that a column belongs to, and its index there."""
    slot = next(slot for slot in spaces.obs_slots if column < slot.columns.stop)
    return _name(slot), column - slot.columns.start


def _name(slot: Slot) -> str:
    return "observation" + "".join(f"[{key!r}]" for key in slot.path)


def _leaf_writer(slot: Slot, row_size: int) -> Writer:
    space, columns, name = slot.space, slot.columns, _name(slot)
    shape, axes, (low, high) = space.shape, space.image_axes(), space.bounds()
    whole_row = shape == (row_size,)

    def checked(value: Any) -> Array:
        value = np.asarray(value)
        if value.dtype.kind not in "biuf":
            raise ValueError(f"the {name} is {value.tolist()!r:.60}, which is not numbers")
        # NumPy would quietly broadcast some wrong shapes.
        if value.shape != shape and not (space.kind == "Discrete" and value.size == 1):
            raise ValueError(f"the {name} has shape {value.shape}, not {shape}")
        return value

    def write_numbers(rows: Array, index: int, value: Any) -> None:
        if whole_row and type(value) is np.ndarray and value.shape == shape:
            rows[index] = value
        else:
            rows[index, columns] = checked(value).ravel()

    def write_image(rows: Array, index: int, value: Any) -> None:
        image, target = checked(value).transpose(axes), rows[index, columns]
        if slot.role == BYTE_IMAGE:
            target = target.view(np.uint8)[: space.size]
            if image.dtype != space.dtype and not np.isin(image, np.arange(256)).all():
                raise ValueError(f"the {name} holds {image.dtype} values that are not bytes")
        target.reshape(image.shape)[...] = image

    def write_one_hot(rows: Array, index: int, value: Any) -> None:
        rows[index, columns] = 0.0
        for number, (first, lowest, highest) in zip(checked(value).flat, groups, strict=True):
            if not lowest <= number <= highest or number % 1:
                raise ValueError(f"the {name} {value} is not in {space.gymnasium()}")
            rows[index, first + int(number) - lowest] = 1.0

    if space.kind in ("Discrete", "MultiDiscrete"):
        firsts = columns.start + space.choices().cumsum() - space.choices()
        groups = list(zip(firsts.tolist(), low.tolist(), high.tolist(), strict=True))
        return write_one_hot
    return write_image if axes else write_numbers


def find_mask(env: gym.Env, info: Any) -> Any:
    """None if the env gives none."""
    if info and "action_mask" in info:
        return info["action_mask"]
    if not env.has_wrapper_attr("action_masks"):
        return None
    mask = env.get_wrapper_attr("action_masks")
    return mask() if callable(mask) else mask


def mask_writer(spaces: Spaces) -> Writer:
    """A mask has a flag for each option of each choice, in one array or in one for each choice."""
    firsts = spaces.choices.cumsum() - spaces.choices

    def write(rows: Array, index: int, mask: Any) -> None:
        if mask is None:
            raise ValueError("the action mask is missing, though the first reset gave one")
        pieces = mask if isinstance(mask, tuple | list) else [mask]
        allowed = np.concatenate([np.ravel(piece) for piece in pieces])
        if len(allowed) != spaces.logits:
            raise ValueError(f"the action mask has {len(allowed)} flags, not {spaces.logits}")
        if not ((allowed == 0) | (allowed == 1)).all():
            raise ValueError(f"the action mask {allowed} holds more than 0 and 1")
        if not np.logical_or.reduceat(allowed, firsts).all():
            raise ValueError(f"the action mask {allowed} allows no action")
        rows[index, spaces.mask_columns] = allowed

    return write
