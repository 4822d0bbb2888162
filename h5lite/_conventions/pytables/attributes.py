"""PyTables' attributes. What is not a number, an array or text is pickled, into a string of bytes."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from h5lite._conventions.pickles.unpickler import MalformedPickleError, unpickle
from h5lite._conventions.pytables.types import meant_type
from h5lite._format import datatypes as types
from h5lite._format.cursor import to_text
from h5lite._format.dtypes import raw_dtype
from h5lite._objects.nodes.node import Attribute, Node
from h5lite._objects.nodes.plain_values import decode

_SYSTEM = re.compile(
    r"CLASS|VERSION|NROWS|EXTDIM|ENCODING|PYTABLES_FORMAT_VERSION|FLAVOR|FILTERS|AUTO_INDEX|DIRTY|NODE_TYPE"
    r"|NODE_TYPE_VERSION|PSEUDOATOM|DATETIME_UNIT|FIELD_\d+_(NAME|FILL)"
)


def is_system(name: str) -> bool:
    return _SYSTEM.fullmatch(name) is not None


def bookkeeping_of(node: Node) -> set[str]:
    """Every object has a title, which is the user's unless it is empty."""
    names = {record.name for record in node.attribute_records() if is_system(record.name)}
    title = node.attribute("TITLE")
    return names | {"TITLE"} if title and not title.data.strip(b"\0") else names


def is_special(attribute: Attribute) -> bool:
    """Whether PyTables reads it as something other than what it seems to be."""
    stored = attribute.type
    if isinstance(stored, types.StringType) and not stored.variable and not attribute.shape:
        return attribute.space.shape is None or b"\0" in attribute.data.rstrip(b"\0") or _may_be_pickle(attribute)
    return any(isinstance(part, types.IntegerType) and part.role == "bitfield" for part in types.parts(stored))


def _may_be_pickle(attribute: Attribute) -> bool:
    stored = attribute.type
    return isinstance(stored, types.StringType) and not stored.utf8 and attribute.data.rstrip(b"\0").endswith(b".")


def value_of(attribute: Attribute) -> Any:
    """Text is `str`, also Python 2's, and a number is Python's."""
    stored = meant_type(attribute.type)
    if isinstance(stored, types.StringType) and not stored.variable and not attribute.shape:
        return _text_or_object(attribute)
    values = decode(attribute.volume, attribute.read_raw().view(raw_dtype(stored)), stored, text=True)
    return values.item() if isinstance(values, np.ndarray) and not values.ndim else values


def _text_or_object(attribute: Attribute) -> Any:
    data = attribute.data.rstrip(b"\0")
    try:
        return unpickle(data, attribute.volume.afford) if _may_be_pickle(attribute) else to_text(data)
    except MalformedPickleError:  # a sentence ends in a full stop too
        return to_text(data)
