"""What the hint says of a structured dtype, and building such an array again."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array, DType
from h5lite._values.cells import (
    Spec,
)


def describe_record(dtype: DType, member_names: list[str]) -> Spec:
    """What a packed compound doesn't say about a structured dtype."""
    by_name: Any = dtype.fields
    fields = [by_name[name] for name in dtype.names or ()]
    if any(len(field) > 2 for field in fields):
        raise ConversionError("a structured dtype with titles can't be stored. Leave the titles out")
    described: Spec = {} if member_names == list(dtype.names or ()) else {"names": list(dtype.names or ())}
    offsets = [field[1] for field in fields]
    if [*offsets, dtype.itemsize] != [0, *np.cumsum([field[0].itemsize for field in fields]).tolist()]:
        described |= {"offsets": offsets, "itemsize": dtype.itemsize}
    return described


def build_record(described: Spec, member_names: list[str], fields: list[Array], shape: tuple[int, ...]) -> Array:
    formats = [(field.dtype, field.shape[len(shape) :]) for field in fields]
    layout: Any = {"names": described.get("names", member_names), "formats": formats}
    dtype = np.dtype(layout)
    if "offsets" in described:
        spans = sorted(
            [*((at, at + dtype[n].itemsize) for n, at in enumerate(described["offsets"])), (described["itemsize"], 0)]
        )
        if described["itemsize"] < 1 << 20 and all(
            a[1] <= b[0] for a, b in zip(spans, spans[1:])
        ):  # no field has grown
            dtype = np.dtype(layout | {key: described[key] for key in ("offsets", "itemsize")})
    record = np.zeros(shape, dtype)
    for name, field in zip(dtype.names or (), fields):
        record[name] = field
    return record
