"""Whether two values are the same in class, type and content. In doubt they are not."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._values.cells import is_pandas


def is_same(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, dict):
        return is_same(list(first.items()), list(second.items()))
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(is_same, first, second))
    if isinstance(first, np.ndarray | np.generic):
        return _same_arrays(np.asanyarray(first), np.asanyarray(second))
    if is_pandas(first, "DataFrame", "Series", "Index") or hasattr(first, "isna"):
        return _same_pandas(first, second)
    if hasattr(first, "indptr"):  # a compressed sparse matrix
        return all(
            is_same(getattr(first, part), getattr(second, part)) for part in ("shape", "indptr", "indices", "data")
        )
    return first is second or repr(first) == repr(second)


def _same_arrays(first: Any, second: Any) -> bool:
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    if isinstance(first, np.ma.MaskedArray):
        masks = np.ma.getmaskarray(first), np.ma.getmaskarray(second)
        return _same_arrays(*masks) and _same_arrays(first.compressed(), second.compressed())
    if first.dtype.names:
        return all(_same_arrays(first[name], second[name]) for name in first.dtype.names)
    if first.dtype.hasobject:
        return is_same(first.tolist(), second.tolist())
    ours, theirs = (np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in (first, second))
    return np.array_equal(ours, theirs)


def _same_pandas(first: Any, second: Any) -> bool:
    if is_pandas(first, "DataFrame"):
        pairs = ((a.array, b.array) for (_, a), (_, b) in zip(first.items(), second.items()))
        return is_same(first.axes, second.axes) and all(is_same(*pair) for pair in pairs)
    if is_pandas(first, "Series"):
        return is_same([first.name, first.index, first.array], [second.name, second.index, second.array])
    if is_pandas(first, "Index"):
        return bool(first.identical(second))
    if is_pandas(first, "Categorical"):
        return is_same(
            [first.ordered, first.categories, first.codes], [second.ordered, second.categories, second.codes]
        )
    if first.dtype != second.dtype:
        return False
    is_numpy = type(first).__name__ == "NumpyExtensionArray"  # whose `equals` takes 1 for True, and 0.0 for -0.0
    return _same_arrays(np.asarray(first), np.asarray(second)) if is_numpy else bool(first.equals(second))
