"""An assigned value, arranged as the selection that it goes into: one axis for each, in increasing order."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dataspace import Shape
from h5lite._format.ragged import object_array
from h5lite._hints.specs import Spec
from h5lite._values.changes.rows import array_of, has_rows, most_axes_for
from h5lite._values.picks import Subscript


def shown_shape(where: Subscript) -> Shape:
    """The shape of what reading with this subscript gives."""
    if where.mask is not None:
        return (int(np.count_nonzero(where.mask)),)
    sizes = list(where.pick.shape)
    if where.list_axis:
        sizes.insert(0, sizes.pop(where.list_axis))
    return tuple(sizes)


def as_array(value: Any, spec: Spec, rank: int) -> Any:
    """`rank` is that of what is assigned to. Where cells are lists or arrays, the value may be one cell."""
    most_axes = most_axes_for(spec, rank)
    if value is np.ma.masked:
        return object_array([None], ())
    if isinstance(value, np.ndarray) and value.ndim > most_axes:
        return object_array(list(value.reshape(-1, *value.shape[most_axes:])), value.shape[:most_axes])
    if isinstance(value, np.generic | np.ndarray):
        return np.asanyarray(value) if np.ma.isMaskedArray(value) else np.asarray(value)
    if isinstance(value, bytes) and spec.type == "bytes":
        return np.array(value)
    if isinstance(value, range):
        value = list(value)
    return array_of(value, most_axes) if has_rows(value) and most_axes else object_array([value], ())


def arranged(values: Any, where: Subscript, own_shape: Shape = ()) -> Any:
    """An axis that broadcasts keeps one item. `own_shape` is that of each element, and is filled out."""
    wanted = (*shown_shape(where), *own_shape)
    if not isinstance(values, np.ndarray) and (len(wanted) > 1 or len(where.pick.axes) != 1):
        values = np.asarray(values, object)  # pandas' arrays have one axis
    given = _fitting_shape(values.shape, wanted)
    if not isinstance(values, np.ndarray):
        return _in_increasing_order(values, where)
    values = values.reshape(given)
    if own_shape:
        values = np.broadcast_to(values, (*given[: -len(own_shape)], *own_shape), subok=True)
    if where.mask is not None:
        return values
    if where.list_axis:
        values = np.moveaxis(values, 0, where.list_axis)
    with_every_axis = tuple([None if isinstance(pick, int) else slice(None) for pick in where.pick.axes])
    return _in_increasing_order(values[(*with_every_axis, ...)], where)


def _fitting_shape(given: Shape, wanted: Shape) -> Shape:
    """The given shape with as many axes as the wanted one, if it broadcasts to that."""
    if given == wanted:
        return given
    extra = max(0, len(given) - len(wanted))
    padded = (1,) * (len(wanted) - len(given)) + given[extra:]
    if any(size != 1 for size in given[:extra]) or any(size not in (1, own) for size, own in zip(padded, wanted)):
        raise ConversionError(f"a value of shape {given} can't be assigned to a part of shape {wanted}", "Reshape it")
    return padded


def _in_increasing_order(values: Any, where: Subscript) -> Any:
    """Of a position that is listed twice, the last counts."""
    for axis, pick in enumerate(where.pick.axes):
        if isinstance(pick, int) or values.shape[axis] == 1 or (isinstance(pick, range) and pick.step > 0):
            continue
        order = len(pick) - 1 - np.unique(np.asarray(pick)[::-1], return_index=True)[1]
        values = values.take(order, axis) if isinstance(values, np.ndarray) else values.take(order)
    return values


def in_one_shape(columns: list[Any], rank: int) -> list[Any]:
    """Arranged columns, broadcast against each other along their first `rank` axes."""
    shape = np.broadcast_shapes(*(column.shape[:rank] for column in columns))
    for axis, size in enumerate(shape):
        first = np.zeros(size, np.intp)
        for at, column in enumerate(columns):
            if column.shape[axis] != size:
                columns[at] = column.take(first, axis) if isinstance(column, np.ndarray) else column.take(first)
    return columns
