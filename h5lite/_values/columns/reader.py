"""From raw elements to the array that their spec describes."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import raw_dtype, viewed
from h5lite._format.ragged import Ragged, object_array
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.source import Field, field_view
from h5lite._values.cells import (
    Codes,
    Data,
    Spec,
    StaleHintError,
    Stored,
    Text,
    Whole,
    advice,
)
from h5lite._values.columns import literals
from h5lite._values.columns.natural import ARRAY, COLUMN, natural_spec
from h5lite._values.columns.records import build_record
from h5lite._values.python_types import registry, strings
from h5lite._values.python_types.numbers import dtype_named
from h5lite._values.stored_types import codes, numbers, runs, text


def field_for(offset: int, stored: StoredType, spec: Spec) -> Field:
    """How to read a member. Plain numbers are widened by the chunk workers."""
    raw = raw_dtype(stored)
    if raw.kind not in "iufc":
        return Field(offset, raw, raw)
    result = raw.newbyteorder("=")
    if raw.kind in "iu" and isinstance(stored, types.IntegerType) and "mark" not in spec:
        try:
            with advice:
                wanted = dtype_named(spec["type"]) if registry.is_number(spec) else result
            result = wanted if wanted.kind in "iuf" and numbers.is_widening(raw, wanted) else result
        except StaleHintError:
            pass
    return Field(offset, raw, result)


def fetch(stored: Stored, spec: Spec) -> Data:
    if isinstance(stored.type, types.ArrayType):
        return fetch(
            stored._replace(type=stored.type.base, raw=viewed(stored.raw, stored.type.base, stored.type.shape)), spec
        )
    family = registry.family_of(spec)
    if family in ("str", "datetime", "spelled"):
        return text.fetch(stored, spec)
    if family == "category":
        return Codes(codes.positions_of(stored, spec.get("count")), labels_of(stored, spec))
    if family == "sequence":
        return runs.fetch(stored, spec)
    if family == "record" and isinstance(stored.type, types.CompoundType):
        members = stored.type.members
        parts = [stored._replace(type=m.type, raw=field_view(stored.raw, m.offset, raw_dtype(m.type))) for m in members]
        fields = [np.asarray(load(part, own, ARRAY)) for part, own in zip(parts, spec["fields"], strict=True)]
        return Whole(build_record(spec, [member.name for member in members], fields, stored.raw.shape))
    if spec["type"] == "bytes":
        return Whole(text.fetch(stored, spec).fixed())
    if family in ("raw", "foreign"):
        return Whole(decode(stored.volume, stored.raw, stored.type, text=True))
    return numbers.fetch(stored, spec)


def labels_of(stored: Stored, spec: Spec) -> Any:
    if "levels" in spec and stored.levels is not None:
        labels = stored.levels(spec["levels"])[: spec["count"]]
    elif "labels" in spec:
        labels = literals.index_from(spec["labels"])
    elif isinstance(stored.type, types.EnumType):
        return text_index(list(stored.type.labels), spec.get("of", strings.PANDAS_DEFAULT))
    else:
        raise TypeError("these are not categories")
    if len(labels) != (len(stored.type.labels) if isinstance(stored.type, types.EnumType) else spec["count"]):
        raise ValueError("the categories have changed")
    return labels


def text_index(texts: list[str], spec: Spec) -> Any:
    """An index of names from a file, which may hold bytes that aren't UTF-8."""
    return literals.as_index(registry.pack(spec, Text(Ragged.of(list(map(from_text, texts))))))


def load(stored: Stored, spec: Spec | None, place: str) -> Any:
    """The elements as the spec has them, or, where that would change a value, as if there were no spec."""
    if spec is not None:
        try:
            with advice:
                return registry.pack(spec, fetch(stored, spec))
        except StaleHintError:
            pass
    spec = natural_spec(stored.type, place)
    # Another program's NaN stays one, even with the bits of R's NA.
    values = registry.pack(spec, fetch(stored, spec | {"na": "never"}))
    if place == COLUMN and values.dtype.kind in "VS":  # pandas holds these as objects
        return object_array(values.tolist())
    return values
