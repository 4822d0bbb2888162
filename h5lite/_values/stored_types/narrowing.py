"""The narrowest integer type that holds some numbers, found a block at a time."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from h5lite._format.dtypes import Array, DType
from h5lite._runtime.workers import in_order

BLOCK = 1 << 16  # elements that stay in the cache
_NARROW = [
    (np.dtype(name), int(np.iinfo(name).min), int(np.iinfo(name).max)) for name in ("u1", "i1", "u2", "i2", "u4", "i4")
]


def blocks_of(values: Array, size: int) -> Iterator[Array]:
    """Views that cover the array, in the order that suits memory."""
    values = values.T if values.flags.f_contiguous else values
    if values.flags.c_contiguous:
        values = values.reshape(-1)
    step = max(1, size * len(values) // values.size)
    for start in range(0, len(values), step):
        block = values[start : start + step]
        yield from blocks_of(block[0], size) if block.size > size and len(block) == 1 else [block]


def _are_whole(block: Array) -> bool:
    """Whether integers hold these floats. They don't hold infinity or minus zero."""
    if not float(block.flat[0]).is_integer():
        return False
    with np.errstate(invalid="ignore"):
        return bool(
            (np.rint(block) == block).all() and np.isfinite(block).all() and not np.signbit(block[block == 0]).any()
        )


def _whole_range(values: Array) -> tuple[int, int] | None:
    """The least and the greatest value, unless one is not a whole number. It stops at the first such block."""
    ends: list[int] = []
    for block in blocks_of(values, BLOCK) if values.size > BLOCK else [values]:
        if block.dtype.kind == "f" and not _are_whole(block):
            return None
        ends += int(np.minimum.reduce(block, None)), int(np.maximum.reduce(block, None))
    return min(ends), max(ends)


def whole_range(values: Array) -> tuple[int, int] | None:
    if values.size == 1 and values.dtype.kind in "iu":
        return values.item(), values.item()
    if values.size <= 16 * BLOCK:
        return _whole_range(values) if values.size else None
    pieces, ranges = list(blocks_of(values, 8 * BLOCK)), list[int]()
    if _whole_range(next(blocks_of(values, BLOCK))) is None:
        return None
    for found in in_order(_whole_range, pieces, len(pieces), 8 * BLOCK):
        if found is None:
            return None
        ranges += found
    return min(ranges), max(ranges)


def narrowest(values: Array) -> DType:
    dtype = values.dtype
    if dtype.kind == "b":
        return _NARROW[0][0]
    bounds = whole_range(values) if dtype.kind != "c" and dtype.itemsize > 1 else None
    if bounds:
        for candidate, least, most in _NARROW:
            if least <= bounds[0] and bounds[1] <= most and candidate.itemsize < dtype.itemsize:
                return candidate
    return dtype if dtype.str[0] != ">" else dtype.newbyteorder("<")
