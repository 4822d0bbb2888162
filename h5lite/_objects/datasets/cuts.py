"""Cutting a selection, or a list of points, along a grid of chunks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from h5lite._format.cursor import steps_to_cover
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._objects.nodes.selection import Axis, Selection, Subscript, chunk_numbers, piece


class Cut(NamedTuple):
    """What falls into one chunk."""

    position: Shape
    inside: Any  # a numpy index into the chunk
    outside: tuple[slice, ...]  # and one into the values
    is_whole: bool = False  # whether it is all of the chunk that lies within the extent


class _AxisCut(NamedTuple):
    number: int
    inside: Subscript
    outside: slice
    is_whole: bool


def _cut_axis(axis: Axis, step: int, extent: int) -> list[_AxisCut]:
    cuts = []
    for number in chunk_numbers(axis, step):
        found = piece(axis, number, step)
        assert found is not None
        length = found.outside.stop - found.outside.start
        cuts.append(_AxisCut(number, *found, length == min(step, extent - number * step)))
    return cuts


class Cuts:
    """The cuts of a selection that isn't empty, in C order. They are made as they are asked for."""

    def __init__(self, selection: Selection, chunk_shape: Shape, extent: Shape) -> None:
        self._chunk_shape = chunk_shape
        self._axes = list(map(_cut_axis, selection, chunk_shape, extent))
        self._has_lists = sum([not isinstance(axis, range) for axis in selection]) > 1

    def __iter__(self) -> Iterator[Cut]:
        return map(self._joined, product(*self._axes))

    def whole(self) -> tuple[Iterator[Cut], int]:
        """The whole ones, and how many they are."""
        axes = [[cut for cut in axis if cut.is_whole] for axis in self._axes]
        return map(self._joined, product(*axes)), prod(map(len, axes))

    def _joined(self, cuts: Sequence[_AxisCut]) -> Cut:
        position, inside, outside, are_whole = zip(*cuts)
        if self._has_lists:  # which numpy would pair up
            inside = np.ix_(*map(_as_list, inside, self._chunk_shape))
        return Cut(position, inside, outside, all(are_whole))


def cut_within_one(selection: Selection, chunk_shape: Shape) -> Cut | None:
    """The only cut of a selection of ranges that lies in one chunk, found quickly."""
    position, inside = [], []
    for axis, step in zip(selection, chunk_shape):
        if not isinstance(axis, range):
            return None
        number, first = divmod(axis.start, step)
        last = first + axis[-1] - axis.start
        if last >= step:
            return None
        position.append(number)
        inside.append(slice(first, last + 1, axis.step))
    return Cut(tuple(position), tuple(inside), ())


def _as_list(index: Subscript, size: int) -> Array:
    return np.arange(*index.indices(size)) if isinstance(index, slice) else index


def cut_points(points: Array, chunk_shape: Shape) -> tuple[Array, list[Cut]]:
    """The numbers of the points, chunk by chunk and with only the last of any duplicates; and the cuts of that list."""
    positions, offsets = np.divmod(points, chunk_shape)
    order = np.lexsort((*offsets.T[::-1], *positions.T[::-1]))
    order = order[np.append(np.diff(points[order], axis=0).any(axis=1), True)]
    positions, offsets = positions[order], offsets[order]
    starts = np.flatnonzero(np.diff(positions, axis=0).any(axis=1)) + 1
    return order, [
        Cut(tuple(positions[start].tolist()), tuple(offsets[start:stop].T), (slice(start, stop),))
        for start, stop in pairwise([0, *starts.tolist(), len(order)])
    ]


def chunks_at_the_edge(old: Shape, new: Shape, chunk_shape: Shape) -> list[tuple[range, ...]]:
    """Blocks of the old grid, which may overlap, with the chunks that a resize cuts through, cuts off or extends."""
    whole = [range(steps_to_cover(size, step)) for size, step in zip(old, chunk_shape)]
    return [
        (*whole[:axis], whole[axis][min(old[axis], new[axis]) // step :], *whole[axis + 1 :])
        for axis, step in enumerate(chunk_shape)
        if old[axis] != new[axis]
    ]
