"""Filter 32015: one Zstandard frame that states its size."""

from __future__ import annotations

import threading
from typing import ClassVar

import zstandard

from h5lite._filters.codec import Buffer, Bytes, Codec, Number, check, signed

_SHORTEST_BLOCK = 4096  # smaller blocks spend more on their code tables than they gain
_LONGEST_BLOCK = 120_000  # about zstd's own
_HIGHEST_KEPT_LEVEL = 5  # above it, tables are too large to keep, and making them is a small part of the work
_TRIAL = 16384  # bytes
_kept = threading.local()


def _packer(level: int) -> zstandard.ZstdCompressor:
    if level > _HIGHEST_KEPT_LEVEL:
        return zstandard.ZstdCompressor(level)
    packers: dict[int, zstandard.ZstdCompressor] = vars(_kept).setdefault("packers", {})
    return packers.get(level) or packers.setdefault(level, zstandard.ZstdCompressor(level))


def _gains_nothing(data: Bytes, level: int) -> bool:
    """Whether a sample is smaller at level 1. Higher levels then find only chance matches, at a cost in size."""
    if len(data) < 8 * _TRIAL:
        return False
    sample = data[len(data) // 2 :][:_TRIAL].data
    return len(_packer(1).compress(sample)) < 0.99 * len(_packer(level).compress(sample))


def decompress(data: Bytes, limit: int) -> bytes:
    # zstandard applies the limit only to a frame that doesn't state its size.
    size = zstandard.frame_content_size(data.data)
    check(size <= limit, f"it claims {size} bytes, and at most {limit} fit")
    if not hasattr(_kept, "unpacker"):
        _kept.unpacker = zstandard.ZstdDecompressor()
    plain: bytes = _kept.unpacker.decompress(data.data, limit)
    return plain


class Zstd(Codec):
    forms: ClassVar = {"zstd": Number("level", 1, 22, 3)}
    stored_name = "zstd"
    wants_shuffle = True

    @property
    def level(self) -> int:
        return min(signed(self.param(0)) or 3, 22)

    def details(self) -> str:
        return f"-{self.level}"

    def encode(self, data: Bytes) -> Buffer:
        level = self.level
        if self.planes == 1 and 1 < level <= 5 and _gains_nothing(data, level):
            level = 1
        packer = _packer(level)
        if self.planes == 1 or not _SHORTEST_BLOCK <= len(data) // self.planes < _LONGEST_BLOCK:
            return packer.compress(data.data)
        # A block has one code for its literals, so each plane gets its own.
        frame = packer.compressobj(len(data))
        parts = []
        for plane in data.reshape(self.planes, -1):
            parts += [frame.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK), frame.compress(plane.data)]
        return b"".join([*parts, frame.flush()])

    def encode_hastily(self, data: Bytes) -> Buffer:
        return _packer(min(self.level, 1)).compress(data.data)

    def decode(self, data: Bytes, limit: int) -> Buffer:
        return decompress(data, limit)


CODEC = Zstd
