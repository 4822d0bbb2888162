"""Cells that share no one type. Each is stored as JSON text, in which a tag names any class that JSON lacks."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterator, Mapping, MappingView, Sequence
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.encoder import encode_literal
from h5lite._hints.hint import StaleHintError
from h5lite._hints.parser import parse_literal
from h5lite._hints.specs import InlineCells, Literal, Spec, Tagged
from h5lite._values.cells import Cells, Mask, Numbers, Text, class_name, mask_of
from h5lite._values.own_classes import is_own_class, plain_form
from h5lite._values.python_types.composites.catalogue import build_composite, composite_for
from h5lite._values.stored_types.casts import floats_of
from h5lite._values.stored_types.missing import zeroed
from h5lite._values.stored_types.text import from_strings

MIXED = Spec("mixed", "object")

DEEPEST = 50
_SURROGATE = re.compile("[\ud800-\udfff]")


def _is_plain(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return bool(value.isascii() or not _SURROGATE.search(value))
    if kind is float:
        return math.isfinite(value)
    if kind is int:
        return bool(value.bit_length() <= 64)
    return value is None or kind in (bool, bytes)


def take_apart(value: Any, depth: int = 0) -> Literal:
    if _is_plain(value):
        plain: Literal = value
        return plain
    if depth > DEEPEST:
        cause = f"this {class_name(type(value))} contains itself, or is nested over {DEEPEST} deep"
        raise ConversionError(cause, "Remove the loop, or flatten it")
    kind: type = type(value)
    if is_own_class(kind):
        return take_apart(plain_form(value), depth + 1)
    composite = composite_for(kind)
    if composite is not None:
        return Tagged(composite.tag, tuple([take_apart(part, depth + 1) for part in composite.split(value)]))
    if isinstance(value, Mapping):
        return take_apart(dict(value), depth)
    raise _unsupported(value)


def put_together(literal: Literal) -> Any:
    if isinstance(literal, Tagged):
        return build_composite(literal.tag, list(map(put_together, literal.parts)))
    if isinstance(literal, InlineCells):
        raise StaleHintError
    return literal


def _unsupported(value: Any) -> ConversionError:
    return ConversionError(
        f"this {class_name(type(value))} can't be stored, since h5lite never pickles", _way_out(value)
    )


def _way_out(value: Any) -> str:
    if type(value).__name__ == "Reference":
        return "Store its .path, or use h5_copy, which keeps references"
    if isinstance(value, io.IOBase):
        return "Store what .read() gives"
    if hasattr(value, "get_params"):
        return "Store the fitted attributes that you need, such as .coef_, in a dict"
    if callable(value) and hasattr(value, "__name__"):
        return "Store its __name__"
    for base in (str, bytes, int, float, list, tuple, set):
        if isinstance(value, base):
            return f"Store {base.__name__}(value)"
    if isinstance(value, memoryview):
        return "Store bytes(value)"
    if isinstance(value, Iterator | Sequence | MappingView):
        return "Store list(value)"
    return "Store the numbers, text, arrays or frames that it holds, in a dict, or else str(value)"


def as_mixed(items: Array, missing: Mask = None) -> Cells:
    """`items` is an object array. What `missing` covers is left out."""
    present = items.reshape(-1) if missing is None else items[~missing]
    texts = from_strings([encode_literal(take_apart(item)) for item in present.tolist()])
    return Cells(MIXED, Text(texts.runs.spread(missing).reshape(items.shape), missing))


def pack(spec: Spec, data: Text) -> Array:
    texts = data.to_list()
    if data.missing is not None:
        texts = [text or "null" for text in texts]
    return object_array([put_together(parse_literal(text)) for text in texts], data.values.shape)


def as_floats(data: Text) -> Numbers:
    """For mixed cells that are all numbers, such as 1 beside 1.0."""
    items = pack(MIXED, data)
    missing = mask_of(np.asarray(np.equal(items, None)))  # type: ignore[call-overload]
    if not {type(item) for item in items.flat} <= {int, float, type(None)}:
        raise ConversionError("these mixed values are not all numbers", "Leave as_ out")
    return Numbers(floats_of(zeroed(Numbers(items, missing))), missing)
