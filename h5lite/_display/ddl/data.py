"""The DATA and SUBSET productions, and the data that references lead to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from math import prod

import numpy as np

from h5lite._display.ddl import regions
from h5lite._display.ddl.context import Context
from h5lite._display.ddl.printer import INDENT
from h5lite._display.ddl.slabs import Stripes, coordinates, sizes_of, slabs, whole
from h5lite._display.ddl.targets import find_target, full_name, speller
from h5lite._display.ddl.types import listed, print_type_and_space
from h5lite._errors import damaged
from h5lite._format.dataspace import Region, Stripe
from h5lite._format.datatypes import ReferenceType
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node, check_nesting
from h5lite._objects.nodes.references import Referent, decode_targets
from h5lite._objects.nodes.selection import around, region_bounds, stripe_position
from h5lite._objects.nodes.source import Source
from h5lite._structures.volume import Volume

_BOX_BYTES = 1 << 20  # of the box around the points that are read at once
_TARGETS_AT_ONCE = 1 << 12


def print_subset(context: Context, source: Source, stripes: Stripes) -> None:
    with context.out.block("SUBSET"):
        for keyword, numbers in zip(("START", "STRIDE", "COUNT", "BLOCK"), zip(*stripes)):
            context.out.line(f"{keyword} ( {listed(numbers)} );")
        print_data(context, source, stripes)


def print_data(context: Context, source: Source, subset: Stripes | None = None) -> None:
    stripes = subset or whole(source.shape)
    sizes = sizes_of(stripes)
    with context.out.block("DATA"):
        if not source.space.size:
            return
        if isinstance(source.type, ReferenceType):
            for number, target in enumerate(_targets(source, source.type, stripes)):
                _print_reference(context, source.volume, target, number)
            return
        index = _indexer(stripes) if context.options.indexes else None
        run = prod(sizes[-2:] if subset else sizes)  # in a subset, h5dump ends each plane without a comma
        _print_values(context, source, slabs(source, stripes), sizes[-1] if sizes else 1, run, index)


def _targets(source: Source, stored: ReferenceType, stripes: Stripes) -> Iterator[Referent | None]:
    for raw in slabs(source, stripes):
        for start in range(0, len(raw), _TARGETS_AT_ONCE):
            yield from decode_targets(source.volume, raw[start : start + _TARGETS_AT_ONCE], stored)


def _indexer(stripes: Stripes) -> Callable[[int], str]:
    """Labels an element by its number. Like h5dump's, it counts along a row as if the row had no gaps."""
    *outer, last = stripes or whole((1,))
    rows, row_size = sizes_of(tuple(outer)), sizes_of((last,))[0]

    @lru_cache(1)
    def row_label(row: int) -> str:
        return "".join([f"{stripe_position(stripe, at)}," for stripe, at in zip(outer, coordinates(row, rows))])

    return lambda number: f"({row_label(number // row_size)}{last.start + number % row_size}): "


def _print_values(
    context: Context,
    source: Source,
    arrays: Iterable[Array],
    row_size: int,
    run: int,
    index: Callable[[int], str] | None,
    deeper: int = 0,
) -> None:
    """Every element but each `run`th ends in a comma."""
    first, spelling = 0, speller(context, source.volume)
    for raw in arrays:
        for texts in spelling.batches(raw, source.type, context.out.level + deeper):
            cells = [text + "," for text in texts]
            ends = slice(run - 1 - first % run, None, run)
            cells[ends] = texts[ends]
            context.out.values(cells, first, row_size, index)
            first += len(cells)


def _print_reference(context: Context, volume: Volume, target: Referent | None, number: int) -> None:
    node = target and find_target(volume, target)
    context.out.line(full_name(context, volume, target, node) if target else "NULL")
    if not target or not node or (key := (node.identity, target)) in context.referrers:
        return
    check_nesting(2 * len(context.referrers))
    context.referrers.append(key)
    try:
        if target.attribute is not None:
            _print_attribute(context, node, target.attribute)
        elif node.kind == "dataset" and target.region is None:
            with context.out.indented():
                print_data(context, StoredDataset(node))
        elif target.region is not None and regions.has_list(target.region):
            context.out.add("{" if target.region.points else " {", " " if number else "")
            with context.out.braces():
                _print_region(context, StoredDataset(node), target.region)
    finally:
        context.referrers.pop()


def _print_attribute(context: Context, node: Node, name: str) -> None:
    attribute = node.attribute(name)
    context.out.extend(" {")
    with context.out.braces():
        if attribute is None:
            context.out.line("NULL")
            return
        print_type_and_space(context, attribute, shift=1)
        if context.options.regions:
            print_data(context, attribute)


def _print_region(context: Context, dataset: StoredDataset, region: Region) -> None:
    out = context.out
    out.flush()
    out.add_list(regions.item_texts(region), f"REGION_TYPE {'POINT' if region.points else 'BLOCK'}  ")
    print_type_and_space(context, dataset, shift=1)
    if not context.options.regions:
        return
    count, ends = region_bounds(region, dataset.shape)
    if len(ends) != len(dataset.shape) or any(end > size for end, size in zip(ends, dataset.shape)):
        raise damaged("a region reference reaches outside its dataset", dataset.node.address)
    # Here h5dump's index is blank but takes room, and elements of several lines go one level further in.
    print_values = partial(_print_values, context, dataset, index=lambda number: INDENT, deeper=1)
    with out.block("DATA"):
        if region.points:
            print_values(_point_values(dataset, region), 1, count)
        for first, last in regions.blocks(region):
            stripes = tuple(Stripe(start, 1, abs(end - start) + 1, 1) for start, end in zip(first, last))
            sizes = sizes_of(stripes)
            print_values(slabs(dataset, stripes), sizes[-1], count)
            count -= prod(sizes)


def _point_values(dataset: StoredDataset, region: Region) -> Iterator[Array]:
    step = max(1, int((_BOX_BYTES // dataset.type.size) ** (1 / len(dataset.shape))))
    for start in range(0, len(region.points), step):
        box, picks = around(np.array(region.points[start : start + step], np.int64))
        yield dataset.read_raw(box)[picks]
