"""Row and column labels on the way out of a file."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._objects.nodes.node import not_found
from h5lite._objects.nodes.source import Source
from h5lite._values.cells import Spec, advice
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
    return (
        list(index)
        if isinstance(index, pd.MultiIndex)
        else [None if gap else item for item, gap in zip(index.tolist(), index.isna())]
    )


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


def read_index(source: Source, described: Spec, size: int, rows: range | Any, levels: list[Any] | None = None) -> Any:
    """The row labels: the leading columns if there are any, else a text scale, else the rows' numbers."""
    import pandas as pd

    scale = None if levels or "range" in described else scale_of(source, 0, size)
    if scale:
        levels = [read_labels(scale, rows)]
    with advice:
        if not levels:
            start, step = described.get("range", (0, 1))
            numbers = pd.RangeIndex(start, start + step * size, step)
            levels = [
                numbers[slice(rows.start, rows.stop if rows.stop >= 0 else None, rows.step) if rows else slice(0)]
                if isinstance(rows, range)
                else numbers.take(rows)
            ]
        return literals.restore_index(levels, described)


def as_series(values: Any, index: Any = None, name: Any = None) -> Any:
    import pandas as pd

    return pd.Series(values, index, object if values.dtype == object else None, name, copy=False)
