"""Categories in a file: an enum, or, where HDF5 forbids that, plain codes beside a list of the categories."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text
from h5lite._format.dtypes import Array, number_dtype
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.plan import Elements
from h5lite._values.cells import Codes, Column, Numbers, Raw, brief
from h5lite._values.choices import Choice, exactly
from h5lite._values.stored_types import numbers

MISSING_CODE = -(1 << 31)  # R's NA_integer_
INT32 = types.integer(4, signed=True)
LARGEST_ENUM = 63_000  # bytes of its message, which leaves room for a column's name


def label_texts(labels: Any) -> tuple[str, ...] | None:
    """The categories as an enum's labels, or None if an enum can't have them."""
    if not 0 < len(labels) < LARGEST_ENUM // 3:
        return None
    texts = tuple(map(str, labels))
    joined = "".join(texts)
    is_valid = "" not in texts and "\0" not in joined and joined.encode(errors="ignore").decode() == joined
    return texts if is_valid and len(set(texts)) == len(texts) else None


def _fits(texts: tuple[str, ...], code_size: int) -> bool:
    return len(from_text("".join(texts))) + len(texts) * (1 + code_size) <= LARGEST_ENUM


def code_type(count: int, has_missing: bool) -> types.IntegerType:
    return INT32 if has_missing else types.integer(np.min_scalar_type(count).itemsize, signed=False)


def store(spec: Spec, data: Codes, choice: Choice, may_be_enum: bool = True) -> Column:
    if isinstance(choice.type, types.EnumType):
        return _store_as(spec._replace(categories=None), data, choice.type)
    base = code_type(len(data.labels), data.missing is not None)
    texts = label_texts(data.labels) if may_be_enum else None
    codes = coded(data.values, np.arange(1, len(data.labels) + 1), base)
    if texts is None or not _fits(texts, base.size):
        spec = spec._replace(categories=None, of=None, level_count=len(data.labels))
        return Column(spec, Elements(base, codes.shape, codes, True), data.labels)
    stored = types.EnumType(base.size, base, texts, tuple(range(1, len(texts) + 1)))
    return Column(spec, Elements(stored, codes.shape, codes, True))


def coded(positions: Array, codes: Any, base: types.StoredType) -> Array:
    """The stored code for each position among the categories."""
    is_missing = bool((positions < 0).any())
    table = np.array([*codes, MISSING_CODE if is_missing else 0], object if base.size >= 8 else np.int64)
    raw = numbers.store(Spec("int64"), Numbers(table), exactly(base)).elements.values
    return np.asarray(np.asarray(raw)[positions])


def _store_as(spec: Spec, data: Codes, stored: types.EnumType) -> Column:
    known, used = dict(zip(stored.labels, stored.codes)), set(np.unique(data.values).tolist())
    for position, label in enumerate(data.labels):
        if position in used and str(label) not in known:
            raise ConversionError(f"{brief(label)} is not one of the enum's labels. Choose as_='enum' for a new enum")
    if -1 in used and stored.base != INT32:
        raise ConversionError("this enum can't hold a missing value. Choose as_='enum' for a new enum")
    codes = coded(data.values, [known.get(str(label), 0) for label in data.labels], stored.base)
    return Column(spec, Elements(stored, codes.shape, codes, True))


def positions_of(stored: Raw, count: int | None = None) -> Array:
    """Each element's position among the enum's members, or among `count` categories. What is no member is -1."""
    base = stored.type.base if isinstance(stored.type, types.EnumType) else stored.type
    values = decode(stored.volume, stored.raw, base)
    if values.dtype.kind not in "iuO":
        raise StaleHintError
    codes = list(stored.type.codes) if isinstance(stored.type, types.EnumType) else range(1, (count or 0) + 1)
    dtype = np.min_scalar_type(-len(codes) - 1)
    if isinstance(codes, range) or codes == list(range(1, len(codes) + 1)):
        with np.errstate(over="ignore"):
            return np.asarray(np.where((values > 0) & (values <= len(codes)), values, 0).astype(dtype) - dtype.type(1))
    members = np.array(codes, values.dtype if number_dtype(base) is not None else object)
    order = np.argsort(members, kind="stable")
    found = order[np.minimum(np.searchsorted(members[order], values), len(members) - 1)]
    return np.where(members[found] == values, found, -1).astype(dtype)
