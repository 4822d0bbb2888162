"""Which Python type unpacks an array, and which packs a spec."""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import BOXING_HOLDERS, SPELLED_TYPES, Spec
from h5lite._values.cells import Cells, Codes, Data, MixedError, Numbers, Text, Whole, mask_of
from h5lite._values.own_classes import is_own_class, plain_keys
from h5lite._values.python_types import (
    arrow_arrays,
    intervals,
    mixed,
    numbers,
    objects,
    sequences,
    spelled,
    strings,
    times,
)
from h5lite._values.python_types.composites.catalogue import build_composite

TEXT_FAMILIES = ("str", "datetime", "spelled", "mixed")  # whose cells are Text
_ONLY_VECTORS = ("str", "string", "nullable", "sparse", "arrow", "extension")  # pandas' holders


def _unpack_raw(values: Array) -> Cells:
    if values.dtype.name == "bfloat16":
        return numbers.unpack_numpy(values)
    if values.dtype.type not in (np.void, np.record, np.bytes_) or not values.dtype.itemsize:
        raise ConversionError(f"the dtype {values.dtype} can't be stored. Convert it to one of numpy's own")
    if values.dtype.names:
        return Cells(Spec("record"), Whole(values))
    return Cells(
        Spec("bytes", width=values.dtype.itemsize) if values.dtype.kind == "S" else Spec("void"), Whole(values)
    )


def _unpack_objects(values: Array) -> Cells:
    try:
        return objects.unpack(values.reshape(-1), values.shape, unpack)
    except MixedError:
        return mixed.as_mixed(values)


_BY_DTYPE_KIND: dict[str, Callable[[Array], Cells]] = {
    **dict.fromkeys("iufcb", numbers.unpack_numpy),
    **dict.fromkeys("mM", times.unpack_numpy),
    "U": strings.unpack_unicode,
    "T": strings.unpack_string_dtype,
    "O": _unpack_objects,
}


def unpack(array: Any) -> Cells:
    """`array` is a numpy array, masked or not, or a pandas array."""
    if type(array) is np.ndarray:
        return _BY_DTYPE_KIND.get(array.dtype.kind, _unpack_raw)(array)
    if isinstance(array, np.ndarray):
        return _unpack_masked(array) if np.ma.isMaskedArray(array) else unpack(np.asarray(array))
    return _unpack_pandas(array)


def _unpack_masked(array: Any) -> Cells:
    has_nat = array.dtype.kind in "mM" and np.isnat(array.compressed()).any()
    if array is np.ma.masked or array.dtype.kind in "VST" or has_nat:
        raise MixedError(f"these {array.dtype} values have no mark for what is masked")
    missing = mask_of(np.ma.getmaskarray(array))
    if array.dtype.kind == "O":
        return Cells(mixed.MIXED._replace(holder="masked"), mixed.as_mixed(np.asarray(array.data), missing).data)
    spec, data = unpack(array.filled(np.zeros((), array.dtype)))
    if isinstance(data, Text):
        data = Text(data.runs.with_missing(missing), missing)
    else:
        data = Numbers(np.asarray(data.values), missing)
    if array.dtype.kind in "iufcU" and array.fill_value != np.ma.array([], array.dtype).fill_value:
        spec = spec._replace(fill=str(array.fill_value))
    return numbers.held_in("masked", Cells(spec, data))


def _plain(categories: Any) -> Any:
    import pandas as pd

    if categories.dtype != object or not any(map(is_own_class, set(map(type, categories)))):
        return categories
    return pd.Index(object_array(list(plain_keys(categories))), object, name=categories.name, tupleize_cols=False)


def _unpack_pandas(array: Any) -> Cells:
    import pandas as pd

    dtype = array.dtype
    if isinstance(dtype, pd.StringDtype):
        return strings.unpack_pandas(array)
    if isinstance(dtype, pd.CategoricalDtype):
        return Cells(Spec("category", ordered=bool(dtype.ordered)), Codes(array.codes, _plain(dtype.categories)))
    if isinstance(dtype, pd.ArrowDtype):
        return arrow_arrays.unpack(array, unpack)
    if isinstance(dtype, np.dtype) or type(array) is pd.arrays.NumpyExtensionArray:
        return unpack(np.asarray(array))
    by_class = {
        pd.arrays.DatetimeArray: times.unpack_zoned,
        pd.arrays.PeriodArray: times.unpack_periods,
        pd.arrays.IntervalArray: intervals.unpack,
        pd.arrays.SparseArray: numbers.unpack_sparse,
        **dict.fromkeys(
            (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray), numbers.unpack_nullable
        ),
    }
    if type(array) not in by_class:
        raise ConversionError(f"the dtype {dtype} can't be stored", "Convert it to one of pandas' own")
    try:
        return by_class[type(array)](array)
    except MixedError:
        spec, data = mixed.as_mixed(object_array(list(array)))
        return Cells(spec._replace(holder="extension", dtype=mixed.take_apart(dtype)), data)


def _pack_categories(spec: Spec, data: Codes) -> Any:
    import pandas as pd

    if not data.labels.is_unique or (data.labels.nlevels == 1 and data.labels.hasnans):
        raise StaleHintError
    dtype = pd.CategoricalDtype(data.labels, spec.ordered)
    categorical = pd.Categorical.from_codes(data.values.reshape(-1), dtype=dtype, validate=False)
    if data.values.ndim == 1:
        return categorical
    return np.where(data.values < 0, np.array(None), np.asarray(categorical, object).reshape(data.values.shape))


def _pack_nothing(spec: Spec, data: Numbers) -> Array:
    if data.values.size and (data.missing is None or not data.missing.all()):
        raise StaleHintError
    return np.full(data.values.shape, None)


_BY_TYPE: dict[str, Callable[[Spec, Any], Any]] = {
    "text": strings.pack,
    "datetime": times.pack_instants,
    "timedelta": times.pack_durations,
    "period": times.pack_periods,
    "interval": intervals.pack,
    "category": _pack_categories,
    "sequence": sequences.pack,
    "none": _pack_nothing,
    "mixed": mixed.pack,
    **dict.fromkeys(SPELLED_TYPES, spelled.pack),
    "bytes": strings.pack_bytes,
    **dict.fromkeys(("record", "void", "foreign"), lambda spec, data: data.values),
}


def pack(spec: Spec, data: Data) -> Any:
    """The array that the cells came from."""
    if spec.holder in _ONLY_VECTORS and len(data.values.shape) != 1:
        raise StaleHintError
    if spec.holder == "arrow":
        return arrow_arrays.pack(spec, data, pack) if find_spec("pyarrow") else pack(_without_arrow(spec), data)
    pack_type: Callable[[Spec, Any], Any] = _BY_TYPE.get(spec.type) or numbers.pack
    packed = pack_type(spec, data)
    if spec.holder in BOXING_HOLDERS:
        return objects.box(spec, packed, data)
    if spec.holder == "extension":
        return build_composite("pandas.array", (mixed.put_together(spec.dtype), packed))
    return _masked(spec, packed, data) if spec.holder == "masked" else packed


def _masked(spec: Spec, packed: Any, data: Data) -> Any:
    try:
        fill: Any = None if spec.fill is None else np.array(spec.fill).astype(packed.dtype)
    except (ValueError, OverflowError) as error:  # it is no value of this dtype
        raise StaleHintError from error
    return np.ma.array(packed, mask=np.ma.nomask if data.missing is None else data.missing, fill_value=fill)


def _without_arrow(spec: Spec) -> Spec:
    if spec.type in ("timedelta", "category") or (spec.type == "datetime" and spec.arrow is None):
        return spec._replace(holder=None)
    if spec.type == "text":
        return spec._replace(holder="string")
    return spec._replace(holder="nullable" if spec.arrow is None else "object")


def is_number(spec: Spec) -> bool:
    return spec.type not in _BY_TYPE


def family_of(spec: Spec) -> str:
    """What `as_` calls this kind of data."""
    name: str = spec.type
    if is_number(spec):
        return "int" if name == "object" else name.rstrip("0123456789").replace("bfloat", "float")
    if name in (*SPELLED_TYPES, "period", "interval"):
        return "spelled"
    return {"text": "str", "bytes": "raw", "void": "raw"}.get(name, name)
