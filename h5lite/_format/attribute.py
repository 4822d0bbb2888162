"""The Attribute message (IV.A.2.m). Its datatype and dataspace stay encoded here, since either may be shared."""

from __future__ import annotations

import struct
from functools import lru_cache
from typing import NamedTuple

from h5lite._format.cursor import STANDARD_WIDTHS, Cursor, from_text, round_up, to_text

SHARED_TYPE, SHARED_SPACE = 1, 2
_HEAD = struct.Struct("<BBHHH")


class AttributeRecord(NamedTuple):
    name: str
    datatype: bytes
    dataspace: bytes
    data: bytes  # may end in padding
    flags: int = 0

    def encode(self) -> bytes:
        name = from_text(self.name) + b"\0"
        head = _HEAD.pack(3, self.flags, len(name), len(self.datatype), len(self.dataspace))
        return b"".join((head, b"\0" if name.isascii() else b"\1", name, self.datatype, self.dataspace, self.data))


def decode_attribute(body: bytes) -> AttributeRecord:
    return _decode_small(body) if len(body) < 512 else _decode(body)


def _decode(body: bytes) -> AttributeRecord:
    cursor = Cursor(body, STANDARD_WIDTHS, "attribute")
    version, flags, *sizes = cursor.unpack(_HEAD)
    if not 1 <= version <= 3:
        raise cursor.damaged(f"has the unknown version {version}")
    cursor.at += version == 3  # the character set
    name, datatype, dataspace = (cursor.take(round_up(size, 8) if version == 1 else size) for size in sizes)
    return AttributeRecord(
        to_text(name.partition(b"\0")[0]), datatype, dataspace, body[cursor.at :], flags if version > 1 else 0
    )


_decode_small = lru_cache(256)(_decode)  # many objects carry the same hint
