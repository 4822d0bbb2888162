"""numpy's scalars, dtypes and arrays, as parts of another value."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array, DType
from h5lite._format.ragged import object_array
from h5lite._hints.hint import StaleHintError
from h5lite._values.python_types.composites.composite import Composite, constant
from h5lite._values.python_types.numbers import dtype_named

_MOST_LISTED_BYTES = 1 << 13  # a larger array is its raw bytes, which is far quicker


def _is_listable(dtype: DType) -> bool:
    """Whether Python's own scalars hold its elements exactly."""
    return dtype.kind in "iubU" or dtype.char in "efdFD"


def _name_of(dtype: DType) -> str:
    return dtype.name if dtype.kind in "iufcbO" and dtype.isnative else dtype.str


def _split_dtype(dtype: Any) -> tuple[Any, ...]:
    if dtype.kind == "T":
        return ("T", dtype.na_object) if hasattr(dtype, "na_object") else ("T",)
    if dtype.subdtype:
        return (dtype.subdtype,)
    if dtype.names is None:
        if dtype.name != "bfloat16" and np.dtype(_name_of(dtype)) != dtype:
            raise ConversionError(f"the dtype {dtype} can't be stored", "Convert it to one of numpy's own")
        return (dtype.name if dtype.name == "bfloat16" else _name_of(dtype),)
    fields = [dtype.fields[name] for name in dtype.names]
    layout = {
        "names": list(dtype.names),
        "formats": [field[0] for field in fields],
        "offsets": [field[1] for field in fields],
        "titles": [field[2] if len(field) > 2 else None for field in fields],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }
    return (layout,)


def _build_dtype(described: Any, *missing: object) -> DType:
    if missing:
        return np.dtypes.StringDType(na_object=missing[0])
    dtype: DType = dtype_named(described) if described == "bfloat16" else np.dtype(described)
    return dtype


def _split_array(array: Array) -> tuple[Any, ...]:
    is_short = _is_listable(array.dtype) and array.nbytes <= _MOST_LISTED_BYTES
    items: list[Any] | str
    if is_short or array.dtype.hasobject or array.dtype.kind == "T":
        items = array.reshape(-1).tolist() if array.dtype.names is None else [array[name] for name in array.dtype.names]
    else:
        items = base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()
    return _name_of(array.dtype) if _is_listable(array.dtype) else array.dtype, list(array.shape), items


def _build_array(described: Any, shape: list[int], items: list[Any] | str) -> Array:
    dtype = np.dtype(described)
    if isinstance(items, str):  # numpy refuses to make objects of raw bytes
        raw = np.frombuffer(base64.b64decode(items), dtype.newbyteorder("<"))
        return raw.astype(dtype).reshape(shape)
    if dtype.itemsize > _MOST_LISTED_BYTES:
        raise StaleHintError
    if dtype.names is None:
        return (object_array(items) if dtype.kind == "O" else np.array(items, dtype)).reshape(shape)
    if any(list(field.shape[: len(shape)]) != shape for field in items):
        raise StaleHintError
    records = np.zeros(shape, dtype)
    for name, field in zip(dtype.names, items, strict=True):
        records[name] = field
    return records


def _split_scalar(value: np.generic) -> tuple[Any, ...]:
    if isinstance(value, np.str_):
        return "str", str.__str__(value)
    return (value.dtype.name, value.item()) if _is_listable(value.dtype) else (np.asarray(value),)


def _build_scalar(first: Any, *item: object) -> Any:
    if not item:
        return first[()]
    if not _is_listable(np.dtype(first)):
        raise StaleHintError
    return np.dtype(first).type(*item)


def _view(kind: type) -> Composite:
    return Composite(f"numpy.{kind.__name__}", kind, lambda array: (np.asarray(array),), lambda array: array.view(kind))


def _split_masked(array: Any) -> tuple[Any, ...]:
    return np.asarray(array.data), np.ma.getmaskarray(array), array.fill_value


def _series(name: str) -> Composite:
    kind = getattr(np.polynomial, name)
    return Composite(
        f"numpy.{name}", kind, lambda series: (series.coef, series.domain, series.window, series.symbol), kind
    )


COMPOSITES = (
    *map(_series, ("Polynomial", "Chebyshev", "Legendre", "Laguerre", "Hermite", "HermiteE")),
    Composite("numpy.poly1d", np.poly1d, lambda value: (value.coeffs, False, value.variable), np.poly1d),
    Composite("numpy.ndarray", np.ndarray, _split_array, _build_array),
    _view(np.matrix),
    _view(np.recarray),
    Composite(
        "numpy.MaskedArray",
        np.ma.MaskedArray,
        _split_masked,
        lambda data, mask, fill: np.ma.array(data, mask=mask, fill_value=fill),
    ),
    constant("numpy.masked", np.ma.masked),
    Composite("numpy.scalar", np.generic, _split_scalar, _build_scalar, has_subclasses=True),
    Composite("numpy.dtype", np.dtype, _split_dtype, _build_dtype, has_subclasses=True),
)
