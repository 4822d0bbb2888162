"""Fitting a file's chunks and the blocks of a computation to each other."""

from __future__ import annotations

from math import prod

from h5lite._format.cursor import round_up, steps_to_cover
from h5lite._format.dataspace import Shape
from h5lite._objects.nodes.selection import slab_shape


def grown(box: Shape, shape: Shape, element_size: int, most_bytes: int) -> Shape:
    """As many whole boxes as fit in this size, last axes first, cut to the extent."""
    sizes = [max(1, min(step, size)) for step, size in zip(box, shape)]
    for axis in reversed(range(len(shape))):
        times = max(1, most_bytes // (prod(sizes) * max(1, element_size)))
        sizes[axis] = max(1, min(sizes[axis] * times, shape[axis]))
    return tuple(sizes)


def aligned(block: Shape, shape: Shape, element_size: int, chunk_bytes: int) -> tuple[Shape, Shape]:
    """A chunk shape, and blocks of whole chunks. Where they can, the blocks stay as they are, so no data moves."""
    block = grown(block, shape, element_size, chunk_bytes)
    chunk = tuple(
        step if size == extent else _divisor_near(size, step)
        for size, step, extent in zip(block, slab_shape(block, element_size, chunk_bytes), shape)
    )
    return chunk, tuple(min(extent, round_up(size, step)) for size, step, extent in zip(block, chunk, shape))


def _divisor_near(size: int, step: int) -> int:
    fewest = steps_to_cover(size, step)
    return next((size // pieces for pieces in range(fewest, 2 * fewest + 1) if size % pieces == 0), step)
