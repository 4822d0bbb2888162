"""Choosing a column's form, and telling whether a form holds further cells.

The cells come as batches that can be gone through again, so a stored column is judged in bounded memory.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, DType, number_type, raw_dtype
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Codes, Data, Numbers, Runs, Text
from h5lite._values.choices import BOOLEAN, KEEP
from h5lite._values.columns.writer import store_cells
from h5lite._values.stored_types import text
from h5lite._values.stored_types.missing import zeroed
from h5lite._values.tables.h5col import counts
from h5lite._values.tables.h5col.form import (
    BOOLEAN_WITH_GAPS,
    Form,
    as_codes,
    as_text,
    equals_text,
    factorized,
    gaps_in,
    is_boolean_with_gaps,
    is_integer,
    store,
    takes_nan_for_gaps,
)

Batches: TypeAlias = Callable[[], Iterable[Data]]  # at least one

_NARROW = tuple(map(np.dtype, ("<u1", "<i1", "<u2", "<i2", "<u4", "<i4")))
_MOST_CODED_TEXTS = 32_767  # every read takes all of them
_FEW_TEXTS = 127  # so many are coded in a table that grows, before its rows can tell whether they repeat
_PROBED_ROWS = 1 << 20
_TEXT_FILLS = (b"", *(bytes([control]) for control in range(31, 0, -1)))
_CACHED_ROWS = 1 << 15
_FILLS_TRIED = 1 << 16


@dataclass(frozen=True)
class Wishes:
    pinned: StoredType | None = None  # the type, if it is not ours to choose
    narrows: bool = True
    least_size: int = 1  # of an integer
    may_code_text: bool = True
    growing: bool = False


def choose_form(spec: Spec, batches: Batches, wishes: Wishes) -> Form:
    first = next(iter(batches()))
    if spec.type == "category":
        assert isinstance(first, Codes)
        return _coded(spec, first.labels)
    if isinstance(first, Text | Codes):
        return _text_form(spec, batches, wishes)
    if isinstance(first, Numbers):
        return _number_form(spec, first.values.dtype, batches, wishes)
    stored = wishes.pinned or store_cells(Cells(spec, first), KEEP).elements.type
    has_length = isinstance(stored, types.StringType | types.SequenceType)
    return Form(spec, stored, b"" if has_length else bytes(stored.size))


def compact_instants(spec: Spec, data: Numbers) -> Form:
    """Counts of the coarsest unit that is exact, in the narrowest integer."""
    unit = counts.coarsest_unit(spec, data)
    coarse = counts.divided(data, counts.ticks_in(unit, spec))
    return replace(choose_form(spec, lambda: [coarse], Wishes()), unit=None if unit == spec.unit else unit)


def _coded(spec: Spec, categories: Any) -> Form:
    dtype = np.min_scalar_type(-len(categories) - 1).newbyteorder("<")
    return Form(spec, number_type(dtype), np.array(-1, dtype).tobytes(), categories)


def _number_form(spec: Spec, own: DType, batches: Batches, wishes: Wishes) -> Form:
    pinned = wishes.pinned
    if own.kind == "b" and (pinned is None or types.is_boolean(pinned)):
        has_gaps = any(data.missing is not None for data in batches())
        return Form(spec, BOOLEAN_WITH_GAPS, b"\2") if has_gaps else Form(spec, pinned or BOOLEAN, None)
    if pinned is not None:
        return _integer_form(spec, pinned, batches) if is_integer(pinned) else _float_form(spec, pinned)
    narrow = _narrow_type(spec, own, batches, wishes.least_size) if wishes.narrows else None
    if narrow is not None:
        return Form(spec, number_type(narrow), _usual_fill(narrow).tobytes())
    stored = number_type(own.newbyteorder("<"))
    if own.kind not in "iu":
        return _float_form(spec, stored)
    form = _integer_form(spec, stored, batches)
    return form if form.fill is not None or own.itemsize == 8 else _integer_form(spec, types.integer(8, True), batches)


def _float_form(spec: Spec, stored: StoredType) -> Form:
    dtype = raw_dtype(stored)
    return Form(spec, stored, np.array(np.nan, dtype).tobytes() if dtype.kind in "fc" else None)


def _usual_fill(dtype: DType) -> Array:
    """From the draft's table of recommended fill values."""
    limits = np.iinfo(dtype)
    return np.array(limits.min + 1 if dtype.kind == "i" else limits.max, dtype)


def _narrow_type(spec: Spec, own: DType, batches: Batches, least_size: int) -> DType | None:
    """The narrowest integer that has the usual fill value to spare."""
    low = high = 0
    for data in batches():
        span = _whole_span(spec, data)
        if span is None:
            return None
        low, high = min(low, span[0]), max(high, span[1])
    most_size = 2 * own.itemsize if own.kind in "iu" else own.itemsize // 2
    for dtype in _NARROW:
        limits = np.iinfo(dtype)
        is_inside = limits.min <= low and high <= limits.max and not low <= int(_usual_fill(dtype)) <= high
        if is_inside and least_size <= dtype.itemsize <= most_size:
            return dtype
    return None


def _whole_span(spec: Spec, data: Data) -> tuple[int, int] | None:
    """Bounds of the values, unless integers and gaps can't stand for them all."""
    assert isinstance(data, Numbers)
    values = zeroed(data)
    if values.dtype.kind not in "iufb" or values.itemsize > 8:
        return None
    low = high = 0
    for start in range(0, len(values), _CACHED_ROWS):
        block = values[start : start + _CACHED_ROWS]
        integers = _as_integers(block, takes_nan_for_gaps(spec)) if block.dtype.kind == "f" else block
        if integers is None:
            return None
        low, high = int(integers.min(initial=low)), int(integers.max(initial=high))
    return low, high


def _as_integers(floats: Array, nan_is_gap: bool) -> Array | None:
    """Only if they come back bit for bit, which minus zero doesn't, nor any NaN but numpy's own."""
    with np.errstate(invalid="ignore", over="ignore"):
        integers = floats.astype(np.int32)
        back = integers.astype(floats.dtype)
    if nan_is_gap and (gaps := np.isnan(floats)).any():
        np.copyto(integers, 0, where=gaps)
        np.copyto(back, np.nan, where=gaps)
    return integers if back.tobytes() == floats.tobytes() else None


def _integer_form(spec: Spec, stored: StoredType, batches: Batches) -> Form:
    dtype = raw_dtype(stored)
    usual = _usual_fill(dtype)
    if not any(_is_used(usual, data) for data in batches()):
        return Form(spec, stored, usual.tobytes())
    limits = np.iinfo(dtype)
    values = range(limits.min, limits.max + 1) if dtype.kind == "i" else range(limits.max, -1, -1)
    unused = np.array(values[:_FILLS_TRIED], dtype)
    for data in batches():
        assert isinstance(data, Numbers)
        present = data.values if data.missing is None else data.values[~data.missing]
        unused = unused[~np.isin(unused, present)]
    return Form(spec, stored, unused[:1].tobytes() or None)


def _is_used(number: Array, data: Data) -> bool:
    is_equal = data.values == number.item()
    return bool(np.any(is_equal if data.missing is None else is_equal & ~data.missing))


def _text_form(spec: Spec, batches: Batches, wishes: Wishes) -> Form:
    may_code = spec.type == "text" and wishes.pinned is None and wishes.may_code_text
    distinct = _distinct_if_repetitive(batches, wishes.growing) if may_code else None
    if distinct is not None:
        return _coded(spec, distinct)
    rows = total = longest = 0
    fills = list(_TEXT_FILLS)
    for data in map(as_text, batches()):
        lengths = text.lengths_of(data)
        rows, total, longest = rows + len(lengths), total + int(lengths.sum()), int(lengths.max(initial=longest))
        is_short = lengths < 2 if data.missing is None else (lengths < 2) & ~data.missing
        used = set(data.runs.take(np.flatnonzero(is_short)).to_bytes()) if is_short.any() else set()
        fills = [fill for fill in fills if fill not in used]
    stored = wishes.pinned or _text_type(rows, total, max(1, longest), wishes.growing)
    return Form(spec, stored, fills[0]) if fills else Form(spec, wishes.pinned or types.VARIABLE_TEXT, None)


def _text_type(rows: int, total: int, longest: int, growing: bool) -> StoredType:
    if growing:
        return text.roomy_type(longest, has_missing=False)
    is_even = longest < 4096 and longest * rows <= 4 * (total + 16 * rows)
    return types.StringType(longest + 1) if is_even else types.VARIABLE_TEXT


def _repeats(distinct: int, rows: int, growing: bool) -> bool:
    return (growing and distinct <= _FEW_TEXTS) or distinct <= min(_MOST_CODED_TEXTS, rows // 2)


def coded_if_repetitive(texts: Any, growing: bool) -> Codes | None:
    """`texts` is an array that holds only text and gaps."""
    is_long = len(texts) > _PROBED_ROWS  # so a look at its start may spare hashing millions of distinct texts
    if is_long and len(factorized(texts[: 4 * _MOST_CODED_TEXTS]).labels) > _MOST_CODED_TEXTS:
        return None
    coded = factorized(texts)
    return coded if _repeats(len(coded.labels), len(texts), growing) else None


def _distinct_if_repetitive(batches: Batches, growing: bool) -> Any:
    distinct, rows = None, 0
    for data in map(as_codes, batches()):
        distinct = data.labels if distinct is None else _joined(distinct, data.labels)
        rows += len(data.values)
        if len(distinct) > _MOST_CODED_TEXTS:
            return None
    return distinct if distinct is not None and _repeats(len(distinct), rows, growing) else None


def _joined(known: Any, more: Any) -> Any:
    new = more[known.get_indexer(more) < 0] if more is not known else more[:0]
    return known.append(new) if len(new) else known


def holding(form: Form, cells: Cells, rows: int) -> Form | None:
    """The form with the cells' spec and categories, if its stored elements can stay. `rows` counts all of them."""
    spec, data = cells
    is_same_kind = form.spec._replace(holder=spec.holder, na=spec.na) == spec
    if not is_same_kind or takes_nan_for_gaps(spec) != takes_nan_for_gaps(form.spec):
        return None
    form = replace(form, spec=spec)
    if form.categories is not None:
        return _holding_codes(form, data, rows)
    return form if holds(form, data) else None


def _holding_codes(form: Form, data: Data, rows: int) -> Form | None:
    coded, known = as_codes(data), form.categories
    if not known.is_unique or (coded.missing is not None and form.fill is None):
        return None
    categories = coded.labels if form.spec.type == "category" else _joined(known, coded.labels)
    if len(categories) == len(known):
        return form
    if not is_integer(form.type) or (form.spec.type != "category" and not _repeats(len(categories), rows, True)):
        return None
    hides_a_code = form.fill is not None and 0 <= form.raw_fill[0] < len(categories)
    if hides_a_code or len(categories) - 1 > np.iinfo(raw_dtype(form.type)).max:
        return None
    return replace(form, categories=categories)


def holds(form: Form, data: Data) -> bool:
    """For a form without categories."""
    if isinstance(data, Numbers) and is_integer(form.type):
        return _holds_integers(form, data)
    try:
        elements = store(form, data)
    except ConversionError:
        return False
    if isinstance(data, Text | Codes):
        return _holds_text(form, as_text(data))
    is_raw = isinstance(data, Runs) and isinstance(form.type, types.OpaqueType)
    if not (is_raw or isinstance(data, Numbers)) or is_boolean_with_gaps(form.type):
        return True
    if is_raw and form.fill is None:
        return data.missing is None
    is_fill, gaps = form.is_fill(np.asarray(elements.values)), gaps_in(form.spec, data)
    return not (is_fill if gaps is None else is_fill & ~gaps).any()


def _holds_integers(form: Form, data: Numbers) -> bool:
    if form.step > 1 and not counts.are_multiples(data, form.step):
        return False
    data = counts.divided(data, form.step)
    span, limits = _whole_span(form.spec, data), np.iinfo(raw_dtype(form.type))
    if span is None or span[0] < limits.min or span[1] > limits.max:
        return False
    return gaps_in(form.spec, data) is None if form.fill is None else not _is_used(form.raw_fill, data)


def _holds_text(form: Form, data: Text) -> bool:
    stored = form.type
    needs_terminator = isinstance(stored, types.StringType) and stored.padding == types.NULL_TERMINATED
    is_fixed = not types.is_variable(stored)
    if needs_terminator and is_fixed and not form.spec.fixed and text.lengths_of(data).max(initial=0) >= stored.size:
        return False
    if form.fill is None:
        return True
    is_fill = equals_text(data, form.fill)
    return not (is_fill if data.missing is None else is_fill & ~data.missing).any()
