"""Blosc2 chunks through imagecodecs, whose releases for Python 3.11 differ from the later ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import UnsupportedError
from h5lite._filters.codec import Buffer, Bytes, as_bytes, check, imagecodecs, room
from h5lite._filters.codecs import blosc2_zfp
from h5lite._filters.codecs.blosc1 import as_items
from h5lite._filters.codecs.blosc2_frame import OWN_CODEC, STORED, ChunkHead, Frame, build, chunk_head

NDLZ, DELTA = 32, 3
_FILTERS_AT = 16
_BUILT_IN_FILTERS, _PLUGIN_FILTERS = {0, 1, 2, 3, 4}, {34, 35, 36}
_SPLIT_AS_THE_C_FILTER = 4


def _is_recent(library: Any) -> bool:
    return hasattr(library.BLOSC2, "CODEC")


def with_plugins(what: str) -> Any:
    library = imagecodecs("blosc2")
    if not _is_recent(library):
        raise UnsupportedError(
            f"imagecodecs {library.__version__} lacks Blosc2's {what}. On Python 3.12 or later, "
            "pip install --upgrade imagecodecs; or use another codec, such as 'blosc2-zstd'"
        )
    return library


def encode(data: Bytes, width: int, codec: int, level: int, shuffle: int, block_size: int = 0) -> bytes:
    library, items = imagecodecs("blosc2"), as_items(data, width)
    how = {"codec": codec, "filters": [shuffle]} if _is_recent(library) else {"compressor": codec, "shuffle": shuffle}
    sizes = {"typesize": items.itemsize, "blocksize": block_size}
    chunk: bytes = library.blosc2_encode(items, level, splitmode=_SPLIT_AS_THE_C_FILTER, numthreads=1, **how, **sizes)
    return chunk


def encode_delta(data: Bytes, width: int, codec: int, level: int, shuffle: int) -> bytes:
    """Older imagecodecs takes one filter, so apply the delta here. Within one block it is XOR with the item before."""
    width = as_items(data, width).itemsize
    word = 8 if width % 8 == 0 else width
    words = data.view(f"u{word}") if word in (2, 4, 8) else data
    changes = words.copy()
    changes[1:] ^= words[:-1]
    chunk = encode(changes.view(np.uint8), width, codec, level, shuffle, len(data))
    head = chunk_head(chunk)
    if head.flags & STORED or head.block_size < len(data):  # readers wouldn't undo this delta
        return encode(data, width, codec, level, shuffle)
    filters = bytes([0, 0, 0, 0, DELTA, shuffle])
    return chunk[:_FILTERS_AT] + filters + chunk[_FILTERS_AT + len(filters) :]


def ndlz_frame(data: Bytes, shape: tuple[int, ...], level: int, cell: int) -> bytes:
    """NDLZ codes only images of bytes, and learns their shape from the frame."""
    library = with_plugins("NDLZ codec")
    layout = {"chunkshape": shape, "blockshape": shape}
    frame: bytes = library.b2nd_encode(
        data.reshape(shape), level, codec=NDLZ, codec_meta=cell, filters=[0], numthreads=1, **layout
    )
    return frame


def decode(frame: Frame) -> Buffer:
    """The chunk's bytes, still in blocks if the frame has a grid."""
    if not len(frame.chunk):
        return np.zeros(frame.size, np.uint8)
    head = chunk_head(frame.chunk.data)
    check(head.size == frame.size and 0 < head.stored_size <= len(frame.chunk), "its sizes disagree")
    check(head.block_size > 0 and head.width and not head.more_flags & 0x88, "its head is impossible")
    library = imagecodecs("blosc2")
    if not head.flags & STORED and not head.more_flags & 0x70:  # neither plain, nor one repeated value
        if head.flags >> 5 == OWN_CODEC:
            return _decode_plugin(frame, head)
        # For numbers that it doesn't know, Blosc2 would go looking for a library to load.
        for number in set(head.filters) - _BUILT_IN_FILTERS:
            if number not in _PLUGIN_FILTERS:
                raise _unknown(f"filter {number}")
            with_plugins(f"filter {number}")
    plain: Buffer = library.blosc2_decode(frame.chunk.data, numthreads=1, out=room(head.size, frame.size))
    return plain


def _decode_plugin(frame: Frame, head: ChunkHead) -> Buffer:
    if head.codec in blosc2_zfp.NAMES:
        return blosc2_zfp.decode(frame, head)
    if head.codec != NDLZ or set(head.filters) - _BUILT_IN_FILTERS:
        raise _unknown(f"codec {head.codec}")
    library = with_plugins("NDLZ codec")
    block = frame.grid.block if frame.grid else ()
    check(len(block) == 2 and head.width == 1 and head.block_size == block[0] * block[1], "it is no image of bytes")
    # The library gets a frame of our own making, in which the blocks lie one below the other.
    shape = (head.size // block[1], block[1])
    return as_bytes(library.b2nd_decode(build(frame.chunk.tobytes(), 5, shape, block), numthreads=1).tobytes())


def _unknown(what: str) -> UnsupportedError:
    return UnsupportedError(f"h5lite doesn't have Blosc2's {what}. Rewrite the dataset with a program that has")
