"""Which dtype holds both a column's numbers or durations and some new ones, exactly."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import odd_numbers
from h5lite._format.datatypes import BFLOAT16
from h5lite._format.dtypes import Array, DType
from h5lite._hints.specs import BOXING_HOLDERS, Spec
from h5lite._values.cells import Cells, Numbers
from h5lite._values.python_types import registry, times
from h5lite._values.python_types.iso8601 import exact_cast
from h5lite._values.python_types.numbers import dtype_named
from h5lite._values.stored_types.casts import cast

_WORKING_TYPES = {"bfloat16": "float32", "object": "int64", "timedelta": "int64", "none": "float64"}


def working_dtype(spec: Spec) -> DType:
    """The dtype of the `Numbers` that have this spec."""
    return dtype_named(_WORKING_TYPES.get(spec.type, spec.type))


def has_minus_zero(values: Array) -> bool:
    """It equals 0, so a cast to an integer looks exact."""
    return values.dtype.kind == "f" and bool(np.signbit(values[values == 0]).any())


def promoted(spec: Spec, values: Array) -> Spec:
    """The spec if it holds the values, or else the first generous step up that does."""
    own = working_dtype(spec)
    if _holds(spec, values):
        return spec
    for dtype in _steps_up(own, values.dtype):
        wider = spec._replace(type=dtype.name)
        if _holds(wider, values):
            return wider
    return spec  # the caller's cast names the value at fault


def joined(ours: Spec, theirs: Spec) -> Spec:
    """For numbers, the dtype that numpy joins two into, whatever their values. Integers stay integers."""
    if not all(registry.is_number(spec) and spec.holder not in BOXING_HOLDERS for spec in (ours, theirs)):
        return ours
    own, given = working_dtype(ours), working_dtype(theirs)
    common = np.promote_types(own, given)
    if common == own or (common.kind == "f" and "f" not in (own.kind, given.kind)):
        return ours
    return ours._replace(type=common.name)


def _holds(spec: Spec, values: Array) -> bool:
    dtype = working_dtype(spec)
    if dtype.kind in "iub" and has_minus_zero(values):
        return False
    with suppress(ConversionError):
        held = cast(values, dtype)
        return spec.type != "bfloat16" or not (held.view(np.uint32) & 0xFFFF).any()
    return False


def _steps_up(own: DType, given: DType) -> list[DType]:
    names = []
    if own.kind == given.kind == "u":  # some formats require that an offset stays unsigned
        names += ["u4", "u8"] if own.itemsize < 4 else ["u8"]
    elif own.kind in "iu" and given.kind in "iu":
        names += ["i8", "u8"]
    floats = ["f8", "c16", "g", "G"] if given.char in "gG" else ["f8", "c16"]
    if own == np.float32:  # which a bfloat16 works in
        floats.insert(0, "f4")
    names += [name for name in floats if own.kind in "iu" or np.can_cast(own, name)]
    return list(map(np.dtype, names))


def with_ints_kept(before: Spec, after: Spec, given: Spec, values: Array) -> Spec:
    """Python's ints stay ints among floats, until a whole float comes that couldn't be told from one."""
    had_ints = before.has_ints or before.type.startswith(("int", "uint"))
    has_whole_floats = values.dtype.kind == "f" and not given.has_ints and bool((np.rint(values) == values).any())
    return after._replace(has_ints=had_ints and after.type == "float64" and not has_whole_floats)


def as_numbers(spec: Spec, values: Array, rounds: bool) -> Array:
    """The values in the spec's dtype. With `rounds`, floats may round to narrower floats."""
    values = cast(values, working_dtype(spec), rounds)
    if spec.type == "bfloat16" and rounds:
        rounded = odd_numbers.decode_floats(odd_numbers.encode_floats(values, BFLOAT16), BFLOAT16)
        if (np.isfinite(values) > np.isfinite(rounded)).any():
            raise ConversionError("a value is too large for bfloat16", "Choose a type that holds it")
        return rounded
    return values


def as_durations(spec: Spec, cells: Cells, may_change: bool) -> Cells:
    """In the spec's unit, or, if that may change, in a finer one."""
    assert isinstance(cells.data, Numbers)
    values, dtype = times.pack_durations(cells.spec, cells.data), times.time_dtype(spec)
    if not np.can_cast(values.dtype, dtype, "same_kind"):
        raise ConversionError(f"{values.dtype} has no exact length in {dtype}. Convert it first")
    try:
        values = exact_cast(values, dtype)
    except ConversionError:
        if not may_change:
            raise
        values = exact_cast(values, np.promote_types(values.dtype, dtype))
        spec = spec._replace(unit=times.unit_of(values.dtype))
    data = Numbers(values.view(np.int64), cells.data.missing)
    registry.pack(spec, data)  # Python's own durations stop at microseconds
    return Cells(spec, data)
