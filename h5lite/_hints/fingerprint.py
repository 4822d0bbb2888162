"""How a hint records the stored type that it describes."""

from __future__ import annotations

import zlib
from functools import lru_cache

from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text
from h5lite._format.datatypes import StoredType
from h5lite._hints.hint import NO_HINT, Hint


def _describe(stored: StoredType) -> str:
    if types.complex_part(stored):  # either form, since libver decides which is written
        return "complex"
    if isinstance(stored, types.CompoundType):
        parts = [part for member in stored.members for part in (member.name, _describe(member.type))]
    elif isinstance(stored, types.EnumType):
        parts = list(stored.labels)
    else:
        return types.type_name(stored)
    checksum = zlib.crc32(from_text("\0".join(parts)))
    return f"{types.type_name(stored)}:{checksum:08x}"


@lru_cache(256)
def fingerprint(stored: StoredType, rank: int) -> str:
    return f"{_describe(stored)}/{rank}"


def if_current(hint: Hint, stored: StoredType, rank: int) -> Hint:
    """The hint if it still describes the stored type, and otherwise none."""
    return hint if hint.stored is not None and hint.stored == fingerprint(stored, rank) else NO_HINT
