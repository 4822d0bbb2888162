"""How one column's cells lie in its dataset, in both directions. Gaps are the dataset's fill value."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from h5lite._errors import ConversionError, damaged
from h5lite._format import datatypes as types
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, number_dtype, raw_dtype
from h5lite._format.ragged import Ragged
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.plan import Elements
from h5lite._structures.volume import Volume
from h5lite._values.cells import Cells, Codes, Data, Mask, Numbers, Raw, Runs, Text, mask_of, spread
from h5lite._values.choices import BOOLEAN, exactly
from h5lite._values.columns.literals import as_index
from h5lite._values.columns.reader import fetch_cells
from h5lite._values.columns.writer import labels_as_text, store_cells
from h5lite._values.python_types import registry, strings
from h5lite._values.python_types.numbers import dtype_named
from h5lite._values.stored_types import codes, text
from h5lite._values.stored_types.missing import zeroed
from h5lite._values.tables.h5col import counts

BOOLEAN_WITH_GAPS = replace(BOOLEAN, labels=("FALSE", "TRUE", "MISSING"), codes=(0, 1, 2))
_MANY_TEXTS = 4096


@dataclass(frozen=True, eq=False)
class Form:
    spec: Spec
    type: StoredType
    fill: bytes | None  # one element's bytes, or for text the text itself. With None, no row can be missing
    categories: Any = None  # a pandas Index, if the elements are codes
    unit: str | None = None  # in which instants are counted, if that is coarser than the spec's

    @property
    def step(self) -> int:
        return 1 if self.unit is None else counts.ticks_in(self.unit, self.spec)

    @property
    def units(self) -> str | None:
        return counts.units_of(self.spec, self.unit)

    @property
    def is_text(self) -> bool:
        return isinstance(self.type, types.StringType)

    @cached_property
    def raw_fill(self) -> Array:
        """Of a type whose elements are not pointers."""
        return np.frombuffer((self.fill or b"").ljust(self.type.size, b"\0"), raw_dtype(self.type))

    @cached_property
    def fills_with_nan(self) -> bool:
        return self.fill is not None and self.raw_fill.dtype.kind in "fc" and bool(np.isnan(self.raw_fill[0]))

    def fill_elements(self) -> Elements | None:
        if self.fill is None:
            return None
        if types.is_variable(self.type):
            return Elements(self.type, (), Ragged.of([self.fill]).reshape(()).with_missing(np.array(not self.fill)))
        return Elements(self.type, (), self.raw_fill.reshape(()))

    def is_fill(self, raw: Array) -> Array:
        """Of numbers or fixed-length text. NaN never is: it is a gap or a value as the spec says."""
        if self.fill is None or self.fills_with_nan:
            return np.zeros(raw.shape, np.bool_)
        flags: Array = raw == self.raw_fill[0]
        return flags

    def enum_of_values(self) -> types.EnumType:
        """The enum without the member that marks gaps."""
        assert isinstance(self.type, types.EnumType)
        gap = None if self.fill is None else self.raw_fill[0]
        members = [(label, code) for label, code in zip(self.type.labels, self.type.codes) if code != gap]
        return replace(self.type, labels=tuple(m[0] for m in members), codes=tuple(m[1] for m in members))


def takes_nan_for_gaps(spec: Spec) -> bool:
    """Whether the array has no missing value but NaN."""
    return spec.holder in (None, "sparse") and spec.type.startswith("float")


def is_boolean_with_gaps(stored: StoredType) -> bool:
    members = sorted(zip(stored.codes, stored.labels)) if isinstance(stored, types.EnumType) else []
    return stored.size == 1 and members == list(enumerate(BOOLEAN_WITH_GAPS.labels))


def is_integer(stored: StoredType) -> bool:
    return isinstance(stored, types.IntegerType) and number_dtype(stored) is not None


def factorized(texts: Any) -> Codes:
    """An array of text as positions among its distinct values, in the order in which they first appear."""
    import pandas as pd

    short = strings.as_short_codes(texts) if len(texts) >= _MANY_TEXTS and strings.is_in_arrow(texts.dtype) else None
    if short is None:
        positions, distinct = pd.factorize(texts)
        labels = texts_in(distinct)
    else:  # as numbers, they are hashed three times as fast
        positions, distinct = pd.factorize(short.view(f"u{short.itemsize}"), size_hint=_MANY_TEXTS)
        labels = Text(distinct.view(short.dtype))
    return Codes(positions, as_index(registry.pack(strings.PANDAS_DEFAULT, labels)))


def texts_in(array: Any) -> Text:
    return as_text(registry.unpack(array).data) if len(array) else text.from_strings([])


def as_codes(data: Data) -> Codes:
    return data if isinstance(data, Codes) else factorized(registry.pack(strings.PANDAS_DEFAULT, data))


def as_text(data: Data) -> Text:
    assert isinstance(data, Text | Codes)
    return labels_as_text(data) if isinstance(data, Codes) else data


def equals_text(data: Text, wanted: bytes) -> Array:
    """`wanted` is at most a few bytes."""
    flags: Array = text.lengths_of(data) == len(wanted)
    if wanted and flags.any():
        rows = np.flatnonzero(flags)
        flags[rows] = data.runs.take(rows).to_fixed(len(wanted)) == wanted
    return flags


def gaps_in(spec: Spec, data: Data) -> Mask:
    if isinstance(data, Numbers) and data.missing is None and takes_nan_for_gaps(spec):
        return mask_of(np.isnan(data.values))
    return data.missing


def fetch(form: Form, volume: Volume, raw: Array) -> Data:
    """Instants come as counts, and text that is stored as codes as `Codes`."""
    if form.categories is not None:
        return Codes(_positions(form, volume, raw), form.categories)
    stored = Raw(volume, form.type, raw)
    if form.is_text and form.spec.type != "bytes":
        return _with_gaps(form, text.fetch(stored))
    if is_boolean_with_gaps(form.type):
        return Numbers(raw == 1, mask_of(raw == 2))
    if counts.is_counted(form.spec) and isinstance(form.type, types.IntegerType):
        data: Data = Numbers(decode(volume, raw, form.type))
    else:
        data = fetch_cells(stored, form.spec)
    if not isinstance(data, Numbers) or types.is_boolean(form.type):
        return data
    gaps = mask_of(form.is_fill(raw)) if data.values.shape == raw.shape else None
    if form.step > 1:
        return counts.multiplied(Numbers(data.values, gaps), form.step)
    if not takes_nan_for_gaps(form.spec):
        return data if gaps is None else Numbers(data.values, gaps)
    values = data.values.astype(dtype_named(form.spec.type), copy=False)
    if gaps is not None:
        np.copyto(values, np.nan, where=gaps)
    return Numbers(values)


def _positions(form: Form, volume: Volume, raw: Array) -> Array:
    if isinstance(form.type, types.EnumType):
        return codes.positions_of(Raw(volume, form.enum_of_values(), raw))
    values, count = decode(volume, raw, form.type), len(form.categories)
    least = -1 if form.fill is not None and form.raw_fill[0] == -1 else 0
    if values.size and not least <= values.min() <= values.max() < count:
        is_gap = form.is_fill(raw)
        if ((values < 0) | (values >= count))[~is_gap].any():
            raise damaged(f"a code is none of the column's {count} categories")
        values = values.astype(np.min_scalar_type(-count - 1))
        values[is_gap] = -1
    return values.astype(np.min_scalar_type(-count - 1), copy=False)


def _with_gaps(form: Form, data: Text) -> Text:
    gaps = None if form.fill is None else mask_of(equals_text(data, form.fill))
    if gaps is None:
        return data
    runs = data.runs.with_missing(gaps)
    return Text(runs, runs.missing)


def store(form: Form, data: Data) -> Elements:
    """The form must hold the data."""
    shape = data.values.shape[:1]
    if form.categories is not None:
        return Elements(form.type, shape, _stored_codes(form, as_codes(data)), True)
    if form.is_text and form.spec.type != "bytes":
        return _stored_text(form, as_text(data))
    if isinstance(data, Runs) and form.spec.type == "foreign":
        return _stored_foreign(form, data)
    if isinstance(data, Numbers) and (is_integer(form.type) or is_boolean_with_gaps(form.type)):
        with np.errstate(invalid="ignore"):  # of the gaps, which are overwritten
            raw = counts.divided(data, form.step).values.astype(raw_dtype(form.type))
        return Elements(form.type, shape, _filled(form, raw, gaps_in(form.spec, data)), True)
    if isinstance(data, Numbers) and form.fill is not None and not form.fills_with_nan:
        gaps = gaps_in(form.spec, data)
        present = Numbers(zeroed(Numbers(data.values, gaps)))
        elements = store_cells(Cells(form.spec, present), exactly(form.type)).elements
        raw = _filled(form, np.array(elements.values, raw_dtype(form.type)), gaps)
        return elements._replace(values=raw, exact=True)
    return store_cells(Cells(form.spec, data), exactly(form.type)).elements


def _filled(form: Form, raw: Array, gaps: Mask) -> Array:
    if gaps is not None:
        np.copyto(raw, form.raw_fill, where=gaps)
    return raw


def _stored_foreign(form: Form, data: Runs) -> Elements:
    """Another program's raw elements are read as bytes, and its sequences as arrays."""
    if not isinstance(form.type, types.OpaqueType):
        spec = Spec("sequence", of=Spec(data.items.dtype.name))
        return store_cells(Cells(spec, data), exactly(form.type)).elements
    lengths = data.values if data.missing is None else data.values[~data.missing]
    if data.items.dtype != np.uint8 or (lengths != form.type.size).any():
        raise ConversionError(f"each of these cells holds {form.type.size} bytes", "Give that many in every row")
    raw = spread(np.ascontiguousarray(data.items).view(raw_dtype(form.type)), data.missing)
    return Elements(form.type, raw.shape, _filled(form, raw, data.missing), True)


def _stored_codes(form: Form, data: Codes) -> Array:
    dtype = raw_dtype(form.type)
    if isinstance(form.type, types.EnumType):
        table = np.array(form.enum_of_values().codes)
    elif form.spec.type == "category" or data.labels is form.categories:  # a category keeps its position for life
        return _filled(form, data.values.astype(dtype), data.missing)
    else:
        table = form.categories.get_indexer(data.labels)
    stored: Array = np.append(table.astype(dtype), form.raw_fill).astype(dtype)[data.values]
    return stored


def _stored_text(form: Form, data: Text) -> Elements:
    if data.missing is not None and form.fill is None and not types.is_variable(form.type):
        raise ConversionError("this column has no fill value, which would mark a gap. Fill the gaps first")
    if data.missing is not None and form.fill:
        runs = data.runs
        with_fill = Ragged(
            np.append(runs.data, np.frombuffer(form.fill, np.uint8)), np.append(runs.lengths, len(form.fill))
        )
        data = Text(with_fill.take(np.where(data.missing, len(runs.lengths), np.arange(len(runs.lengths)))))
    elif not types.is_variable(form.type):  # a missing text is empty already
        data = Text(data.runs._replace(missing=None) if isinstance(data.values, Ragged) else data.values)
    return text.store(form.spec, data, exactly(form.type)).elements
