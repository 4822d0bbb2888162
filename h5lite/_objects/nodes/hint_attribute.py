"""The `_h5lite` attribute, which holds an object's hint."""

from __future__ import annotations

from functools import lru_cache

from h5lite._errors import H5Error
from h5lite._format.attribute import AttributeRecord
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.datatypes import StringType
from h5lite._hints.encoder import encode_hint
from h5lite._hints.fingerprint import if_current
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._hints.parser import parse_hint
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.node import Attribute, Node
from h5lite._objects.nodes.plain_values import read_text
from h5lite._objects.nodes.source import Source

HINT = "_h5lite"

_SCALAR = b"\2\0\0\0"
_LONGEST_COMMON = 1000  # bytes. Many objects share the short hints
_parse_common, _parse_long = lru_cache(256)(parse_hint), lru_cache(2)(parse_hint)


def attribute_text(attribute: Attribute | None) -> bytes | None:
    """The bytes of an attribute that is one string."""
    if attribute is None or not isinstance(attribute.type, StringType) or attribute.space.size != 1:
        return None
    if attribute.type.variable:
        return read_text(attribute.volume, attribute.read_raw(), attribute.type).data.tobytes()
    return attribute.data.partition(b"\0")[0]


def read_hint(node: Node) -> Hint:
    """NO_HINT if there is none that this version understands."""
    if node.compact_attributes == b"":
        return NO_HINT
    try:
        text = attribute_text(node.attribute(HINT))
    except H5Error:
        return NO_HINT
    if not text:
        return NO_HINT
    return _parse_common(text) if len(text) < _LONGEST_COMMON else _parse_long(text)


def current_hint(node: Node, source: Source) -> Hint:
    """The hint of the node's dataset or of one of its attributes, unless the stored type has changed since."""
    hint = read_hint(node)
    own = hint.of_attribute(source.name) if isinstance(source, Attribute) else hint
    return if_current(own, source.type, len(source.shape))


def hint_record(hint: Hint) -> AttributeRecord | None:
    """None if the hint says nothing."""
    if not hint:
        return None
    return _common_record(hint.stored, hint.container, hint.values) if _is_common(hint) else _record(hint)


def _is_common(hint: Hint) -> bool:
    """Whether it only describes plain elements. It then holds no literal, of which 1, 1.0 and True compare equal."""
    spec = hint.values
    if spec is None or spec.of or spec.fields or spec.categories or spec.dtype is not None or spec.arrow is not None:
        return False
    return hint == Hint(hint.stored, hint.container, spec)


@lru_cache(256)
def _common_record(stored: str | None, container: str | None, values: Spec) -> AttributeRecord:
    return _record(Hint(stored, container, values))


def _record(hint: Hint) -> AttributeRecord:
    text = encode_hint(hint).encode()
    return AttributeRecord(HINT, encode_datatype(StringType(len(text))), _SCALAR, text)
