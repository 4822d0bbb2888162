"""Which part of a value a read wants: `start` and `count`, or a numpy index, as one index for each axis."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from h5lite._errors import BadIndexError
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._objects.nodes.selection import Axis, Selection, positions

AxisPick: TypeAlias = "int | range | Array"  # an int drops its axis


class Pick(NamedTuple):
    axes: tuple[AxisPick, ...]

    @classmethod
    def everything(cls, shape: Shape) -> Pick:
        return cls(tuple(map(range, shape)))

    @classmethod
    def nothing(cls, shape: Shape) -> Pick:
        """Reading it tells a value's class and dtype."""
        return cls((range(0),) * len(shape))

    @property
    def shape(self) -> Shape:
        """Of the result."""
        return tuple([len(pick) for pick in self.axes if not isinstance(pick, int)])

    def kept(self, axis: int) -> range | Array:
        pick = self.axes[axis]
        return range(pick, pick + 1) if isinstance(pick, int) else pick

    def selection(self, rank: int) -> Selection:
        """The first `rank` axes, each in increasing order."""
        return tuple([_increasing(self.kept(axis)) for axis in range(rank)])

    def in_order(self, read: Array, rank: int) -> Array:
        """What `selection` read, in the order that was asked for."""
        for axis, pick in enumerate(self.axes[:rank]):
            if isinstance(pick, np.ndarray) and not _is_increasing(pick):
                read = read.take(np.searchsorted(np.unique(pick), pick), axis)
            elif isinstance(pick, range) and pick.step < 0:
                read = np.ascontiguousarray(np.flip(read, axis))
        return read

    def finish(self, value: Any, rank: int) -> Any:
        """Apply the axes past the first `rank`, which were read whole, and drop those that an int picked."""
        for axis in range(rank, len(self.axes)):
            kept = self.kept(axis)
            if not isinstance(kept, range) or kept != range(value.shape[axis]):
                value = value.take(positions(kept), axis)
        if not any(isinstance(pick, int) for pick in self.axes):
            return value
        index = tuple(0 if isinstance(pick, int) else slice(None) for pick in self.axes)
        return value[index if len(index) > 1 else index[0]]


class Subscript(NamedTuple):
    """What stands between a Dataset's brackets."""

    pick: Pick  # everything, if there is a mask
    columns: list[Any] | None = None  # a table's labels
    is_one_column: bool = False  # whether the label stood alone, and not in a list
    list_axis: int = 0  # the axis of `pick.shape` that numpy shows first
    mask: Array | None = None  # of the full shape, which has several axes


def _is_increasing(axis: Array) -> bool:
    return bool((axis[1:] > axis[:-1]).all())


def _increasing(axis: range | Array) -> Axis:
    if isinstance(axis, range):
        return axis if axis.step > 0 else axis[::-1]
    return axis if _is_increasing(axis) else np.unique(axis)


def _item(index: int, size: int, axis: int) -> int:
    if not -size <= index < size:
        raise BadIndexError(f"index {index} is out of range for axis {axis}, which has {size} items")
    return index % size


def _whole_number(value: Any, name: str) -> int:
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise TypeError(f"`{name}` takes whole numbers, not {value!r}")
    return operator.index(value)


class Window(NamedTuple):
    """`start` and `count`."""

    start: tuple[int, ...]
    size: int | None

    @classmethod
    def of(cls, start: Any, count: Any) -> Window | None:
        if start is None and count is None:
            return None
        start = 0 if start is None else start
        starts = tuple(start) if isinstance(start, tuple | list) else (start,)
        if isinstance(count, tuple | list):
            raise TypeError("`count` is one number. For ranges on several axes, index h5_open(file)[name]")
        size = None if count is None else _whole_number(count, "count")
        if not starts or (size or 0) < 0:
            raise ValueError("`start` needs at least one index, and `count` can't be negative")
        return cls(tuple(_whole_number(index, "start") for index in starts), size)

    def split(self) -> tuple[Window, Window | None]:
        """What it asks of the first axis, and of the item that that picks."""
        if len(self.start) == 1:
            return self, None
        return Window(self.start[:1], None), Window(self.start[1:], self.size)

    def pick(self, shape: Shape) -> Pick:
        if len(self.start) > len(shape):
            raise BadIndexError(f"`start` and `count` name {len(self.start)} axes, and this has {len(shape)}")
        items = self.start if self.size is None else self.start[:-1]
        axes: list[AxisPick] = [_item(index, shape[axis], axis) for axis, index in enumerate(items)]
        if self.size is not None:
            axes.append(range(shape[len(items)])[self.start[-1] :][: self.size])
        return Pick((*axes, *map(range, shape[len(axes) :])))


def pick_of(key: Any, shape: Shape) -> Pick:
    """Ints, slices, `...`, and one list or mask."""
    if type(key) is int and shape:
        return Pick((_item(key, shape[0], 0), *map(range, shape[1:])))
    keys = list(key) if isinstance(key, tuple) else [key]
    dots = [at for at, part in enumerate(keys) if part is ...]
    if len(dots) > 1 or len(keys) - len(dots) > len(shape):
        raise BadIndexError(f"too many indices: this has {len(shape)} axes, and `...` may stand once")
    at = dots[0] if dots else len(keys)
    keys[at : at + 1] = [slice(None)] * (len(shape) - len(keys) + len(dots))
    axes = tuple(_axis_pick(part, size, axis) for axis, (part, size) in enumerate(zip(keys, shape)))
    if sum(isinstance(pick, np.ndarray) for pick in axes) > 1:
        raise BadIndexError("only one axis can take a list or a mask. Read a slice, and index that")
    return Pick(axes)


def _axis_pick(key: Any, size: int, axis: int) -> AxisPick:
    if isinstance(key, slice):
        return range(size)[key]
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return _item(int(key), size, axis)
    chosen = np.asarray(key)
    if chosen.dtype == np.bool_ and chosen.shape == (size,):
        return np.flatnonzero(chosen)
    if chosen.ndim > 1 or (chosen.dtype.kind not in "iu" and chosen.size):
        raise BadIndexError(f"axis {axis} takes an int, a slice, a list of ints, or a mask of its {size} items")
    if chosen.size:
        _item(int(chosen.min()), size, axis)
        _item(int(chosen.max()), size, axis)
    if not chosen.ndim:
        return int(chosen) % size
    return chosen.astype(np.int64) % max(1, size)
