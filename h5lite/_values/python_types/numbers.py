"""Arrays of numbers: numpy's, and pandas' nullable and sparse ones."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from h5lite._format.dtypes import Array, DType
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, MixedError, Numbers, mask_of
from h5lite._values.stored_types.casts import cast
from h5lite._values.stored_types.missing import is_na, with_gaps_as_nan, with_na, zeroed
from h5lite._values.stored_types.numbers import OWN_NAN


@lru_cache(64)
def _spec(dtype: DType) -> Spec:
    return Spec(dtype.name)  # numpy works the name out anew each time


@lru_cache(64)
def dtype_named(name: str) -> DType:
    if name == "bfloat16":
        try:
            from ml_dtypes import bfloat16
        except ImportError:
            return np.dtype(np.float32)
        kind: DType = np.dtype(bfloat16)
        return kind
    if not hasattr(np, name) and name != "bool":  # a long double of another machine's width
        raise StaleHintError
    return np.dtype(name)


def unpack_numpy(values: Array) -> Cells:
    spec = _spec(values.dtype)
    return Cells(spec, Numbers(values.astype(np.float32) if spec.type == "bfloat16" else values))


def are_told_apart_as_floats(items: list[int | float]) -> bool:
    """Whether floats hold these ints and floats, and just the whole ones are ints."""
    return all(abs(item) <= 1 << 53 if isinstance(item, int) else not item.is_integer() for item in items)


def with_ints(values: Array) -> Array:
    """Floats as Python's numbers, the whole ones as ints."""
    items, is_whole = values.astype(object), (np.rint(values) == values) & (np.abs(values) <= 1 << 53)
    items[is_whole] = values[is_whole].astype(np.int64).astype(object)
    return items


def held_in(holder: str, cells: Cells) -> Cells:
    """Cells of something that tells a missing value from a NaN."""
    spec, data = cells
    spec = spec._replace(holder=holder)
    if not isinstance(data, Numbers) or data.values.dtype.kind not in "fc":
        return Cells(spec, data)
    is_long = data.values.real.itemsize > 8
    if is_long and data.missing is not None:
        raise MixedError("a long double has no mark for a missing value", "Use NaN")
    if is_long or not is_na(zeroed(data)).any():
        return Cells(spec, data)
    if data.missing is not None:
        raise MixedError("this has both missing values and NaNs with the bits of R's NA", "Make them all missing")
    return Cells(spec._replace(na=OWN_NAN), data)


def unpack_nullable(array: Any) -> Cells:
    dtype = array.dtype.numpy_dtype
    values = array.to_numpy(dtype, na_value=dtype.type(0))
    return held_in("nullable", Cells(_spec(dtype), Numbers(values, mask_of(array.isna()))))


def unpack_sparse(array: Any) -> Cells:
    if array.dtype.subtype.kind not in "iufb" or type(np.asarray(array.fill_value).item()) not in (int, float, bool):
        raise MixedError(f"{array.dtype} holds more than numbers")
    spec, data = unpack_numpy(np.asarray(array.to_dense()))
    return Cells(spec._replace(holder="sparse", fill=repr(np.asarray(array.fill_value).item())), data)


def pack(spec: Spec, data: Numbers) -> Any:
    if spec.type == "object":  # integers past 64 bits, from another program
        return data.values
    dtype, holder = dtype_named(spec.type), spec.holder
    if holder is None and data.missing is not None:
        return with_gaps_as_nan(data, dtype)
    if dtype.kind == "V":
        values = cast(zeroed(data), np.dtype(np.float32))
        if (values.view(np.uint32) & 0xFFFF).any():
            raise StaleHintError
        values = np.asarray((values.view(np.uint32) >> 16).astype(np.uint16)).view(dtype)
    else:
        values = data.values if data.values.dtype == dtype and data.missing is None else cast(zeroed(data), dtype)
    return _pandas_array(spec, values, data) if holder in ("nullable", "sparse") else values


def _sparse_array(fill: str, values: Array) -> Any:
    import pandas as pd

    try:
        if fill in ("True", "False"):
            return pd.arrays.SparseArray(values, fill_value=fill == "True")
        return pd.arrays.SparseArray(values, fill_value=int(fill) if fill.lstrip("-").isdigit() else float(fill))
    except (ValueError, OverflowError) as error:  # the fill is no number of this dtype
        raise StaleHintError from error


def _pandas_array(spec: Spec, values: Array, data: Numbers) -> Any:
    import pandas as pd

    if spec.holder == "sparse":
        return _sparse_array(spec.fill or "", values)
    if values.dtype.kind == "c":
        return with_na(values, data.missing)
    if values.dtype.kind == "V" or values.itemsize > 8:
        raise StaleHintError
    kind = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}.get(values.dtype.kind, pd.arrays.IntegerArray)
    values = values.astype(np.float32) if values.dtype == np.float16 else values  # pandas has no Float16
    return kind(values, np.zeros(values.shape, np.bool_) if data.missing is None else data.missing)
