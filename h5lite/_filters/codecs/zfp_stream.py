"""ZFP's header, and headerless ZFP streams through zfpy. The ZFP filter and Blosc2's ZFP codecs share it."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from h5lite._filters.codec import Bytes, all_finite, as_bytes, check
from h5lite._format.cursor import steps_to_cover

_MAGIC = int.from_bytes(b"zfp\x05", "little")
TYPES = ("i4", "i8", "f4", "f8")
_LONG_FORM, _SHORT_BITS, _LONG_BITS = 0xFFF, 96, 148
_MOST_BITS, _FULL_PRECISION, _LOWEST_EXPONENT, _EXPONENT_BIAS = 16658, 64, -1074, 16495
_PRECISION_BASE, _REVERSIBLE_CODE, _ACCURACY_BASE = 2047, 2176, 3251
_SMALL_FIELD = 16384  # values


class Mode(NamedTuple):
    """ZFP's four limits on a block. Each named mode is a choice of them."""

    min_bits: int = 1
    max_bits: int = _MOST_BITS
    precision: int = _FULL_PRECISION
    min_exponent: int = _LOWEST_EXPONENT

    @property
    def name(self) -> str:
        if self.min_exponent < _LOWEST_EXPONENT:
            return "rev" if self[:3] == Mode()[:3] else "expert"
        if self == Mode(self.max_bits, self.max_bits):
            return "rate"
        if self.min_bits > 1 or self.max_bits < _MOST_BITS - 1:  # the limit was one lower before zfp 1.0
            return "expert"
        if self.min_exponent == _LOWEST_EXPONENT:
            return "prec"
        return "acc" if self.precision >= _FULL_PRECISION and self.min_exponent < 1024 else "expert"


REVERSIBLE = Mode(min_exponent=_LOWEST_EXPONENT - 1)


def accuracy(tolerance: float) -> Mode:
    return Mode(min_exponent=math.frexp(tolerance)[1] - 1)


def rate(bits: float, rank: int, item: str) -> Mode:
    block = max(math.floor(bits * 4**rank + 0.5), {"f4": 9, "f8": 12}.get(item, 1))  # a float block's exponent
    return Mode(block, block)


class Field(NamedTuple):
    """All that a ZFP header says."""

    item: str  # one of TYPES
    shape: tuple[int, ...]
    mode: Mode

    @property
    def possible(self) -> bool:
        return 1 <= len(self.shape) <= 4 and max(self.shape) <= 1 << 48 // len(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * int(self.item[1])

    @property
    def blocks(self) -> int:
        return math.prod(steps_to_cover(size, 4) for size in self.shape)

    def header(self) -> tuple[int, int]:
        """Its bits as one number, lowest first, and how many there are."""
        mode, rank = self.mode, len(self.shape)
        sizes = sum(size - 1 << 48 // rank * index for index, size in enumerate(reversed(self.shape)))
        start = _MAGIC | TYPES.index(self.item) << 32 | rank - 1 << 34 | sizes << 36
        if mode.name == "rev":
            return start | _REVERSIBLE_CODE << 84, _SHORT_BITS
        if mode.name == "rate" and mode.max_bits <= 2048:
            return start | mode.max_bits - 1 << 84, _SHORT_BITS
        if mode.name == "prec" and mode.precision < _FULL_PRECISION:
            return start | _PRECISION_BASE + mode.precision << 84, _SHORT_BITS
        if mode.name == "acc" and _ACCURACY_BASE + mode.min_exponent < _LONG_FORM:
            return start | _ACCURACY_BASE + mode.min_exponent << 84, _SHORT_BITS
        limits = mode.min_bits - 1 | mode.max_bits - 1 << 15 | mode.precision - 1 << 30
        return start | _LONG_FORM << 84 | limits << 96 | mode.min_exponent + _EXPONENT_BIAS << 133, _LONG_BITS


def parse_header(header: int) -> Field | None:
    def bits(start: int, count: int) -> int:
        return header >> start & (1 << count) - 1

    if bits(0, 32) != _MAGIC:
        return None
    rank, code = bits(34, 2) + 1, bits(84, 12)
    shape = tuple(bits(36 + 48 // rank * index, 48 // rank) + 1 for index in reversed(range(rank)))
    if code == _LONG_FORM:
        mode = Mode(bits(96, 15) + 1, bits(111, 15) + 1, bits(126, 7) + 1, bits(133, 15) - _EXPONENT_BIAS)
    elif code <= _PRECISION_BASE:
        mode = Mode(code + 1, code + 1)
    elif code < _REVERSIBLE_CODE:
        mode = Mode(precision=code - _PRECISION_BASE)
    else:
        mode = Mode(min_exponent=code - _ACCURACY_BASE)
    return Field(TYPES[bits(32, 2)], shape, mode)


def compress(data: Bytes, field: Field) -> bytes | None:
    """None if the mode would wreck these values, or miss its tolerance, or is one that zfpy can't write."""
    import zfpy

    mode, values = field.mode, data.view(field.item).reshape(field.shape)
    if mode.name == "rev":
        settings: dict[str, float] = {}
    elif field.item[0] == "i" or not all_finite(values):
        return None
    elif mode.name == "acc":
        settings = {"tolerance": 2.0**mode.min_exponent}
    elif mode.name == "prec":
        settings = {"precision": mode.precision}
    elif mode == rate(mode.max_bits / 4**values.ndim, values.ndim, field.item):
        settings = {"rate": mode.max_bits / 4**values.ndim}
    else:
        return None
    body: bytes = zfpy.compress_numpy(values, write_header=False, **settings)
    if mode.name == "acc":  # ZFP can't keep a tolerance that is too fine for the largest value of a block
        with np.errstate(all="ignore"):
            if not np.abs(_decode(as_bytes(body), field, 0) - values).max() <= settings["tolerance"]:
                return None
    return body


def decompress(body: Bytes, field: Field) -> Bytes:
    mode, rank = field.mode, len(field.shape)
    check(mode.min_bits <= mode.max_bits and mode.precision <= _FULL_PRECISION, "its mode is impossible")
    check(8 * len(body) >= field.blocks * mode.min_bits, "it is cut short")
    values = _decode(body, field, 0xFF)
    # ZFP doesn't say how far it read. If it ran out, the values depend on the padding; and if that was before the
    # last block, that block is what padding alone gives. Only then is a large field worth decoding twice.
    corner = values[tuple((size - 1) // 4 * 4 for size in field.shape)].tobytes()
    if values.size <= _SMALL_FIELD or corner == _decode(body[:0], field._replace(shape=(1,) * rank), 0xFF).tobytes():
        check(_decode(body, field, 0).tobytes() == values.tobytes(), "it is cut short")
    return values.ravel().view(np.uint8)


def _decode(body: Bytes, field: Field, padding: int) -> NDArray[Any]:
    import zfpy

    # zfpy reads on past a short stream, so give it as much as the longest could take.
    header, bits = field.header()
    longest_block = max(field.mode.min_bits, 4 ** len(field.shape) * (8 * int(field.item[1]) + 1) + 32)
    start = bits // 8
    stream = np.full(start + max(len(body), field.blocks * longest_block // 8) + 24, padding, np.uint8)
    stream[start : start + len(body)] = body
    if bits % 8:  # the long header ends in the middle of a byte
        rest = stream[start:]
        rest[:] = rest << 4 | np.concatenate([np.array([header >> 8 * start], np.uint8), rest[:-1] >> 4])
    stream[:start] = as_bytes(header.to_bytes(start + 1, "little"))[:start]
    values: NDArray[Any] = zfpy.decompress_numpy(stream)
    return values
