"""One zlib stream for a chunk: its leading noise as it is, and the rest from ISA-L or, if that costs size, libdeflate.

ISA-L is about five times as fast, but tries only one match at each place and forgets what a long match covered.
"""

from __future__ import annotations

import struct
import zlib
from bisect import bisect
from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import deflate
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from h5lite._filters.codec import Buffer, Bytes, as_bytes
from h5lite._filters.deflate.noise import WINDOW, count_noisy
from h5lite._format.cursor import steps_to_cover

_EMPTY_FINAL_BLOCK = b"\x03\x00"
_WIDE, _NARROW = -15, -9  # as zlib's wbits: no header, and a window of 32 KiB or of 512 bytes
NARROW_HEADER, _WIDE_HEADER = b"\x18\x57", b"\x78\x5e"  # RFC 1950, 2.2: each states its window
_LONGEST_STORED = 65535
_LEVEL_WITHOUT_TRIALS, _HIGHEST_QUICK_LEVEL = 1, 5
_ISAL_LEVEL = 2
_SMALLEST = 32768  # below this, a trial costs about as much as the search that it might spare
_SHORTEST_PIECE, _LONGEST_PIECE = 8192, 65536
_MOST_PLANES_OF_ONE_VALUE = 32
_FEW_PIECES, _PROBES, _FEW_RUNS = 16, 32, 6
# Without history, ISA-L's first hash depends on its state's address, so equal chunks could give unequal bytes.
_HISTORY = 8
_TRIAL = 4096  # bytes
# The share of a chunk's stored size that speed may cost: by ISA-L, by storing beside noise, and by storing at level 1.
_ALLOWANCE, _NOISY_ALLOWANCE, _HURRIED_ALLOWANCE = 0.06, 0.03, 0.15
_NO_SAVING, _SLIGHT_SAVING = 0.01, 0.2
_SLIGHT_SHARE = 1 / 6  # of a chunk's stored size. Beside so much noise, little is at stake


class _Piece(NamedTuple):
    """A stretch of the chunk, and ISA-L's blocks for it. They end on a byte, and none is final."""

    start: int
    end: int
    blocks: bytes

    @property
    def saving(self) -> int:
        return self.end - self.start - len(self.blocks)


class _Trials(NamedTuple):
    level: int  # zlib's
    window: int  # ISA-L's
    sample: int = _TRIAL  # bytes
    history: int = WINDOW  # bytes before it


def compress(data: Bytes, planes: int, level: int, beside: int = 0) -> Buffer:
    """`data` comes in this many byte planes. Equal arguments give equal bytes.

    `beside` counts uncompressed bytes that belong to the chunk's elements, and so to its stored size.
    """
    if not level or len(data) < _SMALLEST or len(data) % planes:
        whole: bytearray = deflate.zlib_compress(data, level)
        return whole
    length = len(data) // planes
    noise = count_noisy(data.reshape(planes, length)) * length
    parts: list[Any] = [*_header_and_blocks(data, noise, length, level, beside), deflate.adler32(data).to_bytes(4)]
    # Unlike bytes.join, numpy lets other threads run. That pays for long noise, and not for many short blocks.
    return np.concatenate([as_bytes(part) for part in parts]) if noise else b"".join(parts)


def _header_and_blocks(data: Bytes, noise: int, length: int, level: int, beside: int) -> list[Buffer]:
    if noise == len(data):
        return [_WIDE_HEADER, *_stored(data), _EMPTY_FINAL_BLOCK]
    if level <= _HIGHEST_QUICK_LEVEL:
        start, is_table = max(noise, _HISTORY), len(data) // length > _MOST_PLANES_OF_ONE_VALUE
        trial_end = min(start + max(length, _SHORTEST_PIECE), len(data))
        window = _WIDE if level == _LEVEL_WITHOUT_TRIALS or is_table else _better_window(data, trial_end)
        pieces = _quick_pieces(data, start, length, window)
        # A table's planes are short, and its neighbouring ones have little in common.
        trials = _Trials(level, window, _TRIAL // 2, _TRIAL) if is_table else _Trials(level, window)
        if level == _LEVEL_WITHOUT_TRIALS or _is_small_enough(data, pieces, trials, beside):
            header = NARROW_HEADER if window == _NARROW and not noise else _WIDE_HEADER
            least = _least_saving(pieces, level)
            blocks = [block for piece in pieces for block in _deflated_or_stored(data, piece, least)]
            return [header, *_stored(data[:start]), *blocks, _EMPTY_FINAL_BLOCK]
        # On long matches, libdeflate gives up sooner than zlib at the same level, and a deeper search costs little.
        if sum(len(piece.blocks) for piece in pieces) < (len(data) - start) / 16:
            level += 1
    return [_WIDE_HEADER, *_stored(data[:noise]), deflate.deflate_compress(data[noise:], level)]


def _stored(data: Bytes) -> list[Buffer]:
    parts: list[Buffer] = []
    for start in range(0, len(data), _LONGEST_STORED):
        block = data[start : start + _LONGEST_STORED]
        parts += [struct.pack("<BHH", 0, len(block), len(block) ^ 0xFFFF), block]
    return parts


def _least_saving(pieces: list[_Piece], level: int) -> float:
    """The share by which a piece must shrink not to be stored. Copying is fifty times as fast as inflating."""
    size = pieces[0].start + sum(len(piece.blocks) for piece in pieces)
    forgone = sum(piece.saving for piece in pieces if piece.saving < _SLIGHT_SAVING * (piece.end - piece.start))
    if level == _LEVEL_WITHOUT_TRIALS:
        return _SLIGHT_SAVING if forgone < _HURRIED_ALLOWANCE * size else _NO_SAVING
    is_mostly_noise = pieces[0].start > (1 - _SLIGHT_SHARE) * size  # so ISA-L has cost next to nothing
    return _SLIGHT_SAVING if is_mostly_noise and forgone < _NOISY_ALLOWANCE * size else _NO_SAVING


def _deflated_or_stored(data: Bytes, piece: _Piece, least_saving: float) -> list[Buffer]:
    plain = data[piece.start : piece.end]
    return [piece.blocks] if piece.saving > least_saving * len(plain) else _stored(plain)


def _trial(
    data: Bytes, end: int, packer: Callable[..., Any], level: int, window: int, sample: int, history: int
) -> int:
    """The deflated size of a sample that ends here, given the bytes before it."""
    start = end - sample
    packing = packer(level, wbits=window, zdict=data[max(0, start - history) : start].data)
    return len(packing.compress(data[start:end].data) + packing.flush())


def _better_window(data: Bytes, end: int) -> int:
    """Among independent values, such as counts, far matches come by chance and cost both size and time."""
    trial = partial(_trial, data, end, isal_zlib.compressobj, _ISAL_LEVEL)
    narrow, wide = trial(_NARROW, _TRIAL, WINDOW), trial(_WIDE, _TRIAL, WINDOW)
    return _NARROW if narrow < 0.99 * wide else _WIDE


def _quick_pieces(data: Bytes, start: int, length: int, window: int) -> list[_Piece]:
    """The chunk from `start` on, through ISA-L. A block has one code, so each plane of this length gets its own."""
    if length < _SHORTEST_PIECE:
        count = len(data) // _SHORTEST_PIECE
    else:
        count = len(data) // length * steps_to_cover(length, _LONGEST_PIECE)
    ends = len(data) * np.arange(1, count + 1) // count
    if count > _FEW_PIECES:
        ends = ends[_are_worth_a_code(data, ends)]
    packer = isal_zlib.compressobj(_ISAL_LEVEL, wbits=window, zdict=data[start - _HISTORY : start].data)
    return [
        _Piece(first, end, packer.compress(data[first:end].data) + packer.flush(isal_zlib.Z_SYNC_FLUSH))
        for first, end in pairwise([start, *ends[ends > start].tolist()])
    ]


def _are_worth_a_code(data: Bytes, ends: NDArray[np.int64]) -> NDArray[np.bool_]:
    """A piece that seems to be a few runs, as many planes of a table are, can share the next one's code."""
    step = len(data) // len(ends) // _PROBES | 1
    probes = data[ends[:, None] - 1 - step * np.arange(_PROBES - 1)]
    is_varied: NDArray[np.bool_] = (probes[:, 1:] != probes[:, :-1]).sum(axis=1) > _FEW_RUNS
    is_varied[-1] = True
    return is_varied


def _is_small_enough(data: Bytes, pieces: list[_Piece], trials: _Trials, beside: int) -> bool:
    """Whether zlib would save no more than the allowance, by trials where ISA-L spent its bytes."""
    totals = list(accumulate(len(piece.blocks) for piece in pieces))
    size = totals[-1]
    share = size / (beside + pieces[0].start + size)
    if share < _SLIGHT_SHARE:
        return True
    if size < (len(data) - pieces[0].start) / 32:  # all long matches, on which libdeflate is quick too
        return False
    quartiles = [pieces[bisect(totals, size * quartile)] for quartile in (0.25, 0.75)]
    return share * sum(_saving(data, piece, trials) for piece in quartiles) / 2 <= _ALLOWANCE


def _saving(data: Bytes, piece: _Piece, trials: _Trials) -> float:
    """The share of a piece's blocks that zlib would save, judging by its last bytes."""
    level, window, sample, history = trials
    best = _trial(data, piece.end, zlib.compressobj, level, _WIDE, sample, history)
    # Handed its history, ISA-L finds repeats that it missed on the way, and a short sample hides a drifting histogram.
    # So what it really spent counts first, where the difference is too large for chance.
    spent = len(piece.blocks) * sample / (piece.end - piece.start)
    if spent > 1.15 * best:
        return 1 - best / spent
    return 1 - best / _trial(data, piece.end, isal_zlib.compressobj, _ISAL_LEVEL, window, sample, history)
