"""Stored selections, as lists of blocks and as regular hyperslabs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from math import prod

from h5lite._display.ddl.slabs import Stripes, coordinates
from h5lite._display.ddl.types import listed
from h5lite._format.dataspace import Region, Shape, Stripe


def corner(position: Shape) -> str:
    return f"({listed(position, ',')})"


def has_list(region: Region) -> bool:
    """Whether it is some points or blocks. Everything, nothing and endless hyperslabs are not."""
    return bool(region.points or region.blocks or region.stripes) and all(all(s[2:]) for s in region.stripes)


def blocks(region: Region) -> Iterator[tuple[Shape, Shape]]:
    """The first and last corner of each. Blocks of a regular hyperslab that touch count as one."""
    yield from region.blocks
    if not region.stripes:
        return
    starts, strides, counts, sizes = zip(*map(_joined, region.stripes))
    for number in range(prod(counts)):
        first = tuple(start + stride * at for start, stride, at in zip(starts, strides, coordinates(number, counts)))
        yield first, tuple(at + size - 1 for at, size in zip(first, sizes))


def _joined(stripe: Stripe) -> Stripe:
    repeats, block = stripe.repeats or 0, stripe.block or 0
    if stripe.stride == block:
        return Stripe(stripe.start, 1, 1, repeats * block)
    return Stripe(stripe.start, stripe.stride, repeats, block)


def item_texts(region: Region) -> Iterator[str]:
    yield from map(corner, region.points)
    for first, last in blocks(region):
        yield f"{corner(first)}-{corner(last)}"


def regular_stripes(region: Region) -> Stripes:
    """The hyperslab, if it is regular. Older files store even those as lists of blocks."""
    stripes = []
    for firsts, lasts in zip(zip(*[first for first, _ in region.blocks]), zip(*[last for _, last in region.blocks])):
        starts, sizes = sorted(set(firsts)), {last + 1 - first for first, last in zip(firsts, lasts)}
        strides = {after - before for before, after in pairwise(starts)} or {1}
        if len(sizes) > 1 or len(strides) > 1:
            return ()
        stripes.append(Stripe(starts[0], strides.pop(), len(starts), sizes.pop()))
    is_full = prod(stripe.repeats or 0 for stripe in stripes) == len(region.blocks)
    return region.stripes or (tuple(stripes) if is_full else ())
