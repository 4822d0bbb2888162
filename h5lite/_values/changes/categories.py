"""Appending categories. New ones go last, so the stored codes keep their meaning."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.dtypes import Array
from h5lite._objects.nodes.plan import Elements
from h5lite._values.cells import Cells, Codes, Column, brief
from h5lite._values.changes.column import Fitted, OldColumn
from h5lite._values.columns import literals
from h5lite._values.python_types import registry
from h5lite._values.stored_types import codes


def fit_categories(old: OldColumn, cells: Cells) -> Fitted:
    data, stored = _as_codes(cells), old.fetch_none()
    assert isinstance(stored, Codes)
    is_used = np.isin(np.arange(len(data.labels)), data.values)
    labels = _joined_labels(old, stored.labels, data, is_used)
    moved = np.append(labels.astype(object).get_indexer(data.labels.astype(object)), -1)
    _check_unchanged(data.labels[is_used], labels[moved[:-1][is_used]])
    data, known = Codes(moved[data.values], labels), len(stored.labels)
    if isinstance(old.type, types.EnumType):
        return _fit_enum(old, old.type, data) or _fit_levels(old, data, known, codes.INT32)
    try:
        return _fit_levels(old, data, known, old.type)
    except ConversionError:
        return _fit_levels(old, data, known, codes.INT32)


def _as_codes(cells: Cells) -> Codes:
    import pandas as pd

    if isinstance(cells.data, Codes):
        return cells.data
    values = registry.pack(*cells)
    rows = pd.Series(values.reshape(-1) if isinstance(values, np.ndarray) else values)
    positions, labels = pd.factorize(rows)
    if labels.inferred_type in ("floating", "complex", "decimal", "time"):
        _check_unchanged(rows[positions >= 0], labels[positions[positions >= 0]])
    return Codes(positions.reshape(cells.data.values.shape), labels)


def _check_unchanged(values: Iterable[Any], categories: Iterable[Any]) -> None:
    for value, category in zip(values, categories):
        if _overlooked(value) != _overlooked(category):
            raise ConversionError(
                f"{brief(value)} would come back as the equal category {brief(category)}. Convert it first"
            )


def _overlooked(value: Any) -> str:
    """What equality, by which pandas finds a category, can't see: True is 1, -0.0 is 0.0, and 1.00 is 1.0."""
    is_minus_zero = isinstance(value, float | np.floating) and value == 0 and math.copysign(1, value) < 0
    has_form = isinstance(value, bool | np.bool_ | complex | np.complexfloating | Decimal | datetime.time)
    return str(value) if is_minus_zero or has_form else ""


def _joined_labels(old: OldColumn, known: Any, data: Codes, is_used: Array) -> Any:
    is_new = ~data.labels.astype(object).isin(known.astype(object))
    if old.spec.ordered or old.spec.fixed:
        for label in data.labels[is_new & is_used]:
            reason = "ordered, so it has no place" if old.spec.ordered else "fixed by as_"
            raise ConversionError(
                f"{brief(label)} is a new category, and the stored ones are {reason}. Write the data anew"
            )
        return known
    added = data.labels[is_new]
    if not len(added) or not len(known):
        return added.rename(known.name) if len(added) else known
    labels = known.append(
        added.astype(known.dtype) if known.inferred_type == added.inferred_type == "string" else added
    )
    if list(labels) != [*known, *added] or labels.inferred_type != known.inferred_type:
        raise ConversionError(f"the category {brief(added[0])} is not of the stored categories' kind. Convert it first")
    return labels.rename(known.name)


def _fit_enum(old: OldColumn, enum: types.EnumType, data: Codes) -> Fitted | None:
    """None if no enum can hold the categories any more."""
    known, first_free = len(enum.labels), max(enum.codes, default=0) + 1
    texts = codes.label_texts(data.labels) if len(data.labels) > known else enum.labels
    if texts is None:
        return None
    numbered, base = (*enum.codes, *range(first_free, first_free + len(texts) - known)), enum.base
    try:
        raw = codes.coded(data.values, numbered, base)
    except ConversionError as misfit:
        old.check_may_widen(misfit)
        base, raw = codes.INT32, codes.coded(data.values, numbered, codes.INT32)
    stored, spec = types.EnumType(base.size, base, (*enum.labels, *texts[known:]), numbered), old.spec
    if stored != enum and len(encode_datatype(stored)) > min(codes.LARGEST_ENUM, len(encode_datatype(enum)) + old.room):
        return None
    if spec.categories is not None and len(texts) > known:
        spec = spec._replace(categories=literals.inline_index(data.labels))
    column = Column(spec, Elements(stored, raw.shape, raw, True))
    return (
        Fitted(column)
        if base == enum.base
        else Fitted(column, lambda rows: _recoded(old, rows, known, numbered, stored))
    )


def _fit_levels(old: OldColumn, data: Codes, known: int, stored: types.StoredType) -> Fitted:
    numbered = tuple(range(1, len(data.labels) + 1))
    raw = codes.coded(data.values, numbered, stored)
    spec = old.spec._replace(categories=None, of=None, level_count=len(numbered))
    column = Column(spec, Elements(stored, raw.shape, raw, True), data.labels)
    return (
        Fitted(column)
        if stored == old.type
        else Fitted(column, lambda rows: _recoded(old, rows, known, numbered, stored))
    )


def _recoded(old: OldColumn, rows: Array, known: int, numbered: tuple[int, ...], stored: types.StoredType) -> Elements:
    positions = codes.positions_of(old.slot.stored(rows), known)
    return Elements(stored, rows.shape, codes.coded(positions, numbered, codes.INT32))
