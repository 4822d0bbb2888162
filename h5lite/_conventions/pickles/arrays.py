"""numpy's dtypes, scalars and arrays, from the calls that a pickle spells them as.

numpy's own `__setstate__` is never used: it trusts flags and offsets that can make bytes pass for pointers.
"""

from __future__ import annotations

import re
from math import prod
from typing import Any

import numpy as np

from h5lite._conventions.pickles.stand_ins import Builder, Call, Named, as_bytes, checked
from h5lite._format.dtypes import Array, DType
from h5lite._format.ragged import object_array

_CODE = re.compile(r"[biufcSUVOMm]\d{0,9}")
_MOST_FIELDS = 10_000  # of a dtype, counting those of nested ones each time that they are used


def _field_count(dtype: DType) -> int:
    return 1 + sum(_field_count(dtype.base[name]) for name in dtype.base.names or ())


def _record(names: Any, fields: Any, size: int) -> DType:
    formats, count = [checked(fields[name][0], np.dtype) for name in checked(names, tuple, list)], 0
    for member in formats:
        count += _field_count(member)
        if member.hasobject or count > _MOST_FIELDS:
            raise ValueError("a record has objects in it, or too many fields")
    offsets = [checked(fields[name][1], int) for name in names]
    return np.dtype({"names": list(names), "formats": formats, "offsets": offsets, "itemsize": size})


def _dtype(call: Call) -> DType:
    code, (_, order, subarray, names, fields, size, *rest) = checked(call.arguments[0], str), call.state
    if not _CODE.fullmatch(code) or checked(order, str) not in ("<", ">", "|", "="):
        raise ValueError("a dtype is of no known kind")
    if subarray is not None:
        base: DType = checked(subarray[0], np.dtype)
        return np.dtype((base, _shape(subarray[1])))
    if names is not None:
        return _record(names, fields, checked(size, int))
    spelling: str = "O" if code[0] == "O" else order + code
    if code[0] in "Mm":
        unit, count = rest[2][1][:2]
        spelling += "" if as_bytes(unit) == b"generic" else f"[{checked(count, int)}{as_bytes(unit).decode()}]"
    return np.dtype(spelling)


def _shape(shape: Any) -> tuple[int, ...]:
    if len(checked(shape, tuple)) > 64 or any(not 0 <= checked(size, int) < 1 << 62 for size in shape):
        raise ValueError("an array has an impossible shape")
    return tuple(shape)


def _elements(call: Call, data: Any, dtype: DType, shape: tuple[int, ...]) -> Array:
    """Flat. The count comes from the data, so that a shape alone allocates nothing."""
    if checked(dtype, np.dtype).kind == "O":
        call.spend(8 * len(checked(data, list)))
        return object_array(data)
    if dtype.hasobject or dtype.shape or prod(filter(None, shape)) > 1 << 48:
        raise ValueError("an array has an impossible dtype or shape")
    call.spend(len(data))
    if not dtype.itemsize and prod(shape) == 1:
        return np.zeros(1, dtype)
    flat = np.frombuffer(as_bytes(data), dtype).astype(dtype.newbyteorder("="))
    if dtype.kind == "U" and flat.view(np.uint32).max(initial=0) > 0x10FFFF:
        raise ValueError("text has a character outside Unicode")
    return flat


def _array(call: Call) -> Array:
    if checked(call.arguments[0], Named).name != "numpy.ndarray":
        raise TypeError("an array is of another class")
    shape, dtype, is_fortran, data = call.state[-4:]
    flat = _elements(call, data, dtype, _shape(shape))
    return flat.reshape(shape, order="F" if is_fortran and flat.dtype != object else "C")  # objects are listed by row


def _array_from_buffer(call: Call) -> Array:
    """Protocol 5. An array whose axes lie in another order also says which."""
    data, dtype, shape, order, *axes = call.arguments
    flat = _elements(call, data, dtype, _shape(shape))
    if checked(order, str) == "K":
        return flat.reshape(shape).transpose(_shape(axes[0]))
    return flat.reshape(shape, order=order)


def _scalar(call: Call) -> Any:
    dtype, data = call.arguments
    return _elements(call, data, dtype, ()).reshape(())[()]


BUILDERS: dict[str, Builder] = {
    "numpy.dtype": _dtype,
    "numpy._reconstruct": _array,
    "numpy._frombuffer": _array_from_buffer,
    "numpy.scalar": _scalar,
}
