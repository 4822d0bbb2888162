"""Filter 4: the size, then Rice codes (CCSDS 121) from libaec."""

from __future__ import annotations

from typing import ClassVar

from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, Params, Request, check, imagecodecs, room

_ALWAYS, _ENTROPY, _NEIGHBOUR, _LITTLE, _BIG = 129, 4, 32, 8, 16  # bits of the option mask
_BLOCKS_PER_LINE = 128


def _params(mode: int, block: int, spec: ChunkSpec) -> Params | None:
    if spec.kind == "V" or spec.itemsize not in (1, 2, 4, 8) or spec.items < block:
        return None
    line = spec.shape[-1] if spec.shape[-1] >= block else spec.items
    order = _BIG if spec.big_endian else _LITTLE
    return (_ALWAYS | mode | order, block, 8 * spec.itemsize, min(line, _BLOCKS_PER_LINE * block))


class Szip(Codec):
    """The parameters are the option mask, then pixels per block, bits per pixel and pixels per line."""

    forms: ClassVar = {"szip-nn": None, "szip-ec": None}
    needs_imagecodecs = True

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params | None:
        return _params(_NEIGHBOUR if request.form == "szip-nn" else _ENTROPY, 16, spec)

    def refit(self, spec: ChunkSpec) -> Params | None:
        return _params(self.params[0] & (_NEIGHBOUR | _ENTROPY), self.params[1], spec) if self._usable() else None

    def details(self) -> str:
        return "-nn" if self.param(0) & _NEIGHBOUR else "-ec"

    def _usable(self) -> bool:
        """libaec divides by these, and allocates by them, unchecked."""
        if len(self.params) != 4:
            return False
        _, block, bits, line = self.params
        return block in range(2, 33, 2) and bits in (*range(1, 25), 32, 64) and 0 < line <= 4096

    def encode(self, data: Bytes) -> Buffer | None:
        library = imagecodecs("szip")
        # Pixels of fewer bits than their bytes hold would lose a negative number's upper bits.
        if not self._usable() or self.params[2] not in (8, 16, 32, 64) or len(data) % (self.params[2] // 8):
            return None
        packed: bytes = library.szip_encode(data.data, *self.params, header=True, out=4 * len(data) + 8192)
        return packed if len(packed) < len(data) else None

    def decode(self, data: Bytes, limit: int) -> Buffer:
        library = imagecodecs("szip")
        check(self._usable(), "its parameters are impossible")
        check(len(data) > 4, "it is cut short")
        out = room(int.from_bytes(data[:4].data, "little"), limit)
        check(len(library.szip_decode(data[4:].data, *self.params, out=out)) == len(out), "it is cut short")
        return out


CODEC = Szip
