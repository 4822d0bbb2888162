"""Filter 32003, in the layout of snappy-cuda, which registered it. Plain Snappy, from R's h5lite 2.1, reads too.

The layout is the whole size and the block size as varints, then each block's size and its Snappy elements.
"""

from __future__ import annotations

from typing import ClassVar

from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, Params, Request, check, imagecodecs, room

_BLOCK = 32768


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _read_varint(data: memoryview, at: int) -> tuple[int, int]:
    """The value and where it ends; zero if there is none."""
    value = 0
    for index, byte in enumerate(data[at : at + 5]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, at + index + 1
    return 0, at


def _blocks(data: memoryview, size: int, at: int) -> bytes | None:
    """All the blocks' elements, if `data` is laid out in blocks to its last byte."""
    step, at = _read_varint(data, at)
    if not step:
        return None
    blocks = []
    for _ in range(0, size, step):
        end = at + 4 + int.from_bytes(data[at : at + 4], "little")
        if end > len(data):
            return None
        blocks.append(data[at + 4 : end])
        at = end
    return b"".join(blocks) if at == len(data) else None


class Snappy(Codec):
    forms: ClassVar = {"snappy": None}
    stored_name = "snappy"
    needs_imagecodecs = wants_shuffle = True

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params:
        return ()

    def details(self) -> str:
        return ""

    def encode(self, data: Bytes) -> Buffer:
        library = imagecodecs("snappy")
        parts = [_varint(len(data)), _varint(_BLOCK)]
        for start in range(0, len(data), _BLOCK):
            block = data[start : start + _BLOCK]
            elements = library.snappy_encode(block.data)[len(_varint(len(block))) :]
            parts += [len(elements).to_bytes(4, "little"), elements]
        return b"".join(parts)

    def decode(self, data: Bytes, limit: int) -> Buffer:
        library = imagecodecs("snappy")
        size, at = _read_varint(data.data, 0)
        check(size, "it states no size")
        out = room(size, limit)
        # Elements only look back, so those of all the blocks make one plain stream.
        elements = _blocks(data.data, size, at)
        if elements is not None:
            try:
                library.snappy_decode(_varint(size) + elements, out=out)
                return out
            except library.SnappyError:
                pass  # a plain stream can look like blocks by chance
        library.snappy_decode(data.data, out=out)
        return out


CODEC = Snappy
