"""Bob Jenkins' lookup3 hash, which HDF5 uses for metadata checksums and for the names in dense storage."""

from __future__ import annotations

import struct
from collections.abc import Sequence

import numpy as np

from h5lite._errors import damaged

_MASK = 0xFFFFFFFF
_TWICE = 0x100000001  # puts a copy of a word above it, so that a shift rotates
_TRIPLES = struct.Struct("<3I").iter_unpack
_MIX_ROTATIONS = [(bits, 32 - bits) for bits in (4, 6, 8, 16, 19, 4)]
_FINAL_ROTATIONS = (14, 11, 25, 16, 4, 14, 24)
_SEED = 0xDEADBEEF
_FEWEST_LANES, _MOST_LANES = 3, 256

# An edit reads what the last one wrote, so recent answers save half of its hashing.
_recent: dict[bytes, int] = {}
_MOST_RECENT, _LARGEST_RECENT = 2048, 1024
_MOST_OF_ONE_EDIT = 64  # blocks. A larger batch would only crowd out the useful answers


def lookup3(data: bytes) -> int:
    value = _recent.get(data)
    return _remembered(data, _hash(data)) if value is None else value


def _remembered(data: bytes, value: int) -> int:
    if len(data) <= _LARGEST_RECENT:
        if len(_recent) >= _MOST_RECENT:
            _recent.clear()
        _recent[data] = value
    return value


def _hash(data: bytes) -> int:
    a = b = c = (_SEED + len(data)) & _MASK
    if not data:
        return c
    *rounds, last = _TRIPLES(data + bytes(-len(data) % 12))
    # Only a word that is about to be rotated needs masking: stray high bits never reach the low 32.
    for x, y, z in rounds:
        b += y
        c = (c + z) & _MASK
        a = ((a + x - c) ^ (c * _TWICE >> 28)) & _MASK
        c += b
        b = ((b - a) ^ (a * _TWICE >> 26)) & _MASK
        a += c
        c = ((c - b) ^ (b * _TWICE >> 24)) & _MASK
        b += a
        a = ((a - c) ^ (c * _TWICE >> 16)) & _MASK
        c += b
        b = ((b - a) ^ (a * _TWICE >> 13)) & _MASK
        a += c
        c = (c - b) ^ (b * _TWICE >> 28)
        b += a
    a, b, c = a + last[0], (b + last[1]) & _MASK, c + last[2]
    for bits in _FINAL_ROTATIONS:
        a, b, c = b, ((c ^ b) - (b * _TWICE >> 32 - bits)) & _MASK, a
    return int(b)


def lookup3_many(blocks: Sequence[bytes]) -> list[int]:
    """The hash of each block. Blocks of about one size are hashed side by side."""
    hashes = {block: value for block in blocks[:_MOST_OF_ONE_EDIT] if (value := _recent.get(block)) is not None}
    if len(blocks) - len(hashes) < _FEWEST_LANES:
        return list(map(lookup3, blocks))
    by_size: dict[int, list[bytes]] = {}
    for block in blocks:
        if not hashes or block not in hashes:
            by_size.setdefault(max(len(block), 511).bit_length() if block else 0, []).append(block)
    for group in by_size.values():
        for start in range(0, len(group), _MOST_LANES):
            lanes = group[start : start + _MOST_LANES]
            values = _hash_in_lanes(lanes) if len(lanes) >= _FEWEST_LANES and lanes[0] else map(lookup3, lanes)
            hashes.update(zip(lanes, values))
    if len(blocks) <= _MOST_OF_ONE_EDIT:
        for block, value in hashes.items():
            _remembered(block, value)
    return [hashes[block] for block in blocks]


def _hash_in_lanes(blocks: list[bytes]) -> list[int]:
    """One Python int holds a word of every block, each in a 64-bit lane, so that one operation serves them all."""
    size, rounds = 8 * len(blocks), (max(map(len, blocks)) + 11) // 12
    table = np.array(blocks, f"S{12 * rounds}").view("<u4").reshape(len(blocks), -1).T.astype("<u8", order="C")
    words = iter([int.from_bytes(row, "little") for row in table.view(f"V{size}").reshape(-1).tolist()])
    ones = int.from_bytes(b"\1\0\0\0\0\0\0\0" * len(blocks), "little")
    mask, carry = ones * _MASK, ones << 32  # the carry keeps a subtraction from borrowing from the next lane
    a, ending = 0, [0] * rounds
    for lane, block in enumerate(blocks):
        a |= (_SEED + len(block)) << 64 * lane
        ending[(len(block) - 1) // 12] |= _MASK << 64 * lane
    b = c = a
    last_a = last_b = last_c = 0
    for done, x, y, z in zip(ending, words, words, words):
        a, b, c = a + x, (b + y) & mask, (c + z) & mask
        if done:  # these lanes' blocks end here
            last_a, last_b, last_c = last_a | a & done, last_b | b & done, last_c | c & done
        for left, right in _MIX_ROTATIONS:
            a, b, c = b, c + b, ((a + carry - c) ^ (c << left | c >> right)) & mask
    a, b, c = last_a, last_b, last_c
    for bits in _FINAL_ROTATIONS:
        a, b, c = b, ((c ^ b) + carry - ((b << bits | b >> 32 - bits) & mask)) & mask, a
    hashes: list[int] = np.frombuffer(b.to_bytes(size, "little"), "<u8").tolist()
    return hashes


def sealed(block: bytes) -> bytes:
    """The block with its checksum after it."""
    return block + lookup3(block).to_bytes(4, "little")


def verified(block: bytes, what: str, address: int) -> bytes:
    """The block without the checksum after it."""
    body = block[:-4]
    if lookup3(body) != int.from_bytes(block[-4:], "little"):
        raise damaged(f"the {what} fails its checksum", address)
    return body
