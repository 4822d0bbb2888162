"""A table's row labels: which index needs no storing, how another becomes columns, and how it comes back."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from h5lite._format.dtypes import Array
from h5lite._hints.specs import IndexHint
from h5lite._values.cells import is_pandas
from h5lite._values.columns import literals
from h5lite._values.own_classes import label_values


def is_default_index(index: Any, growing: bool = False) -> bool:
    """An unnamed range from 0. In the first rows of a log, integers that count them are as good."""
    if index.nlevels > 1 or index.name is not None or is_pandas(index, "MultiIndex"):
        return False
    if is_pandas(index, "RangeIndex"):
        return range(index.start, index.stop, index.step) == range(len(index))
    is_integer = isinstance(index.dtype, np.dtype) and index.dtype.kind in "iu"
    return growing and is_integer and np.array_equal(index, np.arange(len(index)))


def index_levels(index: Any) -> list[Any]:
    return [label_values(index.get_level_values(number)) for number in range(index.nlevels)]


def level_labels(index: Any) -> list[Any]:
    """What the levels are called as columns, which is what `reset_index` calls them."""
    if index.nlevels == 1 and index.name is None:
        return ["index"]
    return [f"level_{number}" if name is None else name for number, name in enumerate(index.names)]


def describe_as_columns(index: Any) -> IndexHint:
    step = index.step if is_pandas(index, "RangeIndex") else None
    return literals.describe_index(index)._replace(columns=index.nlevels, step=step)


def _even_step(numbers: range | Array) -> int | None:
    """The one difference between two or more numbers."""
    if len(numbers) < 2:
        return None
    if isinstance(numbers, range):
        return numbers.step
    first, last, step = int(numbers[0]), int(numbers[-1]), int(numbers[1]) - int(numbers[0])
    is_even = step and last - first == step * (len(numbers) - 1) and (np.diff(numbers) == numbers[1] - numbers[0]).all()
    return step if is_even else None


def as_picked(index: Any, described: IndexHint, rows: range | Array) -> Any:
    """As in pandas, evenly spaced rows of a range are a range, and those of regular times have a frequency."""
    import pandas as pd
    from pandas.tseries.frequencies import to_offset

    if described.step is not None and described.columns == 1 and index.dtype == np.int64:
        step = _even_step(index.to_numpy()) if len(index) > 1 else described.step
        start = int(index[0]) if len(index) else 0
        if step is not None and max(abs(start + step * len(index)), abs(step)) < 1 << 63:
            return pd.RangeIndex(start, start + step * len(index), step, name=index.name)
    if described.freq is not None and is_pandas(index, "DatetimeIndex", "TimedeltaIndex") and index.freq is None:
        with suppress(ValueError, TypeError):  # rows were appended or deleted out of step
            return type(index)(index, freq=to_offset(literals.from_literal(described.freq)) * (_even_step(rows) or 1))
    return index
