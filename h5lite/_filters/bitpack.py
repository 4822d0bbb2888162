"""Unsigned integers of 1 to 63 bits, end to end and highest bit first.

Eight of them fill whole bytes, so each has a fixed place in its group of eight, and moves for all groups at once.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from h5lite._filters.codec import Bytes
from h5lite._format.cursor import steps_to_cover


def pack(values: NDArray[np.uint64], bits: int) -> Bytes:
    """Padded with zeros to a multiple of eight values."""
    groups = np.concatenate([values, np.zeros(-len(values) % 8, np.uint64)]).reshape(-1, 8)
    words = np.zeros((steps_to_cover(bits, 8), len(groups)), np.uint64)
    for index in range(8):
        word, start = divmod(index * bits, 64)
        high = groups[:, index] << np.uint64(64 - bits)
        words[word] |= high >> np.uint64(start)
        if start + bits > 64:
            words[word + 1] |= high << np.uint64(64 - start)
    return np.ascontiguousarray(words.T, ">u8").view(np.uint8)[:, :bits].ravel()


def unpack(data: Bytes, bits: int, count: int) -> NDArray[np.uint64]:
    groups = steps_to_cover(count, 8)
    padded = np.zeros(groups * bits + 16, np.uint8)
    padded[: min(len(data), groups * bits)] = data[: groups * bits]
    words = np.ndarray((steps_to_cover(bits, 8), groups), ">u8", padded.data, strides=(8, bits)).astype(
        np.uint64, order="C"
    )
    out = np.empty((groups, 8), np.uint64)
    for index in range(8):
        word, start = divmod(index * bits, 64)
        high = words[word] << np.uint64(start)
        if start + bits > 64:
            high |= words[word + 1] >> np.uint64(64 - start)
        out[:, index] = high >> np.uint64(64 - bits)
    return out.ravel()[:count]
