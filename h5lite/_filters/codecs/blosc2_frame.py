"""Blosc2's container around one chunk: a MessagePack header of fixed layout, the chunk, an index and a trailer."""

from __future__ import annotations

import math
import struct
from typing import NamedTuple

import numpy as np

from h5lite._filters.codec import Bytes, check
from h5lite._format.cursor import steps_to_cover

_MAGIC = b"\x9e\xa8b2frame\0"
_SIZES = struct.Struct(">xixQ5xxqxqxi")  # after the magic: header, frame, plain data, stored data, item
_LAYERS_AT = 87
_LAYER_NAME = b"\xa4b2nd\xd2"
# A Blosc2 chunk that holds one offset, zero; then a trailer with no metadata and no fingerprint.
_INDEX = struct.pack("<4B3i24x", 5, 1, 7, 8, 8, 8, 40)
_TRAILER = b"\x94\x01\x93\xcd\0\x06\xde\0\0\xdc\0\0\xce\0\0\0\x23\xd8" + bytes(17)
STORED, UNSPLIT = 2, 16  # chunk flags
OWN_CODEC = 6  # in their top three bits: the codec's number is in `codec`


class ChunkHead(NamedTuple):
    version: int
    codec_version: int
    flags: int
    width: int
    size: int
    block_size: int
    stored_size: int
    filters: bytes
    codec: int
    meta: int
    more_flags: int


CHUNK_HEAD = struct.Struct("<4B3i6s2B7xB")


def chunk_head(chunk: bytes | memoryview) -> ChunkHead:
    return ChunkHead(*CHUNK_HEAD.unpack_from(chunk))


class Grid(NamedTuple):
    """The b2nd layer: the chunk is an array of this shape, held as padded blocks."""

    shape: tuple[int, ...]
    block: tuple[int, ...]

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(steps_to_cover(size, step) for size, step in zip(self.shape, self.block))

    def assemble(self, data: Bytes, width: int) -> Bytes:
        rank = len(self.shape)
        blocks = data.view(f"V{width}").reshape(*self.counts, *self.block)
        paired = blocks.transpose([axis + offset for axis in range(rank) for offset in (0, rank)])
        whole = paired.reshape([count * step for count, step in zip(self.counts, self.block)])
        return np.ascontiguousarray(whole[tuple(map(slice, self.shape))]).ravel().view(np.uint8)


class Frame(NamedTuple):
    chunk: Bytes  # empty if all its bytes are zero
    size: int  # of the chunk once decoded
    width: int
    grid: Grid | None


def _numbers(tag: bytes, code: str, values: tuple[int, ...]) -> bytes:
    return bytes([0x90 + len(values)]) + b"".join(tag + struct.pack(code, value) for value in values)


def _layers(shape: tuple[int, ...], block: tuple[int, ...], width: int) -> bytes:
    if not shape:
        return b"\x93\xcd\0\x07\xde\0\0\xdc\0\0"
    dtype = f"|V{width}".encode()
    layer = bytes([0x97, 0, len(shape)]) + _numbers(b"\xd3", ">q", shape) + _numbers(b"\xd2", ">i", shape)
    layer += _numbers(b"\xd2", ">i", block)
    layer += b"\0\xdb" + struct.pack(">i", len(dtype)) + dtype
    index = b"\x93\xcd\0\x11\xde\0\x01" + _LAYER_NAME + struct.pack(">i", _LAYERS_AT + 20)
    return index + b"\xdc\0\x01\xc6" + struct.pack(">i", len(layer)) + layer


def build(chunk: bytes, level: int, shape: tuple[int, ...] = (), block: tuple[int, ...] = ()) -> bytes:
    """With a shape, the frame gets a b2nd layer: by default, of one block."""
    head = chunk_head(chunk)
    layers = _layers(shape, block or shape, head.width)
    start = _LAYERS_AT + len(layers)
    total = start + len(chunk) + len(_INDEX) + len(_TRAILER)
    fields = (
        struct.pack(">BiBQ", 0xD2, start, 0xCF, total),
        bytes([0xA4, 0x12, 0, level << 4 | min(head.codec, OWN_CODEC), 3]),
        struct.pack(">BqBq", 0xD3, head.size, 0xD3, len(chunk)),
        struct.pack(">BiBiBi", 0xD2, head.width, 0xD2, head.block_size, 0xD2, head.size),
        b"\xd1\0\x01\xd1\0\x01\xc2\xd8\x06",  # one thread each way, no trailing metadata, six filters
        struct.pack("6s2B8x", head.filters, head.codec, head.meta),
    )
    return b"".join([_MAGIC, *fields, layers, chunk, _INDEX, _TRAILER])


def parse(data: Bytes, limit: int) -> Frame:
    check(data[: len(_MAGIC)].tobytes() == _MAGIC, "it is no Blosc2 frame")
    start, total, size, stored, width = _SIZES.unpack_from(data.data, len(_MAGIC))
    check(_LAYERS_AT <= start <= start + stored <= total <= len(data), "it is cut short")
    grid = _grid(data[:start].tobytes())
    if grid:
        check(width > 0 and math.prod(grid.shape) * width <= limit, "its shape is too large")
        padded = math.prod(grid.counts) * math.prod(grid.block) * width
        check(size == padded <= 16 * limit + 65536, "its blocks don't suit its shape")
    else:
        check(0 < size <= limit, f"it claims {size} bytes, and at most {limit} fit")
    return Frame(data[start : start + stored], size, width, grid)


def _grid(header: bytes) -> Grid | None:
    found = header.find(_LAYER_NAME, _LAYERS_AT)
    if found < 0:
        return None
    at = struct.unpack_from(">I", header, found + len(_LAYER_NAME))[0] + 7  # past its size, field count and version
    rank = header[at]
    sizes = struct.unpack_from(f">x{'xq' * rank}x{'xi' * rank}x{'xi' * rank}", header, at + 1)
    shape, chunk, block = sizes[:rank], sizes[rank : 2 * rank], sizes[2 * rank :]
    check(rank and shape == chunk and min(sizes) > 0, "its shape is not that of one chunk")
    return Grid(shape, block)
