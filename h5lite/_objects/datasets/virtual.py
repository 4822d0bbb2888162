"""Virtual datasets: working out their extent, and gathering a selection from their sources."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count

import numpy as np

from h5lite._errors import NotAGroupError, NotFoundError, UnsupportedError, damaged
from h5lite._format.dataspace import Region, Shape, Stripe
from h5lite._format.datatypes import has_addresses
from h5lite._format.dtypes import Array, number_dtype, raw_dtype
from h5lite._format.layout import Mapping, Virtual, decode_mappings
from h5lite._objects.datasets.description import Description
from h5lite._objects.nodes import selection as select
from h5lite._objects.nodes.node import resolve, split_path
from h5lite._objects.nodes.selection import Axis, Selection
from h5lite._objects.nodes.source import Field
from h5lite._structures.global_heap import read_object

MAX_VIRTUAL_DEPTH = 16
_under_way: ContextVar[tuple[object, ...]] = ContextVar("virtual datasets", default=())
_fills_missing: ContextVar[bool] = ContextVar("fills missing sources", default=False)


@contextmanager
def missing_sources_as_fill() -> Iterator[None]:
    """Within it, the part of a missing source reads as the fill value, as in libhdf5. Otherwise that is an error."""
    token = _fills_missing.set(True)
    try:
        yield
    finally:
        _fills_missing.reset(token)


def _missing(mapping: Mapping) -> NotFoundError:
    return NotFoundError(
        f"its source {mapping.file}:{mapping.dataset} is missing. Restore that, or read with as_='stored' to get "
        "the fill value in its place"
    )


def mappings_of(dataset: Description) -> list[Mapping]:
    layout = dataset.layout
    assert isinstance(layout, Virtual)
    if layout.collection is None:
        return []
    block = read_object(dataset.volume, layout.collection, layout.number)
    mappings = decode_mappings(block, dataset.volume.widths, layout.collection)
    if any(len(mapping.target.stripes) not in (0, len(dataset.shape)) for mapping in mappings):
        raise damaged("a virtual dataset's mapping doesn't match its rank", layout.collection)
    return mappings


@contextmanager
def _open_source(dataset: Description, mapping: Mapping) -> Iterator[Description | None]:
    """None if the file or the dataset is missing."""
    volume, chain = dataset.volume, _under_way.get()
    if dataset.node.identity in chain or len(chain) >= MAX_VIRTUAL_DEPTH:
        raise UnsupportedError(
            f"virtual datasets loop, or are over {MAX_VIRTUAL_DEPTH} deep. Read their sources instead"
        )
    token = _under_way.set((*chain, dataset.node.identity))
    try:
        with volume.others.scope():
            try:
                if mapping.file != ".":
                    volume = volume.others.volume(volume.location.neighbour(mapping.file, volume.access))
                source = type(dataset)(resolve(volume, split_path(mapping.dataset)))
            except (FileNotFoundError, IsADirectoryError, NotADirectoryError, NotFoundError, NotAGroupError):
                source = None
            yield source
    finally:
        _under_way.reset(token)


def _unlimited_axis(region: Region) -> int | None:
    return next((axis for axis, stripe in enumerate(region.stripes) if None in stripe), None)


def _spelled_out(dataset: Description) -> Iterator[Mapping]:
    """The mappings, with a name that holds %b turned into one mapping for each source, up to the first gap."""
    for mapping in mappings_of(dataset):
        axis = _unlimited_axis(mapping.target)
        is_series = axis is not None and _unlimited_axis(mapping.source) is None
        for number in count():
            file, name = (
                "%".join(part.replace("%b", str(number)) for part in text.split("%%")) for text in mapping[:2]
            )
            named = mapping._replace(file=file, dataset=name)
            if axis is None or not is_series:
                yield named
                break
            with _open_source(dataset, named) as source:
                if source is None or (number and "%b" not in (mapping.file + mapping.dataset).replace("%%", "")):
                    break
            stripes = list(mapping.target.stripes)
            stripes[axis] = Stripe(stripes[axis].start + number * stripes[axis].stride, 1, 1, stripes[axis].block or 0)
            yield named._replace(target=Region("regular", stripes=tuple(stripes)))


def _target_extent(dataset: Description, mapping: Mapping, source: Description | None) -> Shape:
    """The extent at which the target's unlimited axis stops, since the source has no more."""
    extent = list(dataset.shape)
    axis, source_axis = _unlimited_axis(mapping.target), _unlimited_axis(mapping.source)
    if axis is not None and source_axis is not None:
        available = source.shape[source_axis] if source and source_axis < len(source.shape) else 0
        size = select.stripe_size(mapping.source.stripes[source_axis], available)
        extent[axis] = select.stripe_position(mapping.target.stripes[axis], size - 1) + 1 if size else 0
    return tuple(extent)


def current_shape(dataset: Description) -> Shape:
    """An unlimited axis reaches the last element that any source has, as in libhdf5's default view."""
    axes, ends = {_unlimited_axis(mapping.target) for mapping in mappings_of(dataset)}, [(0,) * len(dataset.shape)]
    for mapping in _spelled_out(dataset) if axes - {None} else ():
        with _open_source(dataset, mapping) as source:
            ends.append(select.region_bounds(mapping.target, _target_extent(dataset, mapping, source))[1])
    shape = tuple(max(sizes) if axis in axes else dataset.shape[axis] for axis, sizes in enumerate(zip(*ends)))
    if len(shape) != len(dataset.shape) or max(shape) >> 63:
        raise damaged("a virtual dataset's mapping doesn't match its shape", dataset.node.address)
    return shape


def read_virtual(dataset: Description, selection: Selection) -> Array:
    dtype = raw_dtype(dataset.type)
    result = dataset.filled(select.shape_of(selection), [Field(0, dtype, dtype)])[0]
    for mapping in _spelled_out(dataset):
        stripes = select.region_stripes(mapping.target, dataset.shape)
        size, ends = select.region_bounds(mapping.target, dataset.shape)
        if size and (len(ends) != len(dataset.shape) or any(end > most for end, most in zip(ends, dataset.shape))):
            raise damaged("a virtual dataset's mapping reaches outside it", dataset.node.address)
        if stripes and not (
            size and all(len(_overlap(s, n, axis)[0]) for s, n, axis in zip(stripes, dataset.shape, selection))
        ):
            continue
        with _open_source(dataset, mapping) as source:
            if source is not None:
                _gather(dataset, mapping, source, selection, result)
            elif not _fills_missing.get():
                raise _missing(mapping)
    return result


def check_extent(dataset: Description, selection: Selection) -> None:
    """An unlimited axis is as long as its sources, so a read to its end needs them all."""
    if _fills_missing.get() or None not in dataset.space.limits:
        return
    for mapping in _spelled_out(dataset):
        axis = _unlimited_axis(mapping.target)
        if axis is not None and (not dataset.shape[axis] or dataset.shape[axis] - 1 in selection[axis]):
            with _open_source(dataset, mapping) as source:
                if source is None:
                    raise _missing(mapping)


def missing_sources(dataset: Description) -> Iterator[NotFoundError]:
    """The error for each source that is missing."""
    for mapping in _spelled_out(dataset):
        with _open_source(dataset, mapping) as source:
            is_missing = source is None
        if is_missing:
            yield _missing(mapping)


def _overlap(stripe: Stripe, extent: int, axis: Axis) -> tuple[Array, Array]:
    """Which of the stripe's positions are wanted, by number, and where they go in the result."""
    size = select.stripe_size(stripe, extent)
    start, stop = (
        bisect_left(axis, bound)
        for bound in (stripe.start, select.stripe_position(stripe, size - 1) + 1 if size else 0)
    )
    offsets = select.positions(axis[start:stop]) - stripe.start
    if stripe.block is None or size <= stripe.block:
        return offsets, np.arange(start, start + len(offsets))
    repeat, within = np.divmod(offsets, max(stripe.stride, stripe.block))
    is_inside = within < stripe.block
    return (repeat * stripe.block + within)[is_inside], start + np.flatnonzero(is_inside)


def _gather(dataset: Description, mapping: Mapping, source: Description, selection: Selection, result: Array) -> None:
    extent = _target_extent(dataset, mapping, source)
    size, ends = select.region_bounds(mapping.source, source.shape)
    if not size:
        return
    if len(ends) != len(source.shape) or any(end > most for end, most in zip(ends, source.shape)):
        raise UnsupportedError(
            f"the source {mapping.file}:{mapping.dataset} is smaller than its mapping. Read it directly"
        )
    targets, sources = (
        select.region_stripes(mapping.target, extent),
        select.region_stripes(mapping.source, source.shape),
    )
    if targets is not None and sources is not None:
        sizes, source_sizes = (
            list(map(select.stripe_size, targets, extent)),
            list(map(select.stripe_size, sources, source.shape)),
        )
        if [n for n in sizes if n != 1] == [n for n in source_sizes if n != 1]:  # so axis maps to axis
            overlaps = list(map(_overlap, targets, extent, selection))
            numbers = iter([found for (found, _), n in zip(overlaps, sizes) if n != 1])
            wanted = [
                select.stripe_position(s, next(numbers) if n != 1 else np.zeros(1, np.int64))
                for s, n in zip(sources, source_sizes)
            ]
            places = [place for _, place in overlaps]
            if all(map(len, places)):
                axes = tuple(range(a[0], a[-1] + 1) if a[-1] - a[0] == len(a) - 1 else a for a in wanted)
                result[np.ix_(*places)] = _read_source(dataset, source, axes).reshape([len(p) for p in places])
            return
    dataset.volume.afford(16 * size * (len(extent) + len(ends)), "the mapping")
    points, source_points = (
        select.region_points(mapping.target, extent),
        select.region_points(mapping.source, source.shape),
    )
    if len(points) != len(source_points):
        raise damaged("a virtual dataset maps two selections of different sizes", dataset.node.address)
    axes = tuple(map(select.positions, selection))
    is_wanted = np.all([np.isin(column, axis) for column, axis in zip(points.T, axes)], axis=0)
    box, picks = select.around(source_points[is_wanted])
    result[tuple(map(np.searchsorted, axes, points[is_wanted].T))] = _read_source(dataset, source, box)[picks]


def _read_source(dataset: Description, source: Description, selection: Selection) -> Array:
    raw, dtype = source.read_raw(selection), raw_dtype(dataset.type)
    if source.type == dataset.type and (source.volume is dataset.volume or not has_addresses(source.type)):
        return raw
    are_numbers = number_dtype(source.type) is not None and number_dtype(dataset.type) is not None
    if are_numbers and dtype.kind in "iu" and raw.dtype.kind != "c":  # libhdf5 clips
        with np.errstate(invalid="ignore"):
            limits, cast = np.iinfo(dtype), raw.astype(dtype)
        cast[raw >= limits.max], cast[raw <= limits.min] = limits.max, limits.min
        return cast
    if (are_numbers and np.can_cast(raw.dtype, dtype, "same_kind")) or raw.dtype.kind == dtype.kind == "S":
        return raw.astype(dtype)
    raise UnsupportedError(
        "a source of this virtual dataset has elements that can't be carried over. Read the source directly"
    )
