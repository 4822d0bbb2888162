"""The CHUNK_MINMAX search index: the least and the greatest value of each chunk, and how many are missing."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from h5lite._filters.compression import h5_compression
from h5lite._format import datatypes as types
from h5lite._format.cursor import steps_to_cover
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._hints.hint import NO_HINT
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import unpadded
from h5lite._objects.nodes.plan import DataPlan, Elements
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col.form import Form

_COUNTS = ("nan_count", "fill_count", "n")
_ENTRIES_IN_A_CHUNK = 64
_CHECKED = h5_compression("gzip", checksum=True)  # a wrong bound would hide rows in silence


def is_ordered(stored: StoredType) -> bool:
    return raw_dtype(stored).kind in "iufS"


def entry_type(stored: StoredType) -> types.CompoundType:
    return types.packed([("min", stored), ("max", stored), *((name, h5col.UINT64) for name in _COUNTS)])


def entries_of(form: Form, chunks: Iterable[Array]) -> Array:
    return np.array([_entry(form, chunk) for chunk in chunks], raw_dtype(entry_type(form.type)))


def _entry(form: Form, chunk: Array) -> tuple[object, ...]:
    raw = np.asarray(chunk, raw_dtype(form.type))
    if isinstance(form.type, types.StringType):
        raw = unpadded(raw, form.type)
    if raw.dtype.kind in "iu":
        least, greatest = raw.min(), raw.max()
        if form.fill is None or not least <= form.raw_fill[0] <= greatest:
            return least, greatest, 0, 0, len(raw)
    is_fill = form.is_fill(raw)
    is_nan = np.isnan(raw) if raw.dtype.kind == "f" else np.False_
    fills, nans = int(np.count_nonzero(is_fill)), int(np.count_nonzero(is_nan))
    values = raw
    if fills + nans == len(raw):
        values = form.raw_fill
    elif fills or nans:
        is_gap = is_fill | is_nan if nans else is_fill
        values = raw.copy()
        np.copyto(values, raw[is_gap.argmin()], where=is_gap)  # quicker than leaving them out
    return values[values.argmin()], values[values.argmax()], nans, nans if form.fills_with_nan else fills, len(raw)


def as_elements(entries: Array, stored: StoredType) -> Elements:
    """`stored` is a compound with the entries' five members."""
    assert isinstance(stored, types.CompoundType)
    members = [Elements(member.type, entries.shape, entries[member.name]) for member in stored.members]
    return Elements(stored, entries.shape, members, True)


def tokens(generation: int, rows: int) -> dict[str, Elements]:
    """The state of the table that an index describes."""
    return {h5col.SOURCE_GENERATION: h5col.count(generation), h5col.SOURCE_NROWS: h5col.count(rows)}


def plan_index(form: Form, raw: Array, chunk_rows: int) -> DataPlan:
    entries = entries_of(form, (raw[start : start + chunk_rows] for start in range(0, len(raw), chunk_rows)))
    elements = as_elements(entries, entry_type(form.type))
    attributes = {h5col.KIND: h5col.token(h5col.CHUNK_MINMAX), **tokens(0, len(raw))}
    return DataPlan(elements, _CHECKED, NO_HINT, attributes, growable=True, chunks=(_ENTRIES_IN_A_CHUNK,))


def is_minmax(index: Node) -> bool:
    return index.kind == "dataset" and h5col.text_of(index, h5col.KIND) == h5col.CHUNK_MINMAX


def is_current(index: Node, generation: int | None, rows: int) -> bool:
    """The draft's "consumer validity check"."""
    own = h5col.count_of(index, h5col.SOURCE_GENERATION), h5col.count_of(index, h5col.SOURCE_NROWS)
    return generation is not None and own == (generation, rows)


def read_entries(index: Node, stored: StoredType, rows: int, chunk_rows: int) -> Array | None:
    """None unless it describes a column of this type in these chunks."""
    dataset, chunks = StoredDataset(index), steps_to_cover(rows, chunk_rows)
    wanted = raw_dtype(entry_type(stored))
    if len(dataset.shape) != 1 or dataset.shape[0] < chunks or raw_dtype(dataset.type).names != wanted.names:
        return None
    entries = dataset.read_raw((range(chunks),))
    if any(entries.dtype[name].str[1:] != wanted[name].str[1:] for name in wanted.names or ()):
        return None
    entries = entries.astype(wanted)
    rows_in_each = np.minimum(chunk_rows, rows - chunk_rows * np.arange(chunks))
    return entries if np.array_equal(entries["n"], rows_in_each) else None
