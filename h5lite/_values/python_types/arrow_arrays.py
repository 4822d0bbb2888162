"""Arrow-backed pandas arrays. They are stored as their numpy counterparts, with the Arrow type in the hint."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.ragged import object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec, Zone
from h5lite._values.cells import Cells, Data, Numbers, Text, mask_of
from h5lite._values.python_types import numbers, strings, times
from h5lite._values.python_types.arrow_types import build_arrow_type, describe_arrow_type


def _categorical(values: Any) -> Any:
    import pandas as pd

    return pd.Categorical(values.to_pandas())


def _python_items(values: Any) -> list[Any]:
    import pyarrow as pa

    items: list[Any] = values.to_pylist()
    may_be_finer = any(name in str(values.type) for name in ("time64[ns]", "date64"))  # at any depth
    if may_be_finer and not pa.chunked_array([pa.array(items, values.type)]).equals(values):
        raise ConversionError(
            f"this {values.type} column is finer than Python's own objects", "Cast it to a coarser type"
        )
    return items


def unpack(array: Any, unpack_array: Callable[[Any], Cells]) -> Cells:
    import pyarrow as pa

    values, checks = pa.chunked_array(array.__arrow_array__()), pa.types
    kind = values.type
    if checks.is_integer(kind) or checks.is_floating(kind) or checks.is_boolean(kind):
        dtype = np.dtype(kind.to_pandas_dtype())
        filled = values.to_numpy() if checks.is_floating(kind) else values.fill_null(dtype.type(0).item()).to_numpy()
        missing = mask_of(values.is_null().to_numpy())
        return numbers.held_in("arrow", Cells(Spec(dtype.name), Numbers(filled.astype(dtype, copy=False), missing)))
    if checks.is_timestamp(kind) or checks.is_duration(kind):
        spec, data = times.unpack_numpy(values.to_numpy())
        zone = Zone("zoneinfo", kind.tz) if getattr(kind, "tz", None) else None
        return Cells(spec._replace(holder="arrow", zone=zone), data)
    stored = describe_arrow_type(kind)
    if str(kind) in ("string", "large_string", "string_view"):
        spec, data = Spec("text"), strings.from_arrow(values)
    elif checks.is_dictionary(kind):
        spec, data = unpack_array(_categorical(values))
    else:
        spec, data = unpack_array(object_array(_python_items(values)))
    return Cells(spec._replace(holder="arrow", arrow=stored), data)


def pack(spec: Spec, data: Data, pack_as: Callable[[Spec, Data], Any]) -> Any:
    import pandas as pd
    import pyarrow as pa

    try:
        return pd.arrays.ArrowExtensionArray(_arrow_array(spec, data, pack_as))
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:  # Arrow's ways to refuse a type or value
        raise StaleHintError from error


def _arrow_array(spec: Spec, data: Data, pack_as: Callable[[Spec, Data], Any]) -> Any:
    import pyarrow as pa

    if spec.arrow is None:
        plain = pack_as(spec._replace(holder="masked", zone=None), data)
        array = pa.array(np.ma.getdata(plain), mask=data.missing)
        return array.cast(pa.timestamp(spec.unit, spec.zone.place)) if spec.zone else array
    if spec.type == "text" and isinstance(data, Text):
        return strings.to_arrow(data).cast(build_arrow_type(spec.arrow))
    if spec.type == "category":
        return pa.array(pack_as(spec._replace(holder=None), data)).cast(build_arrow_type(spec.arrow))
    return pa.array(pack_as(spec._replace(holder="object"), data).tolist(), build_arrow_type(spec.arrow))
