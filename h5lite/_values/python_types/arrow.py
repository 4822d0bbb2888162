"""Arrow-backed pandas arrays. They are stored as their numpy counterparts, with the Arrow type in the hint."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.ragged import object_array
from h5lite._values.cells import Cells, Data, Numbers, Spec, Text, mask_of
from h5lite._values.python_types import numbers, strings, times


def _to_json(kind: Any) -> Any:
    import pyarrow as pa

    checks = pa.types
    if checks.is_decimal(kind):
        return [f"decimal{kind.bit_width}", kind.precision, kind.scale]
    if checks.is_list(kind) or checks.is_large_list(kind):
        return ["large_list" if checks.is_large_list(kind) else "list", _to_json(kind.value_type)]
    if checks.is_fixed_size_list(kind):
        return ["list", _to_json(kind.value_type), kind.list_size]
    if checks.is_fixed_size_binary(kind):
        return ["binary", kind.byte_width]
    if checks.is_dictionary(kind):
        return ["dictionary", _to_json(kind.index_type), _to_json(kind.value_type), kind.ordered]
    try:
        pa.type_for_alias(str(kind))
    except ValueError:
        raise ConversionError(f"the Arrow type {kind} can't be stored. Split or convert the column first") from None
    return str(kind)


def _from_json(stored: Any) -> Any:
    import pyarrow as pa

    if isinstance(stored, str):
        return pa.type_for_alias(stored)
    name, *arguments = stored
    makers = {"list": pa.list_, "large_list": pa.large_list, "binary": pa.binary, "dictionary": pa.dictionary}
    makers |= {f"decimal{bits}": getattr(pa, f"decimal{bits}", None) for bits in (32, 64, 128, 256)}
    return makers[name](*(argument if isinstance(argument, int) else _from_json(argument) for argument in arguments))


def unpack(array: Any, unpack_array: Callable[[Any], Cells]) -> Cells:
    import pandas as pd
    import pyarrow as pa

    values, checks = pa.chunked_array(array.__arrow_array__()), pa.types
    kind = values.type
    if checks.is_integer(kind) or checks.is_floating(kind) or checks.is_boolean(kind):
        dtype = np.dtype(kind.to_pandas_dtype())
        filled = values.to_numpy() if checks.is_floating(kind) else values.fill_null(dtype.type(0).item()).to_numpy()
        missing = mask_of(values.is_null().to_numpy())
        return numbers.held_in("arrow", Cells({"type": dtype.name}, Numbers(filled.astype(dtype, copy=False), missing)))
    if checks.is_timestamp(kind) or checks.is_duration(kind):
        spec, data = times.unpack_numpy(values.to_numpy())
        return Cells(spec | {"in": "arrow"} | ({"zone": kind.tz} if getattr(kind, "tz", None) else {}), data)
    stored = _to_json(kind)
    if str(kind) in ("string", "large_string", "string_view"):
        spec, data = {"type": "text"}, strings.from_arrow(values)
    elif checks.is_dictionary(kind):
        spec, data = unpack_array(pd.Categorical(values.to_pandas()))
    else:
        spec, data = unpack_array(object_array(values.to_pylist()))
        if checks.is_temporal(kind) and not pa.chunked_array([pa.array(values.to_pylist(), kind)]).equals(values):
            raise ConversionError(f"this {kind} column is finer than Python's own objects. Cast it to a coarser type")
    return Cells(spec | {"in": "arrow", "arrow": stored}, data)


def pack(spec: Spec, data: Data, pack_as: Callable[[Spec, Data], Any]) -> Any:
    import pandas as pd
    import pyarrow as pa

    if "arrow" not in spec:
        plain = pack_as(
            spec | {"in": "masked"} if spec["type"] != "datetime" else {"type": "datetime", "unit": spec["unit"]}, data
        )
        array = pa.array(np.ma.getdata(plain), mask=data.missing)
        array = array.cast(pa.timestamp(spec["unit"], spec["zone"])) if "zone" in spec else array
    elif spec["type"] == "text" and isinstance(data, Text):
        array = strings.to_arrow(data).cast(_from_json(spec["arrow"]))
    elif spec["type"] == "category":
        array = pa.array(pack_as({key: spec[key] for key in spec if key != "in"}, data)).cast(_from_json(spec["arrow"]))
    else:
        array = pa.array(pack_as(spec | {"in": "object"}, data).tolist(), _from_json(spec["arrow"]))
    return pd.arrays.ArrowExtensionArray(array)
