"""How a hint records the stored type that it describes."""

from __future__ import annotations

import zlib
from functools import lru_cache

from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text
from h5lite._format.datatypes import StoredType
from h5lite._objects.nodes.plan import Hint
from h5lite._objects.nodes.source import Source

_SECTIONS = {"class": str, "values": dict, "columns": dict, "index": dict, "record": dict, "nest": list}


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


def if_current(hint: object, source: Source) -> Hint:
    """The hint if it still describes the stored type, and otherwise nothing."""
    if not isinstance(hint, dict) or "stored" not in hint:
        return {}
    is_well_formed = all([isinstance(value, _SECTIONS.get(key, object)) for key, value in hint.items()])
    return hint if is_well_formed and hint["stored"] == fingerprint(source.type, len(source.shape)) else {}
