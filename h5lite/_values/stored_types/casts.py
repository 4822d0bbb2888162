"""Casts between numbers that refuse to change a value."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array, DType
from h5lite._values.cells import brief


def refuse_misfit(values: Array, is_bad: Array, name: str) -> NoReturn:
    at = tuple(map(int, np.unravel_index(int(np.argmax(is_bad)), is_bad.shape)))
    position = at[0] if len(at) == 1 else at
    place = f" (at position {position})" if at else ""
    raise ConversionError(f"{brief(values[at])} does not fit {name}{place}", "Choose a type that holds it")


def is_widening(source: DType, target: DType) -> bool:
    """Whether every value of one dtype is a value of the other."""
    is_int64_to_float = source.kind in "iu" and target.kind in "fc" and source.itemsize == 8
    return source.kind != "O" and np.can_cast(source, target, "safe") and not is_int64_to_float


def cast(values: Array, dtype: DType, rounds: bool = False) -> Array:
    """The same numbers in another dtype. With `rounds`, floats may round to narrower floats, but not to infinity."""
    if is_widening(values.dtype, dtype):
        return values.astype(dtype, copy=False)
    if values.dtype.kind == "c" and dtype.kind != "c":
        if values.imag.any():
            refuse_misfit(values, np.asarray(values.imag != 0), dtype.name)
        return cast(values.real, dtype, rounds)
    with np.errstate(all="ignore"):
        if values.dtype.kind == "O":
            result, is_bad = _cast_huge_integers(values, dtype)
        elif values.dtype.kind in "fc" and dtype.kind in "fc":
            result, is_bad = _cast_floats(values, dtype, rounds)
        else:
            result, is_bad = _cast_with_integers(values, dtype)
    if np.any(is_bad):
        refuse_misfit(values, np.asarray(is_bad), dtype.name)
    return result


def _cast_huge_integers(values: Array, dtype: DType) -> tuple[Array, Array]:
    limits = np.iinfo(dtype) if dtype.kind in "iu" else np.finfo(np.promote_types(dtype, np.float16))
    is_in_range = np.asarray((values >= int(limits.min)) & (values <= int(limits.max)), bool)
    result = np.where(is_in_range, values, 0).astype(dtype)
    return result, result.astype(object) != values


def _cast_floats(values: Array, dtype: DType, rounds: bool) -> tuple[Array, Array]:
    result = values.astype(dtype)
    if rounds:
        return result, np.isfinite(values) > np.isfinite(result)
    return result, (result != values) & (values == values)


def _cast_with_integers(values: Array, dtype: DType) -> tuple[Array, Array]:
    result = values.astype(dtype)
    is_bad = (result.real.astype(values.dtype) != values) | ((result.real < 0) != (values < 0))
    for integers, floats in ((result, values), (values, result.real)):  # a cast that saturates can look exact
        if integers.dtype.kind in "iu" and floats.dtype.kind == "f":
            is_too_large = floats.astype(np.float64) >= float(np.iinfo(integers.dtype).max + 1)
            is_bad |= ~np.isfinite(floats) | is_too_large
    return result, is_bad


def floats_of(items: Array) -> Array:
    """Python's ints and floats as float64, unless that would change an int."""
    is_int = np.array([type(item) is int for item in items.flat], np.bool_).reshape(items.shape)
    cast(np.where(is_int, items, 0), np.dtype(np.float64))
    return items.astype(np.float64)
