"""Where `h5_write(..., start=)` puts its data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from h5lite._errors import BadIndexError, NotADatasetError
from h5lite._format.dataspace import Shape
from h5lite._values.cells import is_pandas
from h5lite._values.changes.columns import Table
from h5lite._values.changes.rows import as_rows, has_rows, is_records, nest_array
from h5lite._values.picks import AxisPick, Pick, Subscript, Window
from h5lite._values.view import View


def subscript_at(start: tuple[int, ...], value: Any, view: View) -> Subscript:
    """Data of the dataset's rank is a block with that corner. Data without the axes that `start` names is one item."""
    if type(view) is View:
        raise NotADatasetError("this is None, which has no elements", "Write it anew")
    shape = _shape_of(value, view)
    if not (isinstance(view, Table) and view.container == "frame"):
        return Subscript(_block(start, shape, view.lazy_shape))
    is_named = isinstance(value, Mapping) or is_records(value) or is_pandas(value, "DataFrame", "Series")
    if is_named or getattr(getattr(value, "dtype", None), "names", None):
        Window((0, *start[1:]), None).pick((1, view.shape[1]))  # its columns go by name, but `start` must be valid
        return Subscript(_block(start[:1], () if is_pandas(value, "Series") else shape[:1], view.rows))
    rows, columns = _block(start, shape, view.shape).axes
    labels = view.labels[columns : columns + 1] if isinstance(columns, int) else view.labels[list(columns)]
    return Subscript(Pick((rows,)), list(labels), isinstance(columns, int))


def _shape_of(value: Any, view: View) -> Shape:
    if isinstance(value, Mapping) and isinstance(view, Table):
        return (len(as_rows(value)),) if all(map(has_rows, value.values())) else ()
    if isinstance(value, bytes | bytearray) and view.value_class() in ("bytes", "bytearray"):
        return (len(value),)
    if not isinstance(value, list | tuple | range):
        return tuple(getattr(value, "shape", ()))
    if isinstance(view, Table) and view.container != "frame" and type(value) is tuple:  # one record
        return ()
    return nest_array(list(value), len(view.shape)).shape


def _block(start: tuple[int, ...], shape: Shape, extent: Shape) -> Pick:
    if len(start) > len(extent):
        raise BadIndexError(f"`start` names {len(start)} axes, and this has {len(extent)}")
    lacking = len(extent) - len(shape)
    if lacking >= len(start):
        return Window(start, None).pick(extent)
    shape = shape[: len(extent)]
    items = max(0, lacking)
    axes: list[AxisPick] = list(Window(start[:items], None).pick(extent).axes[:items])
    corner = (*start, *[0] * (len(extent) - len(start)))
    for axis, size in enumerate(shape, items):
        first = corner[axis] + extent[axis] if corner[axis] < 0 else corner[axis]
        if first < 0 or first + size > extent[axis]:
            raise BadIndexError(
                f"{size} items from {corner[axis]} on are out of range for axis {axis}, which has {extent[axis]}. "
                "h5_resize makes room, and h5_append adds rows"
            )
        axes.append(range(first, first + size))
    return Pick(tuple(axes))


def as_key(pick: Pick) -> tuple[Any, ...]:
    """The numpy index of a block."""
    return tuple(slice(axis.start, axis.stop) if isinstance(axis, range) else axis for axis in pick.axes)
