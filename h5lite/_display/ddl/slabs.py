"""Reading a hyperslab in row order, a bounded piece at a time."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

import numpy as np

from h5lite._display.ddl.options import Subset
from h5lite._errors import UnsupportedError
from h5lite._format.dataspace import Shape, Stripe
from h5lite._format.dtypes import Array
from h5lite._format.layout import Chunked
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.description import SLAB_BYTES
from h5lite._objects.nodes.selection import Axis, stripe_position, stripe_size
from h5lite._objects.nodes.source import Source

_MOST_BYTES = 1 << 26  # that a slab grows to, to hold whole chunks. Beyond it, chunks are decoded more than once

Stripes = tuple[Stripe, ...]


def whole(shape: Shape) -> Stripes:
    return tuple(Stripe(0, 1, size, 1) for size in shape)


def sizes_of(stripes: Stripes) -> Shape:
    return tuple(stripe_size(stripe, 0) for stripe in stripes)


def subset_stripes(subset: Subset, shape: Shape) -> Stripes:
    if max(map(len, subset)) > len(shape):
        raise UnsupportedError(f"the subset has more axes than the shape {shape}. Give one number for each axis")
    fields = [(*field, *[default] * len(shape)) for field, default in zip(subset, (0, 1, 1, 1))]
    stripes = []
    for axis, (size, start, stride, repeats, block) in enumerate(zip(shape, *fields)):
        if repeats > 1 and stride < block:
            raise UnsupportedError(f"the subset's blocks overlap on axis {axis}. Give a stride of {block} or more")
        if (end := start + (repeats - 1) * stride + block) > size:
            raise UnsupportedError(
                f"the subset reaches index {end - 1} on axis {axis}, and the shape is {shape}. Ask for less"
            )
        stripes.append(Stripe(start, stride, repeats, block))
    return tuple(stripes)


def _axis(stripe: Stripe, start: int, stop: int) -> Axis:
    first, last = stripe_position(stripe, start), stripe_position(stripe, stop - 1)
    if last - first == stop - 1 - start:
        return range(first, last + 1)
    if stripe.block == 1:
        return range(first, last + 1, stripe.stride)
    positions: Axis = stripe_position(stripe, np.arange(start, stop))
    return positions


def _plan_slabs(source: Source, sizes: Shape) -> tuple[int, int]:
    """The axis to cut, and how many of its rows a slab has. Each slab spans all the later axes."""
    chunk, most = (1,) * len(sizes), SLAB_BYTES
    if isinstance(source, StoredDataset) and isinstance(source.layout, Chunked):
        chunk, most = source.layout.shape, _MOST_BYTES
    for cut in range(len(sizes)):
        row_bytes = prod(sizes[cut + 1 :]) * source.type.size
        if row_bytes <= most:
            break
    chunks = max(1, SLAB_BYTES // (row_bytes * chunk[cut]))
    rows = min(chunks * chunk[cut], most // row_bytes)
    return cut, max(1, rows)


def slabs(source: Source, stripes: Stripes) -> Iterator[Array]:
    """Flat arrays of raw elements."""
    sizes = sizes_of(stripes)
    if not sizes:
        yield source.read_raw().reshape(-1)
        return
    cut, step = _plan_slabs(source, sizes)
    inner = [_axis(stripe, 0, size) for stripe, size in zip(stripes[cut + 1 :], sizes[cut + 1 :])]
    for number in range(prod(sizes[:cut])):
        outer = [_axis(stripe, at, at + 1) for stripe, at in zip(stripes, coordinates(number, sizes[:cut]))]
        for start in range(0, sizes[cut], step):
            rows = _axis(stripes[cut], start, min(start + step, sizes[cut]))
            yield source.read_raw((*outer, rows, *inner)).reshape(-1)


def coordinates(number: int, shape: Shape) -> list[int]:
    found = []
    for size in reversed(shape):
        number, rest = divmod(number, size)
        found.append(rest)
    return found[::-1]
