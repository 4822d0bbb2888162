"""Filter 1: a zlib stream. libdeflate inflates it, being faster at that than ISA-L on most data."""

from __future__ import annotations

from typing import ClassVar

import deflate

from h5lite._filters.codec import Buffer, Bytes, Codec, Number
from h5lite._filters.deflate import stream

_BEST_RATIO = 1032  # 258 bytes for two bits


class Gzip(Codec):
    forms: ClassVar = {"gzip": Number("level", 1, 9, 5)}
    wants_shuffle = True

    def encode(self, data: Bytes) -> Buffer:
        return stream.compress(data, self.planes, min(self.param(0, 5), 9))

    def decode(self, data: Bytes, limit: int) -> Buffer:
        plain: bytearray = deflate.zlib_decompress(data, min(limit, _BEST_RATIO * len(data)))
        return plain


CODEC = Gzip
