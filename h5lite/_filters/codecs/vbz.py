"""Filter 32020, Oxford Nanopore's VBZ: the size, then integers as zigzag differences, in StreamVByte, in Zstandard.

The parameters are the version, the integers' width (0 skips StreamVByte), whether they are differences, and
Zstandard's level (0 skips it).
"""

from __future__ import annotations

import struct

import numpy as np
from numpy.typing import NDArray

from h5lite._errors import UnsupportedError
from h5lite._filters.codec import Buffer, Bytes, ReadOnlyCodec, as_bytes, check
from h5lite._format.cursor import steps_to_cover

_SIZE = struct.Struct("<I")
_BYTES = np.array([1, 2, 3, 4], np.uint8)  # that a number takes, by its key
_NIBBLES = np.array([0, 1, 2, 4], np.uint8)  # the same for single bytes in version 1


class Vbz(ReadOnlyCodec):
    stored_name = "vbz"

    @property
    def growth(self) -> int:
        return 4 * self.spec.nbytes + super().growth  # a negative byte takes four, and a key

    def decode(self, data: Bytes, limit: int) -> Buffer:
        from h5lite._filters.codecs.zstd import decompress  # listing the filters loads no library

        version, width, has_differences, level = self.param(0), self.param(1), self.param(2), self.param(3, 1)
        if version > 1:
            raise UnsupportedError(f"h5lite reads versions 0 and 1 of the vbz codec, and this is version {version}")
        check(width in (0, 1, 2, 4), f"its integers have {width} bytes")
        (size,) = _SIZE.unpack_from(data.data)
        check(size <= limit, f"it claims {size} bytes, and at most {limit} fit")
        body = data[_SIZE.size :]
        if level:
            body = as_bytes(decompress(body, size + self.growth))
        if width:
            numbers = _numbers(body, size // width, in_nibbles=version == 1 and width == 1)
            if has_differences:
                numbers = np.cumsum((numbers >> 1) ^ -(numbers & 1), dtype=np.uint32)
            body = numbers.astype(f"<u{width}").view(np.uint8)
        check(len(body) == size, f"it holds {len(body)} bytes, and claims {size}")
        return body


def _numbers(stream: Bytes, count: int, *, in_nibbles: bool) -> NDArray[np.uint32]:
    """StreamVByte: a two-bit key for each number, then each number's digits, lowest first."""
    key_bytes = steps_to_cover(count, 4)
    check(key_bytes <= len(stream), "it is cut short")
    keys, body = _split(stream[:key_bytes], 2)[:count], stream[key_bytes:]
    if in_nibbles:
        bits, digits, lengths = 4, _split(body, 4), _NIBBLES[keys]
    else:
        bits, digits, lengths = 8, body, _BYTES[keys]
    check(steps_to_cover(int(lengths.sum()) * bits, 8) == len(body), "its keys don't match its length")
    starts = np.cumsum(lengths, dtype=np.int64) - lengths
    numbers = np.zeros(count, np.uint32)
    for place in range(lengths.max(initial=0)):
        longer = np.flatnonzero(lengths > place)
        numbers[longer] |= digits[starts[longer] + place].astype(np.uint32) << place * bits
    return numbers


def _split(data: Bytes, bits: int) -> Bytes:
    """Each byte's fields of this many bits, lowest first."""
    fields = np.stack([data >> shift for shift in range(0, 8, bits)], axis=1) % 2**bits
    return np.asarray(fields, np.uint8).ravel()


CODEC = Vbz
