"""Filter 32001: one Blosc chunk."""

from __future__ import annotations

import math
import struct
from typing import Any, ClassVar

from numpy.typing import NDArray

from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, Number, Params, Request, check, imagecodecs, room

CODEC_NAMES = {0: "blosclz", 1: "lz4", 2: "lz4hc", 3: "snappy", 4: "gzip", 5: "zstd"}
SHUFFLE_NAMES = {0: "no shuffle", 1: "shuffle", 2: "bitshuffle"}
LEVELS = {"lz4": Number("level", 0, 12, 0), "gzip": Number("level", 1, 9, 5), "zstd": Number("level", 1, 22, 3)}
BITSHUFFLE, USUAL_LEVEL = 2, 5
_SIZES = struct.Struct("<4xI4xI")  # plain, and as stored


def codec_and_level(request: Request) -> tuple[int, int]:
    """The inner codec's number, and its level on Blosc's scale of 1 to 9."""
    name = request.form.partition("-")[2] or "blosclz"
    level = math.ceil(9 * request.number / LEVELS[name].high) if request.number else USUAL_LEVEL
    name = "lz4hc" if name == "lz4" and request.number else name
    return next(code for code in CODEC_NAMES if CODEC_NAMES[code] == name), level


def as_items(data: Bytes, width: int) -> NDArray[Any]:
    """Older imagecodecs takes the item size only from an array's type. Blosc has one byte for it."""
    return data.view(f"V{width if 0 < width < 256 and not len(data) % width else 1}")


class Blosc1(Codec):
    """The parameters are two of version, item size, chunk size, level, shuffle and codec."""

    forms: ClassVar = {"blosc1": None, "blosc1-snappy": None} | {f"blosc1-{name}": LEVELS[name] for name in LEVELS}
    stored_name = "blosc"
    needs_imagecodecs = True

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params:
        codec, level = codec_and_level(request)
        return cls((2, 2, 0, 0, level, BITSHUFFLE, codec), spec).refit(spec)

    def refit(self, spec: ChunkSpec) -> Params:
        return (2, 2, spec.itemsize if spec.itemsize < 256 else 1, spec.nbytes, *self.params[4:])

    def _settings(self) -> tuple[int, int, int]:
        return self.param(4, USUAL_LEVEL), self.param(5, 1), self.param(6)

    def details(self) -> str:
        level, shuffle, codec = self._settings()
        return f"-{CODEC_NAMES.get(codec, codec)} (level {level}, {SHUFFLE_NAMES.get(shuffle, shuffle)})"

    def encode(self, data: Bytes) -> Buffer | None:
        library, (level, shuffle, codec) = imagecodecs("blosc1"), self._settings()
        if codec not in CODEC_NAMES or shuffle not in SHUFFLE_NAMES or len(data) >= 2**31 - 32:
            return None
        items = as_items(data, self.param(2, self.spec.itemsize))
        packed: bytes = library.blosc_encode(
            items, min(level, 9), compressor=codec, shuffle=shuffle, typesize=items.itemsize, numthreads=1
        )
        return packed if len(packed) < len(data) else None

    def decode(self, data: Bytes, limit: int) -> Buffer:
        library = imagecodecs("blosc1")
        size, stored = _SIZES.unpack_from(data.data)
        check(_SIZES.size <= stored <= len(data), "it is cut short")
        plain: Buffer = library.blosc_decode(data[:stored].data, numthreads=1, out=room(size, limit))
        return plain


CODEC = Blosc1
