"""Filter 32008: blocks of items turned into bit planes, then perhaps each compressed with LZ4 or Zstandard."""

from __future__ import annotations

from typing import ClassVar

from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, Number, Params, Request, check, imagecodecs, room
from h5lite._filters.codecs.lz4 import HEAD, SIZE

_PLAIN, _LZ4, _ZSTD = 0, 2, 3
_BLOCK_BYTES = 131072  # the C filter's own 8 KiB would cost a library call every few microseconds


def _spans(size: int, width: int, block: int) -> list[tuple[int, int]]:
    """Where the blocks lie. The last is cut to a multiple of eight items, and the rest belong to none."""
    end, step = size // (8 * width) * 8 * width, block * width
    return [(start, min(start + step, end)) for start in range(0, end, step)]


def _next_block(data: Bytes, at: int) -> tuple[memoryview, int]:
    """The block that follows its size at `at`, and where it ends."""
    end = at + SIZE.size + SIZE.unpack_from(data.data, at)[0]
    check(end <= len(data), "it is cut short")
    return data[at + SIZE.size : end].data, end


class Bitshuffle(Codec):
    """The parameters are two of version, item size, block items, codec and level."""

    forms: ClassVar = {"bshuf-lz4": None, "bshuf-zstd": Number("level", 1, 22, 3)}
    stored_name = "bitshuffle"
    needs_imagecodecs = True

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params:
        codec = (_LZ4,) if request.form == "bshuf-lz4" else (_ZSTD, int(request.number))
        return (0, 4, spec.itemsize, max(128, _BLOCK_BYTES // spec.itemsize // 8 * 8), *codec)

    def refit(self, spec: ChunkSpec) -> Params:
        return (0, 4, spec.itemsize, *self.params[3:])

    def details(self) -> str:
        return {_LZ4: "-lz4", _ZSTD: f"-zstd-{self.param(5) or 3}"}.get(self.param(4), "")

    def _block(self) -> int:
        return self.param(3) or max(128, 8192 // self.params[2] // 8 * 8)

    def _fits(self, size: int) -> bool:
        width = self.param(2)
        return width > 0 and not size % width and not self.param(3) % 8 and self.param(4) in (_PLAIN, _LZ4, _ZSTD)

    def _transpose(self, way: str, data: memoryview, block: int) -> memoryview:
        width = self.params[2]
        block = min(block, len(data) // width // 8 * 8)  # the library allocates a whole block
        if not block:
            return memoryview(bytes(data))
        out = room(len(data), len(data))
        getattr(imagecodecs("bitshuffle"), f"bitshuffle_{way}")(data, itemsize=width, blocksize=block, out=out)
        return out

    def encode(self, data: Bytes) -> Buffer | None:
        if not self._fits(len(data)):
            return None
        library, width, block = imagecodecs("bitshuffle"), self.params[2], self._block()
        planes = self._transpose("encode", data.data, block)
        if self.param(4) == _PLAIN:
            return planes
        parts: list[bytes | memoryview] = [HEAD.pack(len(data), block * width)]
        end = 0
        for start, end in _spans(len(data), width, block):
            if self.param(4) == _LZ4:
                packed = library.lz4_encode(planes[start:end])
            else:
                packed = library.zstd_encode(planes[start:end], min(self.param(5) or 3, 22))
            parts += [SIZE.pack(len(packed)), packed]
        return b"".join([*parts, planes[end:]])

    def decode(self, data: Bytes, limit: int) -> Buffer:
        library = imagecodecs("bitshuffle")
        if self.param(4) == _PLAIN:
            check(self._fits(len(data)), "its size doesn't suit its parameters")
            return self._transpose("decode", data.data, self._block())
        size, block_bytes = HEAD.unpack_from(data.data)
        check(self._fits(size) and not block_bytes % (8 * self.params[2]), "its sizes don't suit its parameters")
        block = block_bytes // self.params[2] or self._block()
        unpack = library.lz4_decode if self.param(4) == _LZ4 else library.zstd_decode
        planes, at, end = room(size, limit), HEAD.size, 0
        for start, end in _spans(size, self.params[2], block):
            packed, at = _next_block(data, at)
            check(len(unpack(packed, out=planes[start:end])) == end - start, "a block is too short")
        check(len(data) - at >= size - end, "it is cut short")
        planes[end:] = data[at : at + size - end].data
        return self._transpose("decode", planes, block)


CODEC = Bitshuffle
