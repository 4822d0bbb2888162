"""One frozen record for each class of HDF5 datatype (IV.A.2.d), and the common ones by name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from math import prod
from typing import NamedTuple

from h5lite._format.cursor import Widths

NULL_TERMINATED, NULL_PADDED, SPACE_PADDED = range(3)
OBJECT_REFERENCE, REGION_REFERENCE = range(2)  # higher kinds are HDF5 1.12's


@dataclass(frozen=True)
class StoredType:
    size: int  # of one element, in bytes


@dataclass(frozen=True)
class IntegerType(StoredType):
    signed: bool
    precision: int
    big_endian: bool = False
    bit_offset: int = 0
    padding: int = 0  # the bits that say what fills unused low and high bits
    role: str = "integer"  # or "bitfield" or "time", which are laid out alike


class FloatLayout(NamedTuple):
    precision: int
    sign_at: int
    exponent_at: int
    exponent_bits: int
    mantissa_at: int
    mantissa_bits: int
    bias: int
    normalization: int = 2  # none, leading bit stored, leading bit implied
    bit_offset: int = 0


@dataclass(frozen=True)
class FloatType(StoredType):
    layout: FloatLayout
    order: str = "little"  # or "big" or "vax"
    padding: int = 0


@dataclass(frozen=True)
class StringType(StoredType):
    """Text of a fixed length, or, if `variable`, a pointer into the global heap."""

    utf8: bool = True
    padding: int = NULL_TERMINATED
    variable: bool = False


@dataclass(frozen=True)
class OpaqueType(StoredType):
    tag: str = ""


class Member(NamedTuple):
    name: str
    offset: int
    type: StoredType


@dataclass(frozen=True)
class CompoundType(StoredType):
    members: tuple[Member, ...]


@dataclass(frozen=True)
class ReferenceType(StoredType):
    kind: int = OBJECT_REFERENCE


@dataclass(frozen=True)
class DerivedType(StoredType):
    base: StoredType


@dataclass(frozen=True)
class EnumType(DerivedType):
    labels: tuple[str, ...]
    codes: tuple[int, ...]


@dataclass(frozen=True)
class ArrayType(DerivedType):
    shape: tuple[int, ...]


class SequenceType(DerivedType):
    """A pointer to any number of `base` in the global heap."""


class ComplexType(DerivedType):
    pass


def integer(size: int, signed: bool, big_endian: bool = False) -> IntegerType:
    return IntegerType(size, signed, 8 * size, big_endian)


IEEE_LAYOUTS = {
    2: FloatLayout(16, 15, 10, 5, 0, 10, 15),
    4: FloatLayout(32, 31, 23, 8, 0, 23, 127),
    8: FloatLayout(64, 63, 52, 11, 0, 52, 1023),
}
BFLOAT16 = FloatType(2, FloatLayout(16, 15, 7, 8, 0, 7, 127))
UINT8 = integer(1, signed=False)
POINTER_SIZE = 16  # with 8-byte addresses: a length, a collection's address and an index
VARIABLE_TEXT = StringType(POINTER_SIZE, variable=True)
VARIABLE_CHARS = SequenceType(POINTER_SIZE, StringType(1, utf8=False))


def packed(members: list[tuple[str, StoredType]]) -> CompoundType:
    laid_out, offset = [], 0
    for name, member in members:
        laid_out.append(Member(name, offset, member))
        offset += member.size
    return CompoundType(offset, tuple(laid_out))


def complex_part(stored: StoredType) -> FloatType | None:
    """The float type of a native complex type, or of h5py's {r, i} compound."""
    part = stored.base if isinstance(stored, ComplexType) else None
    if isinstance(stored, CompoundType) and len(stored.members) == 2:
        part = stored.members[0].type
        if part.size < 4 or stored != complex_pair(part):
            return None
    return part if isinstance(part, FloatType) else None


def is_record(stored: StoredType) -> bool:
    """Whether it is a compound of named fields, and not the pair that spells a complex number."""
    return isinstance(stored, CompoundType) and not complex_part(stored)


def complex_pair(part: StoredType) -> CompoundType:
    return packed([("r", part), ("i", part)])


def is_boolean(stored: StoredType) -> bool:
    return isinstance(stored, EnumType) and sorted(zip(stored.codes, stored.labels)) == [(0, "FALSE"), (1, "TRUE")]


def is_variable(stored: StoredType) -> bool:
    """Whether an element is a pointer to a run of bytes in the global heap."""
    return isinstance(stored, SequenceType) or (isinstance(stored, StringType) and stored.variable)


def parts(stored: StoredType) -> Iterator[StoredType]:
    """The type and every type inside it."""
    yield stored
    if isinstance(stored, DerivedType):
        yield from parts(stored.base)
    elif isinstance(stored, CompoundType):
        for member in stored.members:
            yield from parts(member.type)


def has_addresses(stored: StoredType) -> bool:
    """Whether elements mean something only in their own file."""
    return any(is_variable(part) or isinstance(part, ReferenceType) for part in parts(stored))


@lru_cache(256)
def has_pointers(stored: StoredType) -> bool:
    """Whether elements point to variable-length data."""
    return any(map(is_variable, parts(stored)))


def adapted(stored: StoredType, widths: Widths, native_complex: bool = True) -> StoredType:
    """The same type for a file with these widths, with {r, i} pairs if it may not hold native complex numbers."""
    if isinstance(stored, CompoundType):
        members = [(member.name, adapted(member.type, widths, native_complex)) for member in stored.members]
        if any(new.size != old.type.size for (_, new), old in zip(members, stored.members)):
            return packed(members)
        laid_out = (Member(name, old.offset, new) for (name, new), old in zip(members, stored.members))
        return CompoundType(stored.size, tuple(laid_out))
    if isinstance(stored, ComplexType) and not native_complex:
        return complex_pair(stored.base)
    if isinstance(stored, ArrayType):
        base = adapted(stored.base, widths, native_complex)
        return ArrayType(base.size * prod(stored.shape), base, stored.shape)
    if isinstance(stored, SequenceType):
        return SequenceType(widths.offsets + 8, adapted(stored.base, widths, native_complex))
    if isinstance(stored, StringType) and stored.variable:
        return replace(stored, size=widths.offsets + 8)
    if isinstance(stored, ReferenceType):
        return replace(stored, size=widths.offsets + (0, 4, 10)[min(stored.kind, 2)])
    return stored


def type_name(stored: StoredType) -> str:
    """The name that `h5_typeof` gives."""
    if isinstance(stored, IntegerType) and stored.role != "integer":
        return stored.role
    if isinstance(stored, IntegerType):
        return f"int{8 * stored.size}" if stored.signed else f"uint{8 * stored.size}"
    if isinstance(stored, FloatType):
        return "bfloat16" if stored.size == 2 and stored.layout == BFLOAT16.layout else f"float{8 * stored.size}"
    if isinstance(stored, StringType):
        return ("utf8" if stored.utf8 else "ascii") + ("" if stored.variable else f"[{stored.size}]")
    if isinstance(stored, CompoundType):
        return f"compound[{len(stored.members)}]"
    return "vlen" if isinstance(stored, SequenceType) else type(stored).__name__.removesuffix("Type").lower()
