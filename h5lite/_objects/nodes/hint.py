"""The `_h5lite` attribute: small versioned JSON for what a stored type can't say. It is advice, and may be stale."""

from __future__ import annotations

import json
from functools import lru_cache

from h5lite._errors import H5Error
from h5lite._format.attribute import AttributeRecord
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.datatypes import StringType
from h5lite._objects.nodes.node import Attribute, Node
from h5lite._objects.nodes.plain_values import read_text
from h5lite._objects.nodes.plan import Hint

HINT = "_h5lite"
VERSION = 1
_SCALAR = b"\2\0\0\0"
_to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def attribute_text(attribute: Attribute | None) -> bytes | None:
    """The bytes of an attribute that is one string."""
    if attribute is None or not isinstance(attribute.type, StringType) or attribute.space.size != 1:
        return None
    if attribute.type.variable:
        return read_text(attribute.volume, attribute.read_raw(), attribute.type).data.tobytes()
    return attribute.data.partition(b"\0")[0]


def read_hint(node: Node) -> Hint:
    """Empty if there is none that this version understands. The result is shared: don't change it."""
    try:
        text = attribute_text(node.attribute(HINT))
    except H5Error:
        return {}
    return {} if not text else _parse(text) if len(text) < 1000 else _parse.__wrapped__(text)


@lru_cache(256)
def _parse(text: bytes) -> Hint:
    try:
        hint = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    if not isinstance(hint, dict) or hint.pop("v", None) != VERSION:
        return {}
    return {key: value for key, value in hint.items() if key not in ("attrs", "keys") or isinstance(value, dict)}


def hint_record(hint: Hint) -> AttributeRecord | None:
    """None if the hint says nothing."""
    said = {key: value for key, value in hint.items() if value != {}}
    return _record(_to_json({"v": VERSION, **said})) if said else None


def _record(text: str) -> AttributeRecord:
    return AttributeRecord(HINT, encode_datatype(StringType(len(text))), _SCALAR, text.encode())


def with_entries(hint: Hint, section: str, changes: dict[str, object]) -> Hint:
    """The hint with entries of "attrs" or "keys" replaced, or removed where they are None."""
    entries = {name: value for name, value in (hint.get(section, {}) | changes).items() if value is not None}
    rest = {key: value for key, value in hint.items() if key != section}
    return rest | {section: entries} if entries else rest


def is_split_table(hint: Hint) -> bool:
    """Whether a group stands for one frame, in blocks of columns."""
    return "blocks" in hint
