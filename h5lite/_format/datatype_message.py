"""The Datatype message (IV.A.2.d), in both directions."""

from __future__ import annotations

import struct
from functools import lru_cache
from math import prod

from h5lite._errors import UnsupportedError
from h5lite._format import datatypes as types
from h5lite._format.cursor import STANDARD_WIDTHS, Cursor, bytes_for, from_text, round_up, to_text, uint
from h5lite._format.datatypes import StoredType

MAX_NESTING = 32
MAX_ELEMENT_BYTES = (1 << 31) - 1  # numpy's limit
_INTEGER, _FLOAT, _TIME, _STRING, _BITFIELD, _OPAQUE, _COMPOUND, _REFERENCE, _ENUM, _VLEN, _ARRAY, _COMPLEX = range(12)
_ROLES = {_INTEGER: "integer", _BITFIELD: "bitfield", _TIME: "time"}
_HEAD = struct.Struct("<II")
_FLOAT_FIELDS = struct.Struct("<HHBBBBI")
_FLOAT_ORDERS = {0: "little", 1: "big", 0x41: "vax"}


@lru_cache(512)
def decode_datatype(body: bytes) -> StoredType:
    return _decode(Cursor(body, STANDARD_WIDTHS, "datatype"), 0)


def _decode(cursor: Cursor, depth: int) -> StoredType:
    head, size = cursor.unpack(_HEAD)
    kind, version, bits = head & 15, head >> 4 & 15, head >> 8
    if depth > MAX_NESTING:
        raise UnsupportedError(f"the datatype is nested more than {MAX_NESTING} deep, which is h5lite's limit")
    if not 1 <= version <= 5 or kind > _COMPLEX or not 0 < size <= MAX_ELEMENT_BYTES:
        raise cursor.damaged(f"has class {kind}, version {version} and size {size}")
    if kind == _COMPOUND:
        return _decode_compound(cursor, size, bits & 0xFFFF, version, depth)
    if kind == _ENUM:
        return _decode_enum(cursor, size, bits & 0xFFFF, version, depth)
    if kind == _ARRAY:
        return _decode_array(cursor, size, version, depth)
    if kind in (_VLEN, _COMPLEX):
        return _decode_derived(cursor, kind, size, bits, _decode(cursor, depth + 1))
    return _decode_atomic(cursor, kind, size, bits)


def _decode_atomic(cursor: Cursor, kind: int, size: int, bits: int) -> StoredType:
    if kind in _ROLES:
        offset, precision = (0, cursor.uint(2)) if kind == _TIME else cursor.uints(2, 2)
        if not 0 < precision <= 8 * size - offset or size > 8192:
            raise cursor.damaged(f"puts {precision} bits in {size} bytes")
        signed = kind == _TIME or (kind == _INTEGER and bool(bits & 8))
        return types.IntegerType(size, signed, precision, bool(bits & 1), offset, bits >> 1 & 3, _ROLES[kind])
    if kind == _FLOAT:
        return _decode_float(cursor, size, bits)
    if kind == _STRING:
        return types.StringType(size, bits >> 4 & 15 == 1, bits & 15)
    if kind == _OPAQUE:
        return types.OpaqueType(size, to_text(cursor.take(bits & 255).partition(b"\0")[0]))
    return types.ReferenceType(size, bits & 15)


def _decode_derived(cursor: Cursor, kind: int, size: int, bits: int, base: StoredType) -> StoredType:
    if kind == _VLEN and bits & 15 == 1:
        return types.StringType(size, bits >> 8 & 15 == 1, bits >> 4 & 15, True)
    if kind == _VLEN:
        return types.SequenceType(size, base)
    if not isinstance(base, types.FloatType) or size != 2 * base.size or bits & 7 != 1:
        raise cursor.damaged("is complex, but not a real and an imaginary float")
    return types.ComplexType(size, base)


def _decode_float(cursor: Cursor, size: int, bits: int) -> StoredType:
    offset, precision, *fields = cursor.unpack(_FLOAT_FIELDS)
    layout = types.FloatLayout(precision, bits >> 8 & 255, *fields)._replace(
        normalization=bits >> 4 & 3, bit_offset=offset
    )
    ends = layout.sign_at + 1, layout.exponent_at + layout.exponent_bits, layout.mantissa_at + layout.mantissa_bits
    order = _FLOAT_ORDERS.get(bits & 0x41)
    is_sane = 0 < layout.exponent_bits <= 30 and layout.mantissa_bits and layout.normalization < 3 and size <= 64
    if order is None or not is_sane or max(ends) > 8 * size or (order == "vax" and size % 2):
        raise cursor.damaged("has an impossible float layout")
    return types.FloatType(size, layout, order, bits >> 1 & 7)


def _decode_compound(cursor: Cursor, size: int, count: int, version: int, depth: int) -> StoredType:
    members = []
    for _ in range(count):
        name = cursor.name(8 if version < 3 else 1)
        offset = cursor.uint(4 if version < 3 else bytes_for(size))
        shape: tuple[int, ...] = ()
        if version == 1:  # it predates array types, and gives a member dimensions of its own
            rank = cursor.take(12)[0]
            shape = cursor.uints(4, 4)[:rank]
        member = _decode(cursor, depth + 1)
        if shape:
            member = types.ArrayType(member.size * prod(shape), member, shape)
        if not 0 < member.size <= size - offset:
            raise cursor.damaged(f"puts the member {name!r} outside its element")
        members.append(types.Member(name, offset, member))
    spans = sorted((member.offset, member.offset + member.type.size) for member in members)
    if len({member.name for member in members}) < max(count, 1) or any(a[1] > b[0] for a, b in zip(spans, spans[1:])):
        raise cursor.damaged("has no members, or two with one name or place")
    return types.CompoundType(size, tuple(members))


def _decode_enum(cursor: Cursor, size: int, count: int, version: int, depth: int) -> StoredType:
    base = _decode(cursor, depth + 1)
    if not isinstance(base, types.IntegerType) or base.size != size:
        raise cursor.damaged("is an enum, but not of integers of its own size")
    labels = tuple(cursor.name(8 if version < 3 else 1) for _ in range(count))
    if len(set(labels)) < count:
        raise cursor.damaged("has an enum label twice")
    codes = (
        int.from_bytes(cursor.take(size), "big" if base.big_endian else "little", signed=base.signed) for _ in labels
    )
    return types.EnumType(size, base, labels, tuple(codes))


def _decode_array(cursor: Cursor, size: int, version: int, depth: int) -> StoredType:
    rank = cursor.take(4 if version < 3 else 1)[0]
    shape = cursor.uints(rank, 4)
    cursor.take(4 * rank if version < 3 else 0)
    base = _decode(cursor, depth + 1)
    inner_rank = sum(len(part.shape) for part in types.parts(base) if isinstance(part, types.ArrayType))
    if (
        not 0 < rank <= 32
        or size != base.size * prod(shape)
        or (isinstance(base, types.ArrayType) and rank + inner_rank > 32)
    ):
        raise cursor.damaged(f"is an array of shape {shape} in {size} bytes")
    return types.ArrayType(size, base, shape)


def _version(stored: StoredType) -> int:
    """The version to write: 3 is HDF5 1.8's compact form. A type can't be older than one inside it."""
    version = 1
    for part in types.parts(stored):
        if isinstance(part, types.ComplexType):
            return 5
        if isinstance(part, types.ReferenceType) and part.kind > types.REGION_REFERENCE:
            version = 4
        is_vax = isinstance(part, types.FloatType) and part.order == "vax"
        if is_vax or isinstance(part, types.CompoundType | types.EnumType | types.ArrayType):
            version = max(version, 3)
    return version


def oldest_reader(stored: StoredType) -> int:
    """The first HDF5 release that can open this type."""
    return {4: 112, 5: 200}.get(_version(stored), 108)


@lru_cache(512)
def encode_datatype(stored: StoredType) -> bytes:
    kind, bits, properties = _encode_fields(stored)
    return _HEAD.pack(kind | _version(stored) << 4 | bits << 8, stored.size) + properties


def _encode_fields(stored: StoredType) -> tuple[int, int, bytes]:
    match stored:
        case types.IntegerType(role="time"):
            return _TIME, stored.big_endian, uint(stored.precision, 2)
        case types.IntegerType():
            bits = stored.big_endian | stored.padding << 1 | stored.signed << 3
            kind = _INTEGER if stored.role == "integer" else _BITFIELD
            return kind, bits, struct.pack("<HH", stored.bit_offset, stored.precision)
        case types.FloatType(layout=layout):
            order = next(bits for bits, name in _FLOAT_ORDERS.items() if name == stored.order)
            bits = order | stored.padding << 1 | layout.normalization << 4 | layout.sign_at << 8
            return _FLOAT, bits, _FLOAT_FIELDS.pack(layout.bit_offset, layout.precision, *layout[2:7])
        case types.StringType(variable=True):
            return _VLEN, 1 | stored.padding << 4 | stored.utf8 << 8, encode_datatype(types.UINT8)
        case types.StringType():
            return _STRING, stored.padding | stored.utf8 << 4, b""
        case types.OpaqueType():
            tag = from_text(stored.tag)
            return _OPAQUE, round_up(len(tag), 8), tag.ljust(round_up(len(tag), 8), b"\0")
        case types.ReferenceType():
            return _REFERENCE, stored.kind | (stored.kind > types.REGION_REFERENCE) << 4, b""
    return _encode_composite_fields(stored)


def _encode_composite_fields(stored: StoredType) -> tuple[int, int, bytes]:
    match stored:
        case types.CompoundType(members=members):
            width = bytes_for(stored.size)
            fields = [from_text(m.name) + b"\0" + uint(m.offset, width) + encode_datatype(m.type) for m in members]
            return _COMPOUND, len(members) & 0xFFFF, b"".join(fields)
        case types.EnumType(base=types.IntegerType() as base):
            codes = [
                c.to_bytes(base.size, "big" if base.big_endian else "little", signed=base.signed) for c in stored.codes
            ]
            labels = from_text("\0".join((*stored.labels, "")))
            return _ENUM, len(codes) & 0xFFFF, encode_datatype(base) + labels + b"".join(codes)
        case types.ArrayType(shape=shape):
            return _ARRAY, 0, struct.pack(f"<B{len(shape)}I", len(shape), *shape) + encode_datatype(stored.base)
        case types.SequenceType():
            return _VLEN, 0, encode_datatype(stored.base)
        case types.ComplexType():
            return _COMPLEX, 1, encode_datatype(stored.base)
    raise TypeError(stored)
