"""Moving elements between arrays and a chunk, which is either rows of elements or shuffled byte planes.

A shuffled compound chunk is its members' planes end to end, so a table's rows are never built.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array, DType
from h5lite._objects.nodes.selection import Subscript, take, view
from h5lite._objects.nodes.source import Field, field_view

_FEWEST_FOR_PLANEWISE = 512  # elements; for fewer, one transposing copy costs less than a call per plane
_MOST_FOR_PLANEWISE = 32  # planes
_FEWEST_FOR_CASTS = 8192
_JOINED_BYTES = 1 << 18  # at a time. Larger scratch arrays leave the cache, and come fresh from the system each time


class Part(NamedTuple):
    """Values for some bytes of each element. They are cast to `dtype` on the way into the chunk."""

    offset: int
    dtype: DType
    values: Array


def _bytes_of(array: Array) -> Array:
    return array[..., None].view(np.uint8)


def _suits_casts(values: Array) -> bool:
    """numpy vectorises a cast between unsigned integers, unlike a strided copy of bytes."""
    return values.size >= _FEWEST_FOR_CASTS and values.flags.c_contiguous


def _split(values: Array, planes: Array) -> None:
    """Spread contiguous elements over byte planes."""
    size = len(planes)
    if size in (2, 4, 8) and _suits_casts(values) and planes[0].flags.c_contiguous:
        data, planes = values.reshape(-1).view(np.uint8), planes.reshape(size, -1)
        # View the words that start at each byte, and keep their lowest.
        planes[:, :-1] = np.ndarray((size, values.size - 1), f"<u{size}", data, strides=(1, size))
        planes[:, -1] = data[-size:]
    else:
        planes[...] = _bytes_of(values).transpose(-1, *range(values.ndim))


def _paired(planes: Array) -> Array:
    """Each two neighbouring planes as one, of words twice as wide."""
    wide, halves = f"<u{2 * planes.itemsize}", np.empty(planes.size + 1, planes.dtype)
    halves[0] = 0
    halves[1:].view(wide).reshape(-1, planes.shape[1])[...] = planes[1::2]  # half a word late, so shifted up
    joined = halves[:-1].view(wide).reshape(-1, planes.shape[1])
    joined |= planes[::2]
    return joined


def _join_pair(planes: Array, data: Array) -> None:
    """Like `_paired`, for the last two planes, and into the result."""
    whole, halves = data.view(f"<u{2 * planes.itemsize}"), data.view(planes.dtype)
    halves[1:-1].view(whole.dtype)[...] = planes[1, :-1]
    halves[0], halves[-1] = 0, planes[1, -1]
    whole |= planes[0]


def _interleave(planes: Array, table: Array) -> None:
    """Copy each plane to its place along the table's last axis."""
    if table.size < _FEWEST_FOR_PLANEWISE * len(planes) or len(planes) > _MOST_FOR_PLANEWISE:
        table[...] = planes.transpose(*range(1, planes.ndim), 0)
    else:
        for number, plane in enumerate(planes):
            table[..., number] = plane


def _join_by_casting(planes: Array, table: Array) -> None:
    if len(planes) in (2, 4):
        _join_pair(_paired(planes) if len(planes) == 4 else planes, table.reshape(-1))
        return
    in_words = len(planes) // 4 * 4  # words wider than this are no quicker to make than to copy
    _interleave(_paired(_paired(planes[:in_words])), table[:, :in_words].view("<u4"))
    if in_words < len(planes):
        _interleave(planes[in_words:], table[:, in_words:])


def _join(planes: Array, target: Array) -> None:
    """Interleave byte planes into the target's elements."""
    table, size = _bytes_of(target), len(planes)
    if size in (1, 3) or not _suits_casts(target):
        _interleave(planes, table)
        return
    planes, table, step = planes.reshape(size, -1), table.reshape(-1, size), max(_JOINED_BYTES // size, 256)
    for start in range(0, len(table), step):
        _join_by_casting(planes[:, start : start + step], table[start : start + step])


def is_whole_element(fields: Sequence[Field], size: int) -> bool:
    """Whether the result is the stored bytes as they are."""
    return len(fields) == 1 and fields[0].dtype == fields[0].result and fields[0].dtype.itemsize == size


def scatter(
    chunk: Array,
    shape: Shape,
    shuffled: bool,
    inside: tuple[Subscript, ...],
    fields: Sequence[Field],
    targets: Sequence[Array],
) -> None:
    """Copy the selected elements of a chunk's bytes into one target for each field. No subscripts select all."""
    size = len(chunk) // prod(shape)
    if not shuffled:
        elements = take(chunk.view(f"V{size}").reshape(shape), inside)
        for (offset, dtype, _), target in zip(fields, targets):
            target[...] = field_view(elements, offset, dtype)
        return
    planes = chunk.reshape(size, *shape)
    for (offset, dtype, result), target in zip(fields, targets):
        own = planes[offset : offset + dtype.itemsize]
        if inside:
            own = take(own, (slice(None), *inside))
        if dtype.itemsize == 1:
            target[...] = own[0].view(dtype)
        elif dtype == result:
            _join(own, target)
        else:
            joined = np.empty(target.shape, dtype)
            _join(own, joined)
            target[...] = joined


def unshuffled(data: Array, shuffled: bool, size: int) -> Array:
    """A new array of a chunk's bytes, as rows of elements."""
    if not shuffled:
        return data.copy()
    rows = np.empty(len(data) // size, f"V{size}")
    _join(data.reshape(size, -1), rows)
    return rows.view(np.uint8)


def shuffled_bytes(elements: Array, shuffle: bool) -> Array:
    """Of a few elements in C order."""
    data = elements.reshape(-1).view(np.uint8)
    return data.reshape(-1, elements.itemsize).T.flatten() if shuffle else data


def blank_elements(shape: Shape, size: int, fill: bytes) -> Array:
    """Opaque elements that all hold the fill value."""
    count = prod(shape)
    data = np.frombuffer(bytearray(fill) * count, np.uint8) if fill else np.zeros(count * size, np.uint8)
    return data.view(f"V{size}").reshape(shape)


def wipe_margin(elements: Array, inside: Shape, fill: bytes) -> None:
    """Give the fill value to the opaque elements outside the corner of this shape."""
    for axis, size in enumerate(inside):
        if size < elements.shape[axis]:
            margin = elements[(*map(slice, inside[:axis]), slice(size, None))]
            _bytes_of(margin)[...] = np.frombuffer(fill, np.uint8) if fill else 0


def corner_mask(shape: Shape, corner: Shape) -> Array:
    mask = np.zeros(shape, np.bool_)
    mask[tuple(map(slice, corner))] = True
    return mask


def assemble(shape: Shape, size: int, parts: Sequence[Part], shuffle: bool, fill: bytes = b"") -> Array:
    """A whole chunk's bytes. Where the parts are smaller than the chunk, the rest holds the fill value."""
    extent = parts[0].values.shape
    is_covered = extent == shape and sum([part.dtype.itemsize for part in parts]) == size
    if is_covered and len(parts) == 1 and not (shuffle and parts[0].values.size >= _FEWEST_FOR_CASTS):
        return shuffled_bytes(np.ascontiguousarray(parts[0].values, parts[0].dtype), shuffle)
    if not shuffle:
        elements = blank_elements(shape, size, fill)
        for offset, dtype, values in parts:
            field_view(view(elements, map(slice, extent)), offset, dtype)[...] = values
        return elements.reshape(-1).view(np.uint8)
    planes = np.empty((size, *shape), np.uint8)
    if not is_covered:
        planes.reshape(size, -1)[...] = np.frombuffer(fill, np.uint8)[:, None] if fill else 0
    corner = planes if extent == shape else planes[(slice(None), *map(slice, extent))]
    for offset, dtype, values in parts:
        target = corner[offset : offset + dtype.itemsize]
        if values.dtype.kind == dtype.kind == "S" and values.itemsize < dtype.itemsize:  # a cast would pad each text
            target[values.itemsize :] = 0
            target, dtype = target[: values.itemsize], values.dtype
        _split(values.astype(dtype, order="C", copy=False), target)
    return planes.reshape(-1)
