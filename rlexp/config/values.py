"""The kinds of value that a key can hold, with their ranges."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("input should be a number")
    return value


def _text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and ":" not in value


Numeric = BeforeValidator(_number)
AnyCase = BeforeValidator(lambda value: value.lower() if _is_word(value) else value)

Whole = Annotated[int, Field(ge=0, lt=2**63), Numeric]
Count = Annotated[int, Field(ge=1, le=10**15), Numeric]
Real = Annotated[float, Field(allow_inf_nan=False), Numeric]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False), Numeric]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False), Numeric]
Fraction = Annotated[float, Field(ge=0, le=1), Numeric]
Width = Annotated[int, Field(ge=1, le=65_536), Numeric]
Text = Annotated[str, Field(min_length=1), BeforeValidator(_text)]


def _is_reference(text: str) -> str:
    if not re.fullmatch(r".+:[^\W\d]\w*", text):
        raise ValueError("input should be written as file.py:Name or module:Name")
    return text


Reference = Annotated[str, AfterValidator(_is_reference)]  # To the user's own code.
