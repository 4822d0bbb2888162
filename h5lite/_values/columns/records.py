"""What the hint says of a structured dtype, and building such an array again."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dataspace import MAX_RANK
from h5lite._format.datatype_message import MAX_NESTING
from h5lite._format.dtypes import Array, DType
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import RecordLayout

_LARGEST_RECORD = 1 << 20  # bytes, so that a hint can't make a small array huge


def check_limits(values: Array | np.generic) -> None:
    """Refuse what HDF5, or our own reader, has no room for."""
    _check_rank(values.ndim)
    level, depth = [values.dtype] if values.dtype.names else [], 1
    while level:
        if depth > MAX_NESTING:
            raise ConversionError(f"types can be nested {MAX_NESTING} deep at most", "Flatten the fields")
        _check_rank(max(dtype.ndim for dtype in level))
        level, depth = [part for dtype in level for part in _parts_of(dtype)], depth + 1


def _parts_of(dtype: DType) -> list[DType]:
    if dtype.subdtype:
        return [dtype.base]
    if dtype.kind in "cbO":  # these may be stored as a type that has a base
        return [np.dtype(np.uint8)]
    return [dtype[name] for name in dtype.names or ()]


def _check_rank(rank: int) -> None:
    if rank > MAX_RANK:
        raise ConversionError(f"HDF5 has at most {MAX_RANK} axes, and this has {rank}", "Reshape it")


def describe_record(dtype: DType, member_names: list[str]) -> RecordLayout:
    by_name: Any = dtype.fields
    own_names = dtype.names or ()
    fields = [by_name[name] for name in own_names]
    if any(len(field) > 2 for field in fields):
        raise ConversionError("a structured dtype with titles can't be stored. Leave the titles out")
    layout = RecordLayout(None if member_names == list(own_names) else own_names)
    offsets = tuple(field[1] for field in fields)
    is_packed = [*offsets, dtype.itemsize] == [0, *np.cumsum([field[0].itemsize for field in fields]).tolist()]
    return layout if is_packed else layout._replace(offsets=offsets, itemsize=dtype.itemsize)


def _has_room(layout: RecordLayout, packed: DType) -> bool:
    """Whether the fields fit at their offsets. Text may have grown since."""
    if layout.offsets is None or layout.itemsize is None or len(layout.offsets) != len(packed.names or ()):
        return False
    spans = sorted((offset, offset + packed[number].itemsize) for number, offset in enumerate(layout.offsets))
    next_starts = [*(start for start, _ in spans[1:]), layout.itemsize]
    return layout.itemsize < _LARGEST_RECORD and all(end <= start for (_, end), start in zip(spans, next_starts))


def build_record(layout: RecordLayout, member_names: list[str], fields: list[Array], shape: tuple[int, ...]) -> Array:
    names = list(layout.names or member_names)
    if len(set(names)) != len(fields) or len(names) != len(fields):
        raise StaleHintError
    described: Any = {"names": names, "formats": [(field.dtype, field.shape[len(shape) :]) for field in fields]}
    dtype = np.dtype(described)
    if _has_room(layout, dtype):
        dtype = np.dtype(described | {"offsets": layout.offsets, "itemsize": layout.itemsize})
    record = np.zeros(shape, dtype)
    for name, field in zip(dtype.names or (), fields):
        record[name] = field
    return record
