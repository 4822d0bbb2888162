"""Changing a variable's elements. Its type never changes: a value is stored as netCDF reads it back, or refused."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._conventions.netcdf.marks import refusal
from h5lite._conventions.netcdf.variables import Characters, Labels, Numbers, Strings, Variable, VariableView
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError
from h5lite._format.cursor import from_text
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array, DType, raw_dtype
from h5lite._format.ragged import Ragged
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor, resize_dataset
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plan import Elements
from h5lite._values.cells import brief
from h5lite._values.changes.arrangement import arranged, shown_shape
from h5lite._values.picks import Subscript
from h5lite._values.stored_types.casts import cast


def _split_gaps(value: Any) -> tuple[Array, Array]:
    """An array of the value, and where it is masked, NaN, None or pandas' NA."""
    is_plain = isinstance(getattr(value, "dtype", None), np.dtype) or np.isscalar(value)
    array = np.asanyarray(value) if is_plain else np.array(value, object)
    data, is_gap = np.ma.getdata(array), np.ma.getmaskarray(array)
    if data.dtype.kind == "f":
        return data, np.asarray(is_gap | np.isnan(data))
    if data.dtype.kind in "biu":
        return data, is_gap
    import pandas as pd

    data = data.astype(object) if data.dtype.kind in "UST" else data
    is_masked = np.reshape([item is np.ma.masked for item in data.flat], data.shape).astype(np.bool_)
    return data, np.asarray(is_gap | is_masked | pd.isna(data))


def _numbers(view: Numbers, data: Array, is_gap: Array) -> Array:
    if data.dtype != object and data.dtype.kind in "biuf":
        return view.packing.pack(data, is_gap)
    items = np.where(is_gap, 0, data).reshape(-1).tolist() if data.dtype == object else [data.dtype]
    for item in items:
        if not isinstance(item, int | float | np.integer | np.floating | np.bool_):
            raise ConversionError(f"this netCDF variable holds real numbers, and {brief(item)} is none. Convert it")
    numbers = np.array(items)
    if numbers.dtype == object or numbers.tolist() != items:
        raise ConversionError("no one type holds these numbers exactly. Give them as an array")
    return view.packing.pack(numbers.reshape(data.shape), is_gap)


def _texts(data: Array, is_gap: Array, fill: str | None) -> list[str]:
    if is_gap.any() and fill is None:
        raise ConversionError('this netCDF variable has no mark for missing text. Give "" instead')
    for item in data[~is_gap]:
        if not isinstance(item, str) or "\0" in item or item == fill:
            raise ConversionError(f"this netCDF variable can't hold {brief(item)} as text. Give another str")
    return [str(fill if gap else item) for item, gap in zip(data.flat, is_gap.flat)]


def _characters(view: Characters, data: Array, is_gap: Array) -> Array:
    texts = _texts(data, is_gap, None)
    try:
        rows = [text.encode(view.encoding, "surrogateescape") for text in texts]
    except (LookupError, ValueError):
        raise ConversionError(f"this text can't be spelled in the variable's {view.encoding}. Change it") from None
    if max(map(len, rows), default=0) > view.width:
        raise ConversionError(f"this netCDF variable's text has at most {view.width} bytes. Write it anew")
    characters = np.frombuffer(b"".join(row.ljust(view.width, b"\0") for row in rows), "S1")
    return characters.reshape(*data.shape, view.width) if view.is_joined else characters.reshape(data.shape)


def _codes(view: Labels, data: Array, is_gap: Array) -> Array:
    items = data.reshape(-1).tolist()
    numbers = {label: number for label, number in view.numbers.items() if number != view.gap}
    codes = [view.gap if gap else numbers.get(str(item)) for item, gap in zip(items, is_gap.flat)]
    if None in codes:
        raise ConversionError(
            f"{brief(items[codes.index(None)])} is not in this netCDF variable's enum, whose members are fixed. "
            f"Use one of {brief(list(numbers))}"
        )
    return np.array(codes, raw_dtype(view.source.type)).reshape(data.shape)


def _stored(view: VariableView, data: Array, is_gap: Array) -> Elements:
    stored = view.source.type
    if isinstance(view, Strings):
        runs = Ragged.of(list(map(from_text, _texts(data, is_gap, view.fill))))
        return Elements(stored, data.shape, runs.reshape(data.shape))
    if isinstance(view, Numbers):
        raw = _numbers(view, data, is_gap)
    elif isinstance(view, Characters):
        raw = _characters(view, data, is_gap)
    else:
        assert isinstance(view, Labels)
        raw = _codes(view, data, is_gap)
    return Elements(stored, raw.shape, raw, exact=True)


def free_axis(edit: Transaction, variable: Variable, axis: int) -> None:
    """Let an axis change its length. A fixed dimension that nothing else uses becomes unlimited."""
    dimension, address = variable.dimensions[axis], variable.node.address
    if dimension is None or dimension.is_unlimited:
        return
    is_own = dimension.is_placeholder or dimension.address == address
    if not is_own or len(dimension.uses) > dimension.is_placeholder:
        raise refusal(
            f"the dimension {dimension.name!r} has a fixed length, which other variables share",
            "Write a new variable, or make the file with that dimension unlimited",
        )
    if dimension.is_placeholder:
        resize_dataset(edit, dimension.scale, (0,))


def lift_limits(edit: Transaction, node: Node) -> None:
    """Let a new dataset grow along every axis. A plan can ask that only of the first, but a resize does it."""
    dataset = StoredDataset(node) if node.kind == "dataset" else None
    if dataset and dataset.shape and dataset.space.maximum is None:
        editor = DatasetEditor(edit, dataset)
        editor.resize(tuple(length + 1 for length in dataset.shape))
        editor.resize(dataset.shape)
        editor.publish()


def append(edit: Transaction, view: VariableView, value: Any) -> None:
    """Rows go after the variable's last written one, so that variables appended to in turn stay in step."""
    data, is_gap = _split_gaps(value)
    if len(view.shape) == 1 and not data.ndim:
        data, is_gap = data[None], is_gap[None]
    if not view.shape or data.ndim != len(view.shape) or data.shape[1:] != view.shape[1:]:
        raise ConversionError(
            f"rows of shape {data.shape} don't continue a variable of shape {view.shape}. Include the first axis"
        )
    elements, variable = _stored(view, data, is_gap), view.variable
    if not len(data):
        return
    free_axis(edit, variable, 0)
    editor = DatasetEditor(edit, variable.dataset)
    editor.resize((variable.dataset.shape[0], *variable.shape[1:]))
    editor.append(elements)
    editor.publish()


def _rounded(data: Array, is_gap: Array, dtype: DType) -> Array:
    """Floats that are assigned round to the variable's type, as they do to any array's."""
    if data.dtype == object and all(isinstance(item, int | float | np.floating) for item in data[~is_gap]):
        data = np.array(np.where(is_gap, 0, data).tolist())
    return cast(np.where(is_gap, 0, data), dtype, rounds=True) if data.dtype.kind == "f" else data


def assign(edit: Transaction, view: VariableView, where: Subscript, value: Any) -> None:
    data, is_gap = _split_gaps(value)
    if isinstance(view, Numbers) and not view.packing.is_packed and view.packing.stored.kind == "f":
        data = _rounded(data, is_gap, view.packing.stored)
    data, is_gap = arranged(data, where), arranged(is_gap, where)
    elements, variable = _stored(view, data, is_gap), view.variable
    if 0 in shown_shape(where):
        return
    selection = (*where.pick.selection(len(view.shape)), *map(range, variable.shape[len(view.shape) :]))
    editor = DatasetEditor(edit, variable.dataset)
    if selection:
        editor.resize(tuple(max(extent, int(axis[-1]) + 1) for extent, axis in zip(variable.dataset.shape, selection)))
    if where.mask is None:
        editor.assign(selection, elements)
    else:
        editor.assign_points(*_points(view, where.mask, elements))
    editor.publish()


def _points(view: VariableView, mask: Array, elements: Elements) -> tuple[Array, Elements]:
    """Where a mask is true, among the stored elements. Each string of characters is several of those."""
    shape = view.variable.shape
    if shape == view.shape:
        return np.argwhere(mask), elements
    assert isinstance(elements.values, np.ndarray)
    characters = np.broadcast_to(elements.values, (int(mask.sum()), shape[-1])).reshape(-1)
    points = np.argwhere(np.broadcast_to(mask[..., None], shape))
    return points, elements._replace(shape=characters.shape, values=characters)


def resize(edit: Transaction, view: VariableView, asked: Shape | int) -> None:
    """Where other variables keep a dimension longer, what is cut off reads as missing."""
    variable, shape = view.variable, (asked, *view.shape[1:]) if isinstance(asked, int) else asked
    if len(shape) != len(view.shape):
        raise ConversionError(f"the shape {view.shape} can't become {shape}: a resize keeps the number of axes")
    for axis, (old, new) in enumerate(zip(view.shape, shape)):
        if old != new:
            free_axis(edit, variable, axis)
    resize_dataset(edit, variable.dataset, (*shape, *variable.shape[len(shape) :]))
