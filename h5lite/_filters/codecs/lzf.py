"""Filter 32000: bare LZF, as h5py writes it."""

from __future__ import annotations

from typing import ClassVar

from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, Params, Request, imagecodecs, room

_VERSIONS = (4, 0x105)  # of the filter and of liblzf
_BEST_RATIO = 88  # 264 bytes for three


class Lzf(Codec):
    forms: ClassVar = {"lzf": None}
    stored_name = "lzf"
    needs_imagecodecs = wants_shuffle = True

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params:
        return (*_VERSIONS, spec.nbytes)

    def refit(self, spec: ChunkSpec) -> Params:
        return (*_VERSIONS, spec.nbytes)

    def details(self) -> str:
        return ""

    def encode(self, data: Bytes) -> Buffer | None:
        packed: bytes = imagecodecs("lzf").lzf_encode(data.data, out=len(data) + self.growth)
        return packed if len(packed) < len(data) else None

    def decode(self, data: Bytes, limit: int) -> Buffer:
        plain: Buffer = imagecodecs("lzf").lzf_decode(data.data, out=room(min(limit, _BEST_RATIO * len(data)), limit))
        return plain


CODEC = Lzf
