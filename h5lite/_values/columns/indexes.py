"""Row and column labels on the way out of a file."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import IndexHint
from h5lite._objects.nodes.node import not_found
from h5lite._objects.nodes.source import Source
from h5lite._values.columns import literals
from h5lite._values.columns.slots import read_labels, scale_of
from h5lite._values.python_types.iso8601 import DATE_UNITS


def as_list(values: Any) -> list[Any]:
    """Labels as Python objects, with None for what is missing."""
    if isinstance(values, np.ndarray) and values.dtype.kind not in "mM":
        return list(values.tolist())
    if isinstance(values, np.ndarray) and np.datetime_data(values.dtype)[0] in DATE_UNITS:
        return list(values.tolist())
    import pandas as pd

    index = values if isinstance(values, pd.Index) else literals.as_index(values)
    if isinstance(index, pd.MultiIndex):
        return list(index)
    return [None if gap else item for item, gap in zip(index.tolist(), index.isna())]


def column_positions(labels: Any, wanted: list[Any]) -> list[int]:
    from pandas.errors import InvalidIndexError

    found: list[int] = []
    for label in wanted:
        try:
            where = labels.get_loc(label)
        except (KeyError, TypeError, InvalidIndexError):
            texts = list(map(str, labels))  # as h5_names gives them
            where = [at for at, text in enumerate(texts) if isinstance(label, str) and text == label]
            if not where:
                raise not_found(f"column as {label!r}", str(label), texts, "h5_names") from None
        found += np.atleast_1d(np.arange(len(labels))[where]).tolist()
    return found


def read_index(
    source: Source, described: IndexHint, size: int, rows: range | Any, levels: list[Any] | None = None
) -> Any:
    """The row labels: the leading columns if there are any, else a text scale, else the rows' numbers."""
    if levels:
        return literals.restore_index(levels, described)
    scale = None if described.numbering else scale_of(source, 0, size)
    labels = read_labels(scale, rows) if scale else _row_numbers(described, size, rows)
    return literals.restore_index([labels], described)


def _row_numbers(described: IndexHint, size: int, rows: range | Any) -> Any:
    import pandas as pd

    start, step = described.numbering or (0, 1)
    if max(abs(start), abs(start + step * (size - 1))) >> 63:
        raise StaleHintError
    numbers = pd.RangeIndex(start, start + step * size, step)
    if not isinstance(rows, range):
        return numbers.take(rows)
    if not rows:
        return numbers[:0]
    return numbers[rows.start : rows.stop if rows.stop >= 0 else None : rows.step]


def as_series(values: Any, index: Any = None, name: Any = None) -> Any:
    import pandas as pd

    return pd.Series(values, index, object if values.dtype == object else None, name, copy=False)
