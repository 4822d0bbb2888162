"""Which elements a read wants: for each axis, increasing positions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import product
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from h5lite._format.cursor import steps_to_cover
from h5lite._format.dataspace import Region, Shape, Stripe
from h5lite._format.dtypes import Array

Axis: TypeAlias = "range | NDArray[np.int64]"
Selection: TypeAlias = "tuple[Axis, ...]"
Subscript: TypeAlias = "slice | NDArray[np.int64]"


def everything(shape: Shape) -> Selection:
    return tuple(map(range, shape))


def rows_of(shape: Shape, start: int, stop: int) -> Selection:
    return (range(start, min(stop, shape[0])), *map(range, shape[1:]))


def shape_of(selection: Selection) -> Shape:
    return tuple(map(len, selection))


def positions(axis: Axis) -> NDArray[np.int64]:
    return np.arange(axis.start, axis.stop, axis.step) if isinstance(axis, range) else axis


def subscript(axis: Axis, origin: int = 0) -> Subscript:
    if isinstance(axis, range):
        return slice(axis.start - origin, axis.stop - origin, axis.step) if axis else slice(0)
    return axis - origin


def view(array: Array, slices: Iterable[Subscript]) -> Array:
    """Still an array if it has no axes."""
    index: Any = (*slices, ...)
    part: Array = array[index]
    return part


def take(array: Array, subscripts: tuple[Subscript, ...]) -> Array:
    """Index each axis on its own, which numpy doesn't do with several lists."""
    if all([type(index) is slice for index in subscripts]):
        return view(array, subscripts)
    array = view(array, [index if isinstance(index, slice) else slice(None) for index in subscripts])
    for axis, index in enumerate(subscripts):
        if not isinstance(index, slice):
            array = array.take(index, axis)
    return array


class Piece(NamedTuple):
    """The part of an axis's selection that lies in one chunk."""

    inside: Subscript
    outside: slice  # where it goes in the result


def chunk_numbers(axis: Axis, step: int) -> range | list[int]:
    """The chunks that an axis's selection touches."""
    if isinstance(axis, range) and axis.step <= step:
        return range(axis[0] // step, axis[-1] // step + 1)
    numbers: list[int] = np.unique(positions(axis) // step).tolist()
    return numbers


def _count_below(axis: range, bound: int) -> int:
    return len(range(axis.start, min(axis.stop, bound), axis.step))


def piece(axis: Axis, number: int, step: int) -> Piece | None:
    origin = number * step
    if isinstance(axis, range):
        start, stop = _count_below(axis, origin), _count_below(axis, origin + step)
    else:
        start, stop = np.searchsorted(axis, [origin, min(origin + step, (1 << 63) - 1)]).tolist()
    return Piece(subscript(axis[start:stop], origin), slice(start, stop)) if start < stop else None


def slab_shape(shape: Shape, element_size: int, most_bytes: int) -> Shape:
    """A box of at most this size that is contiguous in C order. Its cut axis divides evenly, to need little padding."""
    room, box = max(1, most_bytes // element_size), []
    for size in reversed(shape):
        pieces = steps_to_cover(size, room) or 1
        box.append(max(1, steps_to_cover(size, pieces)))
        room = max(1, room // max(1, size))
    return tuple(box[::-1])


def box_at(position: Shape, box: Shape, shape: Shape) -> tuple[range, ...]:
    """One cell of a grid, cut to the extent."""
    return tuple([range(n * step, min((n + 1) * step, size)) for n, step, size in zip(position, box, shape)])


def boxes(shape: Shape, box: Shape) -> Iterator[tuple[Shape, tuple[range, ...]]]:
    if prod(shape):
        for position in product(*[range(steps_to_cover(size, step)) for size, step in zip(shape, box)]):
            yield position, box_at(position, box, shape)


def stripe_size(stripe: Stripe, extent: int) -> int:
    """How many positions a stripe has. What is unlimited stops at `extent`."""
    if stripe.block is None:
        return max(0, extent - stripe.start)
    if stripe.repeats is None:
        whole, rest = divmod(max(0, extent - stripe.start), max(1, stripe.stride))
        return whole * stripe.block + min(rest, stripe.block)
    return stripe.repeats * stripe.block


def stripe_position(stripe: Stripe, number: Any) -> Any:
    """Where the stripe's position with this number (or array of numbers) is."""
    return stripe.start + (number // stripe.block * stripe.stride + number % stripe.block if stripe.block else number)


def stripe_axis(stripe: Stripe, size: int) -> Axis:
    """A stripe's first `size` positions."""
    if stripe.block is None or size <= stripe.block or stripe.block == stripe.stride:
        return range(stripe.start, stripe.start + size)
    if stripe.block == 1:
        return range(stripe.start, stripe.start + size * max(1, stripe.stride), max(1, stripe.stride))
    axis: Axis = stripe_position(stripe, np.arange(size))
    return axis


def region_stripes(region: Region, shape: Shape) -> tuple[Stripe, ...] | None:
    """The region axis by axis, if it is a product of axes."""
    if region.kind == "all":
        return tuple(Stripe(0, 1, 1, size) for size in shape)
    if len(region.blocks) == 1:
        return tuple(Stripe(first, 1, 1, max(0, last + 1 - first)) for first, last in zip(*region.blocks[0]))
    return region.stripes or None


def region_bounds(region: Region, shape: Shape) -> tuple[int, Shape]:
    """How many elements a region has at most, and the smallest shape that holds it."""
    if stripes := region_stripes(region, shape):
        sizes = [stripe_size(stripe, extent) for stripe, extent in zip(stripes, shape)]
        ends = tuple(stripe_position(stripe, size - 1) + 1 if size else 0 for stripe, size in zip(stripes, sizes))
        return prod(sizes), ends if len(stripes) == len(shape) else ()
    corners = region.points or [corner for block in region.blocks for corner in block]
    count = len(region.points) + sum(prod(abs(b - a) + 1 for a, b in zip(*block)) for block in region.blocks)
    return count, tuple(max(axis) + 1 for axis in zip(*corners)) if corners else (0,) * len(shape)


def grid_points(axes: Selection) -> NDArray[np.int64]:
    return np.stack(np.meshgrid(*map(positions, axes), indexing="ij"), -1).reshape(-1, len(axes))


def region_points(region: Region, shape: Shape) -> NDArray[np.int64]:
    """The coordinates of a region's elements, one to a row, in the order that libhdf5 visits them."""
    if stripes := region_stripes(region, shape):
        return grid_points(
            tuple(stripe_axis(stripe, stripe_size(stripe, size)) for stripe, size in zip(stripes, shape))
        )
    if region.blocks:
        parts = [grid_points(tuple(range(a, b + 1) for a, b in zip(*block))) for block in region.blocks]
        return np.unique(np.concatenate(parts), axis=0)
    return np.array(region.points, np.int64).reshape(len(region.points), len(shape))


def around(points: NDArray[np.int64]) -> tuple[Selection, tuple[Array, ...]]:
    """The smallest selection that holds these points, and the index that picks them out of its result."""
    found = [np.unique(column, return_inverse=True) for column in points.T]
    return tuple(axis for axis, _ in found), tuple(index for _, index in found)


def is_grid(region: Region, points: NDArray[np.int64], box: Selection) -> bool:
    """Whether a list of blocks is a product of axes. Old files spell even a regular selection block by block."""
    return bool(region.blocks) and len(points) == prod(shape_of(box))
