"""What a stored type is read as when no hint says. A hint is written only where the value differs from this."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.datatypes import StoredType
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._values.python_types import strings
from h5lite._values.stored_types import text

# Where an array stands decides what it is read as when no hint says.
ARRAY, SCALAR, COLUMN = "array", "scalar", "column"


_WIDEST = {np.dtype(name).char: "int64" for name in ("i1", "i2", "i4", "u1", "u2", "u4")}
_WIDEST |= {"e": "float64", "f": "float64", "F": "complex128"}


@lru_cache(512)
def natural_spec(stored: StoredType, place: str) -> Spec:
    """How a type is read when no hint says."""
    if isinstance(stored, types.ArrayType):
        return natural_spec(stored.base, ARRAY)
    if text.is_text(stored):
        return strings.PANDAS_DEFAULT if place == COLUMN else strings.OBJECTS
    dtype = value_dtype(stored)
    if isinstance(stored, types.EnumType) and dtype.kind != "b":
        return Spec("category")
    if isinstance(stored, types.CompoundType) and dtype.kind != "c":
        return Spec("record", fields=tuple(natural_spec(member.type, ARRAY) for member in stored.members))
    if dtype.kind not in "iufcb":
        return Spec("object" if isinstance(stored, types.IntegerType) else "foreign")
    widest = _WIDEST.get(dtype.char, dtype.name)
    if place == SCALAR:
        return Spec(widest, "object")
    return Spec(widest if place == COLUMN and dtype.kind in "iu" else dtype.name)
