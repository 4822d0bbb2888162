"""Bob Jenkins' lookup3 hash, which HDF5 uses for metadata checksums and for the names in dense storage."""

from __future__ import annotations

import struct
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Literal

from h5lite._errors import damaged
from h5lite._format.cursor import round_up

Words = tuple[int, int, int]

_MASK = 0xFFFFFFFF
_TWICE = 0x100000001  # puts a copy of a word above it, so that a shift rotates
_TRIPLES = struct.Struct("<3I").iter_unpack
_FINAL_ROTATIONS = (14, 11, 25, 16, 4, 14, 24)
_LITTLE: Literal["little"] = "little"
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


def _mixed(a: int, b: int, c: int, rounds: Iterable[Words], mask: int) -> Words:
    """Only a word that is about to be rotated needs masking: stray high bits never reach the low 32.

    So a high bit in `a` and `b` passes from sum to sum, and keeps every difference positive. Lanes rely on that.
    """
    for x, y, z in rounds:
        b += y
        c = (c + z) & mask
        a = ((a + x - c) ^ (c * _TWICE >> 28)) & mask
        c += b
        b = ((b - a) ^ (a * _TWICE >> 26)) & mask
        a += c
        c = ((c - b) ^ (b * _TWICE >> 24)) & mask
        b += a
        a = ((a - c) ^ (c * _TWICE >> 16)) & mask
        c += b
        b = ((b - a) ^ (a * _TWICE >> 13)) & mask
        a += c
        c = ((c - b) ^ (b * _TWICE >> 28)) & mask
        b += a
    return a, b, c


def _finished(a: int, b: int, c: int, mask: int, carry: int) -> int:
    b &= mask
    for bits in _FINAL_ROTATIONS:
        a, b, c = b, (((c ^ b) | carry) - (b * _TWICE >> 32 - bits & mask)) & mask, a
    return b


def _hash(data: bytes) -> int:
    seed = (_SEED + len(data)) & _MASK
    if not data:
        return seed
    *rounds, (x, y, z) = _TRIPLES(data + bytes(-len(data) % 12))
    a, b, c = _mixed(seed, seed, seed, rounds, _MASK)
    return _finished(a + x, b + y, c + z, _MASK, 0)


def lookup3_many(blocks: Sequence[bytes]) -> list[int]:
    """The hash of each block. Blocks of about one size are hashed side by side."""
    hashes = {block: value for block in blocks[:_MOST_OF_ONE_EDIT] if (value := _recent.get(block)) is not None}
    if len(blocks) - len(hashes) < _FEWEST_LANES:
        return list(map(lookup3, blocks))
    by_size: dict[int, list[bytes]] = {}
    for block in blocks:
        if not hashes or block not in hashes:
            by_size.setdefault(max(len(block) - 1, 511).bit_length() if block else 0, []).append(block)
    for group in by_size.values():
        group.sort(key=len)
        for start in range(0, len(group), _MOST_LANES):
            lanes = group[start : start + _MOST_LANES]
            values = _hash_in_lanes(lanes) if len(lanes) >= _FEWEST_LANES and lanes[0] else map(lookup3, lanes)
            hashes.update(zip(lanes, values))
    if len(blocks) <= _MOST_OF_ONE_EDIT:
        for block, value in hashes.items():
            _remembered(block, value)
    return [hashes[block] for block in blocks]


def _hash_in_lanes(blocks: list[bytes]) -> tuple[int, ...]:
    """One Python int holds a word of every block, each in a 64-bit lane, so that one operation serves them all.

    The blocks are in order of length, and none is empty.
    """
    count, lengths, longest = len(blocks), list(map(len, blocks)), round_up(len(blocks[-1]), 12)
    table = array("I", bytes(2 * count * longest))  # a row for each word
    for lane, block in enumerate(blocks):
        table[2 * lane :: 2 * count] = array("I", block.ljust(longest, b"\0"))
    words = map(int.from_bytes, struct.unpack(f"{8 * count}s" * (longest // 4), table), repeat(_LITTLE))
    rounds = list(zip(words, words, words))
    ones = int.from_bytes(b"\1\0\0\0\0\0\0\0" * count, "little")
    mask, carry = ones * _MASK, ones << 62  # the carry keeps a subtraction from borrowing from the next lane
    seed = (ones * _SEED + int.from_bytes(struct.pack(f"<{count}Q", *lengths), "little")) & mask
    a, b, c = seed | carry, seed | carry, seed
    last_a = last_b = last_c = done = lane = 0
    while lane < count:  # run to the last round of the next lanes, and keep their state
        last = (lengths[lane] - 1) // 12
        stop = bisect_right(lengths, 12 * last + 12)
        a, b, c = _mixed(a, b, c, rounds[done:last], mask)
        (x, y, z), lanes = rounds[last], mask & (1 << 64 * stop) - (1 << 64 * lane)
        last_a, last_b, last_c = last_a | (a + x) & lanes, last_b | (b + y) & lanes, last_c | (c + z) & lanes
        done, lane = last, stop
    return struct.unpack(f"<{count}Q", _finished(last_a, last_b, last_c, mask, carry).to_bytes(8 * count, "little"))


def sealed(block: bytes) -> bytes:
    """The block with its checksum after it."""
    return block + lookup3(block).to_bytes(4, "little")


def verified(block: bytes, what: str, address: int) -> bytes:
    """The block without the checksum after it."""
    body = block[:-4]
    if lookup3(body) != int.from_bytes(block[-4:], "little"):
        raise damaged(f"the {what} fails its checksum", address)
    return body
