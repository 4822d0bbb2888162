"""From raw elements to the array that their spec describes."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, raw_dtype, viewed
from h5lite._format.ragged import Ragged, object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.source import Field, field_view
from h5lite._values.cells import Codes, Data, Raw, Text, Whole
from h5lite._values.columns import literals
from h5lite._values.columns.natural import ARRAY, COLUMN, natural_spec
from h5lite._values.columns.records import build_record
from h5lite._values.python_types import registry, strings
from h5lite._values.python_types.numbers import dtype_named
from h5lite._values.stored_types import codes, numbers, runs, text
from h5lite._values.stored_types.casts import is_widening

_WIDENED_TYPES = {np.dtype(letter).name for letter in "bBhHiIqQefd"}


def field_for(offset: int, stored: StoredType, spec: Spec) -> Field:
    """How to read a member. Plain numbers are widened by the chunk workers."""
    raw = raw_dtype(stored)
    if raw.kind not in "iufc":
        return Field(offset, raw, raw)
    if isinstance(stored, types.IntegerType) and spec.mark is None and spec.type in _WIDENED_TYPES:
        wanted = dtype_named(spec.type)
        if is_widening(raw, wanted):
            return Field(offset, raw, wanted)
    return Field(offset, raw, raw.newbyteorder("="))


def fetch_cells(stored: Raw, spec: Spec) -> Data:
    if isinstance(stored.type, types.ArrayType):
        items = viewed(stored.raw, stored.type.base, stored.type.shape)
        return fetch_cells(stored._replace(type=stored.type.base, raw=items), spec)
    family = registry.family_of(spec)
    if family in registry.TEXT_FAMILIES:
        data = text.fetch(stored)
        return Text(data.runs._replace(missing=None)) if spec.na == text.EMPTY else data
    if family == "category":
        labels = _categories_of(stored, spec)
        return Codes(codes.positions_of(stored, spec.level_count), labels)
    if family == "sequence":
        return runs.fetch(stored, spec)
    if family == "record":
        return Whole(_fetch_record(stored, spec))
    if spec.type == "bytes":
        return Whole(text.fetch(stored).fixed())
    if family in ("raw", "foreign"):
        return Whole(decode(stored.volume, stored.raw, stored.type, text=True))
    return numbers.fetch(stored, spec)


def _fetch_record(stored: Raw, spec: Spec) -> Array:
    if not isinstance(stored.type, types.CompoundType) or len(stored.type.members) != len(spec.fields):
        raise StaleHintError
    members = stored.type.members
    parts = [stored._replace(type=m.type, raw=field_view(stored.raw, m.offset, raw_dtype(m.type))) for m in members]
    fields = [np.asarray(load_column(part, own, ARRAY)) for part, own in zip(parts, spec.fields)]
    return build_record(spec.layout, [member.name for member in members], fields, stored.raw.shape)


def _categories_of(stored: Raw, spec: Spec) -> Any:
    enum = stored.type if isinstance(stored.type, types.EnumType) else None
    if spec.levels is not None and stored.levels is not None:
        labels = stored.levels(spec.levels)[: spec.level_count]
    elif spec.categories is not None:
        labels = literals.index_from(spec.categories)
    elif enum is not None:
        return text_index(list(enum.labels), spec.of or strings.PANDAS_DEFAULT)
    else:
        raise StaleHintError
    if len(labels) != (len(enum.labels) if enum else spec.level_count):
        raise StaleHintError
    return labels


def text_index(texts: list[str], spec: Spec) -> Any:
    """An index of names from a file, which may hold bytes that aren't UTF-8."""
    return literals.as_index(registry.pack(spec, Text(Ragged.of(list(map(from_text, texts))))))


def load_column(stored: Raw, spec: Spec | None, place: str) -> Any:
    """The elements as the spec has them, or, where that would change a value, as if there were no spec."""
    if spec is not None:
        with suppress(StaleHintError, ConversionError):
            return registry.pack(spec, fetch_cells(stored, spec))
    spec = natural_spec(stored.type, place)
    # Another program's NaN stays one, even with the bits of R's NA.
    values = registry.pack(spec, fetch_cells(stored, spec._replace(na=numbers.PLAIN_NAN)))
    if place == COLUMN and values.dtype.kind in "VS":  # pandas holds these as objects
        return object_array(values.tolist())
    return values
