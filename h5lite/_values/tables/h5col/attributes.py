"""The names that H5Col reserves, and the few kinds of attribute that it uses."""

from __future__ import annotations

import numpy as np

from h5lite._errors import FormatError, damaged
from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text, to_text
from h5lite._objects.nodes.hint_attribute import attribute_text
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import decode, read_text, unpadded
from h5lite._objects.nodes.plan import Elements, fixed_text
from h5lite._objects.nodes.references import decode_targets
from h5lite._values.choices import BOOLEAN

CLASS, VERSION, NROWS, GENERATION = "CLASS", "VERSION", "NROWS", "GENERATION"
COLUMN_ORDER, INDEX_COLUMNS, FIRST_INDEX_COLUMN = "column-order", "INDEX_COLUMNS", "_index"
CATEGORIES, ORDERED, UNITS = "CATEGORIES", "ordered", "units"
VALID_MIN, VALID_MAX = "valid_min", "valid_max"
SEARCH_INDEXES, SEARCH_INDEX_LIST, KIND = "SEARCH_INDEXES", "SEARCH_INDEX_LIST", "KIND"
SOURCE_GENERATION, SOURCE_NROWS = "SOURCE_GENERATION", "SOURCE_NROWS"
OFFSETS, VALUES, MASK, CHARS = "OFFSETS", "VALUES", "MASK", "CHARS"
COLUMN_TABLE, LIST_COLUMN, STRING_VALUES, CHUNK_MINMAX = "COLUMN_TABLE", "LIST_COLUMN", "STRING_VALUES", "CHUNK_MINMAX"

# No column may have one of these names ("Reserved names").
RESERVED_NAMES = frozenset(
    {CLASS, VERSION, NROWS, GENERATION, COLUMN_ORDER, INDEX_COLUMNS, FIRST_INDEX_COLUMN, CATEGORIES, ORDERED, KIND}
    | {SEARCH_INDEXES, SEARCH_INDEX_LIST, SOURCE_GENERATION, SOURCE_NROWS, OFFSETS, VALUES, MASK, CHARS}
    | {VALID_MIN, VALID_MAX, "TITLE", "encoding-type", "encoding-version"}
)
UINT64 = types.integer(8, signed=False)


def text_of(node: Node, name: str) -> str | None:
    text = attribute_text(node.attribute(name))
    return None if text is None else to_text(text).rstrip(" ")


def texts_of(node: Node, name: str) -> list[str] | None:
    attribute = node.attribute(name)
    if attribute is None or not isinstance(attribute.type, types.StringType):
        return None
    if attribute.type.variable:
        return read_text(node.volume, attribute.read_raw(), attribute.type).to_texts()
    return list(map(to_text, unpadded(attribute.read_raw(), attribute.type).reshape(-1).tolist()))


def count_of(node: Node, name: str) -> int | None:
    """A scalar that is a whole number of 0 or more, or a boolean."""
    attribute = node.attribute(name)
    if attribute is None or attribute.space.size != 1:
        return None
    if attribute.type == UINT64:  # as the draft has it, and without numpy's costs
        return int.from_bytes(attribute.data, "little")
    value = decode(node.volume, attribute.read_raw(), attribute.type)
    return int(value.item()) if value.dtype.kind in "iub" and value.item() >= 0 else None


def addresses_of(node: Node, name: str) -> list[int]:
    """Where an attribute's object references lead, of the old kind or of HDF5 1.12's. A null one gives 0."""
    attribute = node.attribute(name)
    if attribute is None or not isinstance(attribute.type, types.ReferenceType):
        return []
    targets = decode_targets(node.volume, attribute.read_raw(), attribute.type)
    return [target.address if target and not target.file else 0 for target in targets]


def malformed(node: Node, what: str) -> FormatError:
    error = damaged(f"this is no valid H5Col table, since {what}", node.address)
    node.about.tell(error)
    return error


def token(text: str) -> Elements:
    return fixed_text(text, terminated=True)


def count(number: int) -> Elements:
    return Elements(UINT64, (), np.array(number, np.uint64))


def flag(value: bool) -> Elements:
    return Elements(BOOLEAN, (), np.array(value, np.int8))


def utf8(texts: str | list[str]) -> Elements:
    values = np.array(from_text(texts) if isinstance(texts, str) else list(map(from_text, texts)), np.bytes_)
    return Elements(types.StringType(values.itemsize + 1), values.shape, values)
