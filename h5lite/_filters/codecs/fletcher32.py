"""Filter 3: a checksum after the data."""

from __future__ import annotations

import numpy as np

from h5lite._filters.codec import Buffer, Bytes, Codec, check
from h5lite._format.cursor import round_up

_MODULUS = 65535
_ROW = 512  # words


def fletcher32(data: Bytes) -> int:
    """Over big-endian words: their sum, and the sum of their running sums."""
    count = (len(data) + 1) // 2
    # Leading zeros change neither sum. In rows, a word's weight splits into its row's and its column's.
    padded = np.zeros(round_up(count, _ROW) * 2, np.uint8)
    start = len(padded) - 2 * count
    padded[start : start + len(data)] = data
    words = padded.view(">u2").reshape(-1, _ROW)
    rows, columns = words.sum(axis=1, dtype=np.uint32), words.sum(axis=0, dtype=np.int64)
    if not rows.any():
        return 0
    rows_below = np.arange(len(rows) - 1, -1, -1, dtype=np.int64)
    first = int(columns.sum())
    second = _ROW * int(rows % _MODULUS @ (rows_below % _MODULUS))
    second += int(columns % _MODULUS @ np.arange(_ROW, 0, -1, dtype=np.int64))
    # libhdf5 folds the carries back in, so a sum that isn't zero ends in 1..65535.
    return (second % _MODULUS or _MODULUS) << 16 | (first % _MODULUS or _MODULUS)


class Fletcher32(Codec):
    growth = 4

    def encode(self, data: Bytes) -> Buffer:
        return b"".join((data.data, fletcher32(data).to_bytes(4, "little")))

    def decode(self, data: Bytes, limit: int) -> Buffer:
        check(len(data) >= 4, "it has no checksum")
        body, right = data[:-4], fletcher32(data[:-4]).to_bytes(4, "little")
        swapped = bytes([right[1], right[0], right[3], right[2]])  # as HDF5 wrote it before 1.6.3
        check(data[-4:].tobytes() in (right, swapped), "its checksum is wrong")
        return body


CODEC = Fletcher32
