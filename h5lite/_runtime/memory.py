"""Memory for the columns of a result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_IN_HUGE_PAGES = 1 << 22  # numpy asks the system for them from this size on


def empty_arrays(shape: tuple[int, ...], dtypes: Sequence[np.dtype[Any]]) -> list[NDArray[Any]]:
    """One for each dtype. Like ones share a block if only that gets huge pages, which take 40% of the time to fill."""
    blocks = {}
    for dtype, count in Counter(dtypes).items() if len(dtypes) > 1 else ():
        size = prod(shape) * dtype.itemsize
        if dtype.kind in "iuf" and size < _LEAST_IN_HUGE_PAGES <= count * size:
            blocks[dtype] = iter(np.empty((count, *shape), dtype))
    return [next(blocks[dtype]) if dtype in blocks else np.empty(shape, dtype) for dtype in dtypes]
