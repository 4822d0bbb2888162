"""Filter 32004: the whole size and the block size, then LZ4 blocks that each follow their own size."""

from __future__ import annotations

import struct
from typing import ClassVar

from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, Number, Params, Request, imagecodecs, room

HEAD, SIZE = struct.Struct(">QI"), struct.Struct(">I")
_DEFAULT_BLOCK = 2**30


class Lz4(Codec):
    forms: ClassVar = {"lz4": Number("level", 0, 12, 0)}
    stored_name = "lz4"
    needs_imagecodecs = wants_shuffle = True

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params:
        return (0, int(request.number))  # the C filter ignores the second; R's h5lite keeps the level there too

    def details(self) -> str:
        return f"-{self.params[1]}" if self.param(1) else ""

    @property
    def growth(self) -> int:
        return HEAD.size + SIZE.size * (self.spec.nbytes // (self.param(0) or _DEFAULT_BLOCK) + 1) + super().growth

    def encode(self, data: Bytes) -> Buffer:
        # Not lz4h5_encode, which lacks LZ4 HC in the last imagecodecs for Python 3.11.
        library, level = imagecodecs("lz4"), min(self.param(1), 12)
        step = min(self.param(0) or _DEFAULT_BLOCK, _DEFAULT_BLOCK, len(data))
        parts: list[bytes | memoryview] = [HEAD.pack(len(data), step)]
        for start in range(0, len(data), step):
            block = data[start : start + step].data
            packed = library.lz4_encode(block, level or None, hc=level > 0)
            packed = packed if len(packed) < len(block) else block  # the plain size marks a plain block
            parts += [SIZE.pack(len(packed)), packed]
        return b"".join(parts)

    def decode(self, data: Bytes, limit: int) -> Buffer:
        size, _ = HEAD.unpack_from(data.data)
        plain: Buffer = imagecodecs("lz4").lz4h5_decode(data.data, out=room(size, limit))
        return plain


CODEC = Lz4
