"""One zlib stream for a chunk: its leading noise as it is, and the rest from ISA-L or, if that costs size, libdeflate.

ISA-L is about five times as fast, but tries only one match at each place and forgets what a long match covered.
"""

from __future__ import annotations

import struct
import zlib
from bisect import bisect
from itertools import accumulate, pairwise
from typing import NamedTuple

import deflate
import numpy as np
from isal import isal_zlib

from h5lite._filters.codec import Buffer, Bytes, as_bytes
from h5lite._filters.deflate.noise import WINDOW, count_noisy

_HEADER = b"\x78\x5e"
_EMPTY_FINAL_BLOCK = b"\x03\x00"
_NO_HEADER = -15  # as zlib's wbits
_LONGEST_STORED = 65535
_HIGHEST_QUICK_LEVEL = 5
_SMALLEST = 32768  # below this, a trial costs about as much as the search that it might spare
_SHORTEST_PIECE, _LONGEST_PIECE = 8192, 65536
# Without history, ISA-L's first hash depends on its state's address, so equal chunks could give unequal bytes.
_HISTORY = 8
_TRIAL = 4096  # bytes
_ALLOWANCE = 0.03  # the share of a chunk's stored size that speed may cost


class _Piece(NamedTuple):
    """A stretch of the chunk, and ISA-L's blocks for it. They end on a byte, and none is final."""

    start: int
    end: int
    blocks: bytes


def compress(data: Bytes, planes: int, level: int) -> Buffer:
    """`data` comes in this many byte planes. Equal arguments give equal bytes."""
    if not level or len(data) < _SMALLEST or len(data) % planes:
        whole: bytearray = deflate.zlib_compress(data, level)
        return whole
    length = len(data) // planes
    noise = count_noisy(data.reshape(planes, length)) * length
    parts = [_HEADER, *_blocks(data, noise, length, level), deflate.adler32(data).to_bytes(4, "big")]
    return np.concatenate([as_bytes(part) for part in parts])  # unlike bytes.join, this lets other threads run


def _blocks(data: Bytes, noise: int, length: int, level: int) -> list[Buffer]:
    if noise == len(data):
        return [*_stored(data), _EMPTY_FINAL_BLOCK]
    if level <= _HIGHEST_QUICK_LEVEL:
        start = max(noise, _HISTORY)
        pieces = _quick_pieces(data, start, length)
        if _is_small_enough(data, pieces, level):
            return [*_stored(data[:start]), *(piece.blocks for piece in pieces), _EMPTY_FINAL_BLOCK]
    return [*_stored(data[:noise]), deflate.deflate_compress(data[noise:], level)]


def _stored(data: Bytes) -> list[Buffer]:
    parts: list[Buffer] = []
    for start in range(0, len(data), _LONGEST_STORED):
        block = data[start : start + _LONGEST_STORED]
        parts += [struct.pack("<BHH", 0, len(block), len(block) ^ 0xFFFF), block]
    return parts


def _quick_pieces(data: Bytes, start: int, length: int) -> list[_Piece]:
    """The chunk from `start` on, through ISA-L. A block has one code, so each plane of this length gets its own."""
    if length < _SHORTEST_PIECE:
        count = len(data) // _SHORTEST_PIECE
    else:
        count = len(data) // length * -(-length // _LONGEST_PIECE)
    ends = [len(data) * (index + 1) // count for index in range(count)]
    packer = isal_zlib.compressobj(2, wbits=_NO_HEADER, zdict=data[start - _HISTORY : start].data)
    return [
        _Piece(first, end, packer.compress(data[first:end].data) + packer.flush(isal_zlib.Z_SYNC_FLUSH))
        for first, end in pairwise([start, *(end for end in ends if end > start)])
    ]


def _is_small_enough(data: Bytes, pieces: list[_Piece], level: int) -> bool:
    """Whether zlib would save no more than the allowance, by trials where ISA-L spent its bytes."""
    totals = list(accumulate(len(piece.blocks) for piece in pieces))
    size = totals[-1]
    share = size / (pieces[0].start + size)
    if share < 1 / 6:  # beside this much noise, little is at stake
        return True
    if size < (len(data) - pieces[0].start) / 32:  # all long matches, on which libdeflate is quick too
        return False
    first, second = (pieces[bisect(totals, size * quartile)] for quartile in (0.25, 0.75))
    return share * (_saving(data, first, level) + _saving(data, second, level)) / 2 <= _ALLOWANCE


def _saving(data: Bytes, piece: _Piece, level: int) -> float:
    """The share of a piece's blocks that zlib would save, judging by its last bytes."""
    start = piece.end - _TRIAL
    sample, history = data[start : piece.end].data, data[max(0, start - WINDOW) : start].data
    thorough = zlib.compressobj(level, wbits=_NO_HEADER, zdict=history)
    best = len(thorough.compress(sample) + thorough.flush())
    # Handed its history, ISA-L finds repeats that it missed on the way, and a short sample hides a drifting histogram.
    # So what it really spent counts first, where the difference is too large for chance.
    spent = len(piece.blocks) * _TRIAL / (piece.end - piece.start)
    if spent > 1.15 * best:
        return 1 - best / spent
    quick = isal_zlib.compressobj(2, wbits=_NO_HEADER, zdict=history)
    return 1 - best / len(quick.compress(sample) + quick.flush())
