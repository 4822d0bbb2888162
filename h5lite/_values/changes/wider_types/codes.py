"""The stored type of categories after a change: an enum while one can hold them, and then codes beside a list."""

from __future__ import annotations

from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.dtypes import Array
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import rows_of
from h5lite._values.cells import Cells, Codes, Column, Numbers, Text
from h5lite._values.changes.category_lists import as_codes
from h5lite._values.changes.gaps import is_all_missing
from h5lite._values.changes.wider_types.column import Fitted, OldColumn
from h5lite._values.choices import exactly
from h5lite._values.columns import literals
from h5lite._values.columns.slots import label_slot, levels_dataset, read_labels
from h5lite._values.stored_types import codes, numbers, text
from h5lite._values.stored_types.casts import cast

_FEW_LABELS = 64  # that are looked up in a list's stored bytes
_SEARCHED_AT_ONCE = 1 << 17


class Known(NamedTuple):
    """The stored categories that matter to some new cells."""

    labels: Any  # a pandas Index
    places: Array  # where each is among all of them
    total: int


def known_categories(old: OldColumn, cells: Cells) -> Known:
    """A long list of texts is searched, and not read: making its index would cost more than the change."""
    if old.spec.levels is not None and old.spec.level_count:
        found = _search_levels(old, old.spec.levels, old.spec.level_count, cells)
        if found is not None:
            return found
    data = old.fetch_none()
    assert isinstance(data, Codes)
    return Known(data.labels, np.arange(len(data.labels)), len(data.labels))


def _search_levels(old: OldColumn, number: int, total: int, cells: Cells) -> Known | None:
    levels = levels_dataset(old.dataset.node, number)
    slot = label_slot(levels)
    given = as_codes(cells).labels
    is_text = given.inferred_type == "string" or is_all_missing(cells.data)
    if slot.spec.type != "text" or not is_text or len(given) > _FEW_LABELS or levels.shape[0] < total:
        return None
    wanted = text.from_strings([label for label in given if isinstance(label, str)])
    places = [np.zeros(1, np.int64)]  # the first gives the labels their dtype
    for start in range(0, total, _SEARCHED_AT_ONCE):
        raw = levels.read_raw(rows_of((total,), start, start + _SEARCHED_AT_ONCE))
        places.append(start + _places_of(wanted, text.fetch(slot.stored(raw))))
        if sum(map(len, places[1:])) == len(given):
            break
    found = np.unique(np.concatenate(places))
    return Known(literals.as_index(read_labels(levels, found)), found, total)


def _places_of(wanted: Text, among: Text) -> Array:
    if isinstance(among.values, np.ndarray):
        return np.flatnonzero(np.isin(among.values, wanted.fixed()))
    candidates = np.flatnonzero(np.isin(among.values.lengths, text.lengths_of(wanted)))
    return candidates[np.isin(Text(among.values.take(candidates)).fixed(), wanted.fixed())]


def fit_codes(old: OldColumn, spec: Spec, data: Codes, known: Known) -> Fitted:
    """`data` has the known labels and then the new ones. The column's `levels` are those that its list lacks."""
    added = data.labels[len(known.labels) :]
    places = np.concatenate([known.places, known.total + np.arange(len(added)), [-1]])
    positions, total = places[data.values], known.total + len(added)
    if not isinstance(old.type, types.EnumType):
        return _fit_listed(old, spec._replace(level_count=total), positions, added)
    fitted = _fit_enum(old, old.type, spec, data)
    if fitted is not None:
        return fitted
    column = _listed(spec._replace(categories=None, of=None, level_count=total), positions, codes.INT32, data.labels)
    return Fitted(column, lambda raw: _listed(column.spec, _old_positions(old, raw), codes.INT32, None).elements)


def _old_positions(old: OldColumn, raw: Array) -> Array:
    return codes.positions_of(old.slot.stored(raw), old.spec.level_count)


def _listed(spec: Spec, positions: Array, stored: types.StoredType, levels: Any) -> Column:
    wide = np.where(positions < 0, codes.MISSING_CODE, positions.astype(np.int64) + 1)
    elements = numbers.store(Spec("int64"), Numbers(wide), exactly(stored)).elements
    return Column(spec, elements._replace(exact=True), levels)


def _fit_listed(old: OldColumn, spec: Spec, positions: Array, added: Any) -> Fitted:
    try:
        return Fitted(_listed(spec, positions, old.type, added))
    except ConversionError:
        column = _listed(spec, positions, codes.INT32, added)
        return Fitted(column, lambda raw: _listed(spec, _old_positions(old, raw), codes.INT32, None).elements)


def _fit_enum(old: OldColumn, enum: types.EnumType, spec: Spec, data: Codes) -> Fitted | None:
    """None if no enum can hold the categories any more."""
    known = len(enum.labels)
    texts = codes.label_texts(data.labels) if len(data.labels) > known else enum.labels
    if texts is None:
        return None
    numbered, base = (*enum.codes, *_free_codes(old, enum, len(texts) - known)), enum.base
    try:
        raw = codes.coded(data.values, numbered, base)
    except ConversionError as misfit:
        old.check_may_widen(misfit)
        base, raw = codes.INT32, codes.coded(data.values, numbered, codes.INT32)
    stored = types.EnumType(base.size, base, (*enum.labels, *texts[known:]), numbered)
    if stored != enum and len(encode_datatype(stored)) > min(codes.LARGEST_ENUM, len(encode_datatype(enum)) + old.room):
        return None
    if spec.categories is not None and len(texts) > known:
        spec = spec._replace(categories=literals.inline_index(data.labels))
    column = Column(spec, Elements(stored, raw.shape, raw, True))
    if base == enum.base:
        return Fitted(column)
    return Fitted(column, lambda rows: Elements(stored, rows.shape, _plain_codes(old, enum, rows)))


def _plain_codes(old: OldColumn, enum: types.EnumType, raw: Array) -> Array:
    """As they are, since one that is no member may be another program's mark for a gap."""
    return cast(decode(old.dataset.volume, raw, enum.base), np.dtype(np.int32))


def _free_codes(old: OldColumn, enum: types.EnumType, wanted: int) -> list[int]:
    """A code that is stored and is no member reads as a gap, and must stay one. h5lite's own enums have none."""
    if not wanted:
        return []
    is_own = enum.codes == tuple(range(1, len(enum.codes) + 1))
    taken: set[int] = set()
    for raw in chain([old.raw_fill()], () if is_own else old.raw_blocks()):
        taken.update(np.unique(decode(old.dataset.volume, raw, enum.base)).tolist())
    free = (code for code in count(max(enum.codes, default=0) + 1) if code not in taken)
    return list(islice(free, wanted))
