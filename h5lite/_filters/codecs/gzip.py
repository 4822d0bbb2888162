"""Filter 1: a zlib stream.

libdeflate is the faster at inflating matches, and ISA-L at literals, which are most of a stream with a narrow window.
"""

from __future__ import annotations

from typing import ClassVar

import deflate
from isal import igzip_lib

from h5lite._filters.codec import Buffer, Bytes, Codec, Number, check
from h5lite._filters.deflate import stream

_BEST_RATIO = 1032  # 258 bytes for two bits
_SMALLEST_HEAP_OBJECT = 24  # bytes: its head, and one word


class Gzip(Codec):
    forms: ClassVar = {"gzip": Number("level", 1, 9, 5)}
    wants_shuffle = True

    def encode(self, data: Bytes) -> Buffer:
        in_heap = len(data) // self.spec.itemsize * _SMALLEST_HEAP_OBJECT if self.spec.has_pointers else 0
        return stream.compress(data, self.planes, min(self.param(0, 5), 9), in_heap)

    def encode_hastily(self, data: Bytes) -> Buffer:
        return stream.compress(data, self.planes, min(self.param(0, 5), 1))

    def decode(self, data: Bytes, limit: int) -> Buffer:
        limit = min(limit, _BEST_RATIO * len(data))
        if data[:2].tobytes() == stream.NARROW_HEADER:
            return _inflate_literals(data, limit)
        plain: bytearray = deflate.zlib_decompress(data, limit)
        return plain


def _inflate_literals(data: Bytes, limit: int) -> bytes:
    inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_ZLIB)
    plain: bytes = inflater.decompress(data.data, limit + 1)  # with a byte to spare, it goes on to the checksum
    check(inflater.eof and len(plain) <= limit, f"it does not end within {limit} bytes")
    return plain


CODEC = Gzip
