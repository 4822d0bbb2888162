"""The redo record: the patches of a commit, which lie just past the end-of-file mark while they are being made.

It is h5lite's own. libhdf5 ignores it when reading, and cuts it off when writing. Its layout, all little-endian:
"h5liteRD", its own address and its whole size (8 bytes each); for each patch an address (8), a phase (1), a size (4),
the old bytes and the new ones; and a CRC-32 of all that.
"""

from __future__ import annotations

import struct
import zlib
from typing import NamedTuple

_MAGIC = b"h5liteRD"
_HEAD = struct.Struct("<8sQQ")
_ENTRY = struct.Struct("<QBI")
HEAD_SIZE = _HEAD.size


class Redo(NamedTuple):
    """One patch. Those of one phase may reach the disk in any order, and only after those of the phase before."""

    phase: int
    address: int
    old: bytes
    new: bytes


def encode_record(address: int, patches: list[Redo]) -> bytes:
    body = b"".join([_ENTRY.pack(at, phase, len(new)) + old + new for phase, at, old, new in patches])
    record = _HEAD.pack(_MAGIC, address, _HEAD.size + len(body) + 4) + body
    return record + zlib.crc32(record).to_bytes(4, "little")


def record_size(head: bytes, address: int) -> int:
    """0 unless these bytes start a record that was written at this address."""
    if len(head) < _HEAD.size:
        return 0
    magic, own_address, size = _HEAD.unpack(head)
    return size if (magic, own_address) == (_MAGIC, address) else 0


def decode_record(record: bytes) -> list[Redo]:
    """Nothing, unless all of it reached the disk."""
    if zlib.crc32(record[:-4]).to_bytes(4, "little") != record[-4:]:
        return []
    patches, at, end = [], _HEAD.size, len(record) - 4
    while at + _ENTRY.size <= end:
        address, phase, size = _ENTRY.unpack_from(record, at)
        old_at = at + _ENTRY.size
        new_at, at = old_at + size, old_at + 2 * size
        patches.append(Redo(phase, address, record[old_at:new_at], record[new_at:at]))
    return patches if at == end else []
