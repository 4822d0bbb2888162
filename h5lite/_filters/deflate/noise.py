"""Noise: the leading byte planes of a chunk that no deflater could shrink, such as the low bytes of measured floats."""

from __future__ import annotations

from itertools import takewhile

import numpy as np

from h5lite._filters.codec import Bytes

WINDOW = 32768  # how far back a match may reach
_SAMPLE = 4096
_MOST_CHI_SQUARED = 560  # of a sample's histogram. Noise gives 255, and at this a code would save under 1%
_WIDEST_NUMBER = 8
_ANCHOR = 0x5A  # any byte would do, since all are equally common
_MOST_REPEATS = 0.06  # noise gives 0.002, and a match of three bytes saves next to nothing


def count_noisy(planes: Bytes) -> int:
    """How many of these rows, from the first, have an even histogram and no matches."""
    if planes.shape[1] < _SAMPLE:
        return 0
    even = len(list(takewhile(_is_even, planes)))
    if not even:
        return 0
    if len(planes) > _WIDEST_NUMBER or even <= 2 or planes.shape[1] <= WINDOW:  # a short row may repeat the last
        return _count_unrepeated(_repeats(planes[:even]))
    # What repeats in a number repeats in its lowest or its highest bytes.
    lowest, highest = _repeats(planes[:1]), _repeats(planes[even - 1 : even])
    if _count_unrepeated(lowest + highest) == 2:
        return even
    return _count_unrepeated(lowest + _repeats(planes[1 : even - 1]) + highest)


def _count_unrepeated(shares: list[float]) -> int:
    return len(list(takewhile(lambda share: share <= _MOST_REPEATS, shares)))


def _is_even(plane: Bytes) -> bool:
    stride = len(plane) // _SAMPLE | 1  # odd, so as not to keep step with an array's rows
    sample = plane[::stride]
    counts = np.bincount(sample)
    return bool(counts @ counts * 256 / len(sample) - len(sample) < _MOST_CHI_SQUARED)


def _repeats(planes: Bytes) -> list[float]:
    """For each row, the share of three-byte strings that occur within the window before too.

    A sample by position would miss the other copy, so this one is by content: the strings that start with the anchor.
    """
    data, length = planes.ravel(), planes.shape[1]
    starts = np.flatnonzero(data[:-2] == _ANCHOR)
    # With its other two bytes above its position, each string sorts next to its previous occurrence.
    keys = np.ndarray((len(data) - 2,), "<u2", data.data, 1, (1,))[starts].astype(np.int64) << 40 | starts
    keys.sort()
    repeated = keys[1:][keys[1:] - keys[:-1] <= WINDOW] % 2**40
    shares: list[float] = (np.bincount(repeated // length, minlength=len(planes)) * (256 / length)).tolist()
    return shares
