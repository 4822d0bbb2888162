"""What counts as rows: a scalar, a mapping, a list of mappings, or anything that has a first axis."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from types import MappingProxyType
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dataspace import MAX_RANK
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.node import MAX_NESTING
from h5lite._values.cells import is_pandas, values_of
from h5lite._values.changes.markers import has_marker, marker_of
from h5lite._values.columns.indexes import as_series
from h5lite._values.python_types import registry

Specs = Mapping[Any, Spec]  # of the stored columns, by label

_LARGEST_EXACT = 1 << 53  # in a float
_NO_COLUMNS: Specs = MappingProxyType({})


def as_rows(value: Any, columns: Specs = _NO_COLUMNS) -> Any:
    """The value with its first axis. A scalar, or a mapping of scalars, is one row. `columns` are the stored ones."""
    if is_record(value):
        return _frame_of_mapping(flat_row(value, columns), columns)
    if is_records(value):
        return _frame_of_records([flat_row(row, columns) for row in value], columns)
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        return np.atleast_1d(value)
    if isinstance(value, range | deque):
        return list(value)
    if isinstance(value, bytes | bytearray) or has_rows(value):
        return value
    return np.array([value]) if type(value) in (bool, int, float, complex) else object_array([value])


def has_rows(value: Any) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "ndim", 0))


def is_record(row: Any) -> bool:
    """A mapping or a named tuple."""
    return isinstance(row, Mapping) or (isinstance(row, tuple) and hasattr(row, "_fields"))


def is_records(rows: Any) -> bool:
    return isinstance(rows, list | tuple) and bool(rows) and all(map(is_record, rows))


def flat_row(row: Any, columns: Collection[Any]) -> dict[Any, Any]:
    """A dict inside the row becomes columns such as "train.loss", unless a stored column takes it whole."""
    flat: dict[Any, Any] = {}
    for label, cell in _cells_of(row if isinstance(row, Mapping) else row._asdict(), (), columns):
        if label in flat:
            raise ConversionError(f"two of the row's keys both name the column {label!r}", "Rename one")
        flat[label] = cell
    return flat


def _cells_of(row: Mapping[Any, Any], outer: tuple[str, ...], columns: Collection[Any]) -> Iterator[tuple[Any, Any]]:
    if len(outer) > MAX_NESTING:
        raise ConversionError("this row contains itself, or is nested too deep", "Flatten it")
    for key, cell in row.items():
        path, label = (*outer, key), key
        if outer:
            label = path if path in columns else ".".join(path)
        is_nested = isinstance(cell, Mapping) and cell and all(isinstance(inner, str) for inner in (key, *cell))
        if is_nested and label not in columns:
            yield from _cells_of(cell, path, columns)
        else:
            yield label, cell


def _frame_of_mapping(value: dict[Any, Any], columns: Specs) -> Any:
    import pandas as pd

    if not all(map(has_rows, value.values())):
        return pd.DataFrame({key: _one_cell(cell, columns.get(key)) for key, cell in value.items()})
    for key, column in value.items():
        if getattr(column, "ndim", 1) > 1:
            raise ConversionError(f"the column {key!r} has {column.ndim} axes", "Append each array under its own name")
    if len({len(column) for column in value.values()}) > 1:
        raise ConversionError("these columns differ in length", "Give each the same number of rows")
    indexes = [column.index for column in value.values() if is_pandas(column, "Series")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ConversionError("these Series differ in their index", "Join them into a DataFrame first")
    frame = pd.DataFrame({key: as_series(column_values(column, columns.get(key))) for key, column in value.items()})
    return frame.set_axis(indexes[0]) if indexes else frame


def _would_lose_a_gap(cells: list[Any], stored: Spec | None) -> bool:
    """Whether a typed array of them would lose what a stored column of objects keeps: a gap's class."""
    import pandas as pd

    if stored is None or not has_marker(stored):
        return False
    is_gap = pd.isna(object_array(cells))
    return bool(is_gap.all() if stored.type == "none" else is_gap.any())


def column_values(column: Any, stored: Spec | None = None) -> Any:
    if isinstance(column, list | tuple):
        column = _column_of(list(column), stored)
    elif np.ma.isMaskedArray(column) and column.dtype.kind in "iub":
        column = _column_of(column.tolist())
    return values_of(column) if is_pandas(column, "Series", "Index") else column


def series_of(cells: Mapping[Any, Any], stored: Spec) -> Any:
    import pandas as pd

    return as_series(column_values(list(cells.values()), stored), pd.Index(list(cells)))


def one_row(cells: Mapping[Any, Any]) -> Any:
    import pandas as pd

    return pd.DataFrame({key: _one_cell(cell) for key, cell in cells.items()})


def _one_cell(cell: Any, stored: Spec | None = None) -> Any:
    import pandas as pd

    if cell is np.ma.masked:
        cell = None
    elif isinstance(cell, np.ndarray) and not cell.ndim:
        cell = cell[()]
    if _would_lose_a_gap([cell], stored):
        return _column_of([cell], stored)
    is_typed = pd.api.types.is_scalar(cell) and cell is not pd.NaT  # a lone NaT says nothing of its column's type
    return pd.Series([cell]) if is_typed else pd.Series(object_array([cell]), dtype=object)


def by_position(value: Any, columns: list[Any], specs: list[Spec]) -> Any:
    """A plain tuple is one row of these columns, and a list of them as many. Any other value is given back."""
    import pandas as pd

    rows = value if isinstance(value, list) else [value]
    if not rows or not all(type(row) is tuple and not is_records(row) for row in rows):
        return value
    for row in rows:
        if len(row) != len(columns):
            raise ConversionError(f"the rows have {len(columns)} columns, and a tuple {len(row)}", "Give one for each")
    frame = _frame_of_records([dict(enumerate(row)) for row in rows], dict(enumerate(specs)))
    return frame.set_axis(pd.Index(object_array(columns)), axis=1)


def _frame_of_records(rows: list[dict[Any, Any]], columns: Specs) -> Any:
    import pandas as pd

    keys = dict.fromkeys(chain.from_iterable(rows))
    return pd.DataFrame({key: _column_of([row.get(key) for row in rows], columns.get(key)) for key in keys})


def _column_of(cells: list[Any], stored: Spec | None = None) -> Any:
    """pandas' own guess, unless that would pass integers through floats, take True for 1, or change a gap's class."""
    import pandas as pd

    if stored is not None and _would_lose_a_gap(cells, stored):  # None is a gap of whatever class is stored
        return as_series(object_array([marker_of(stored) if cell is None else cell for cell in cells]))
    if any(map(has_rows, cells)):
        return as_series(object_array(cells))
    integers = [cell for cell in cells if isinstance(cell, int | np.integer | np.bool_)]
    if not integers:
        return pd.Series(cells)
    has_large = any(abs(int(cell)) > _LARGEST_EXACT for cell in integers)
    if has_large:
        cells = [None if isinstance(cell, float) and cell != cell else cell for cell in cells]
    present = [cell for cell in cells if cell is not None]
    booleans = sum(isinstance(cell, bool | np.bool_) for cell in integers)
    if 0 < booleans < pd.notna(object_array(cells)).sum() or (has_large and len(integers) < len(present)):
        return as_series(object_array(cells))
    if not has_large:
        return pd.Series(pd.array(cells) if len(present) < len(cells) else cells)
    numbers = object_array([cell if cell is None else int(cell) for cell in cells])
    spec, data = registry.unpack(numbers)
    holder = "nullable" if len(present) < len(cells) else None
    return as_series(registry.pack(Spec(spec.type, holder), data) if registry.is_number(spec) else numbers)


def nest_array(items: list[Any] | tuple[Any, ...], most_axes: int = MAX_RANK) -> Array:
    """An object array of a nest of lists and arrays, with as many axes as are rectangular."""
    flat, shape = list(items), [len(items)]
    while len(shape) < most_axes and flat and all(map(_is_nest, flat)) and len(set(map(len, flat))) == 1:
        shape.append(len(flat[0]))
        flat = list(chain.from_iterable(flat))
    return object_array(flat, tuple(shape))


def _is_nest(item: Any) -> bool:
    return type(item) in (list, tuple) or (type(item) is np.ndarray and item.ndim > 0)


def array_of(rows: Any, most_axes: int = MAX_RANK) -> Any:
    """The numpy or pandas array of anything that has rows."""
    if isinstance(rows, list | tuple):
        return nest_array(rows, most_axes)
    if is_pandas(rows, "DataFrame"):
        if len(set(rows.dtypes)) > 1:
            raise ConversionError("the stored value is an array, and these columns differ in type", "Convert them")
        return rows.to_numpy()
    return values_of(rows) if is_pandas(rows, "Series", "Index") else rows


def most_axes_for(spec: Spec, rank: int) -> int:
    """Where each cell may be a list itself, a nest has no more axes than the dataset."""
    return rank if spec.type in ("sequence", "mixed", "foreign") else MAX_RANK
