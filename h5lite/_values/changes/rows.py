"""What counts as rows, and how their columns and index line up with a stored value's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.ragged import object_array
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, MixedError, is_pandas, values_of
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_series
from h5lite._values.groups.writer import flatten
from h5lite._values.python_types import objects, registry
from h5lite._values.tables.reader import TableView
from h5lite._values.tables.writer import index_levels, is_row_count


def as_rows(value: Any) -> Any:
    """The value with its first axis: a scalar, or a mapping of scalars, is one row."""
    if isinstance(value, Mapping):
        return _frame_of_mapping(value)
    if isinstance(value, np.generic | np.ndarray) and not value.ndim:
        return np.atleast_1d(value)
    if isinstance(value, list | tuple | bytes | bytearray) or hasattr(value, "ndim"):
        return value
    return np.array([value]) if type(value) in (bool, int, float, complex) else object_array([value])


def _frame_of_mapping(value: Mapping[Any, Any]) -> Any:
    import pandas as pd

    if not all(isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) for cell in value.values()):
        return pd.DataFrame({key: _one_cell(cell) for key, cell in value.items()})
    for key, column in value.items():
        if getattr(column, "ndim", 1) > 1:
            raise ConversionError(f"the column {key!r} has {column.ndim} axes. Append each array under its own name")
    if len({len(column) for column in value.values()}) > 1:
        raise ConversionError("these columns differ in length. Give each the same number of rows")
    indexes = [column.index for column in value.values() if is_pandas(column, "Series")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ConversionError("these Series differ in their index. Join them into a DataFrame first")
    columns = {key: _column_values(column) for key, column in value.items()}
    frame = pd.DataFrame({key: as_series(values) for key, values in columns.items()})
    return frame.set_axis(indexes[0]) if indexes else frame


def _column_values(column: Any) -> Any:
    if isinstance(column, list | tuple) or (np.ma.isMaskedArray(column) and column.dtype.kind in "iub"):
        column = _column_of(column.tolist() if isinstance(column, np.ndarray) else list(column))
    return values_of(column) if is_pandas(column, "Series", "Index") else column


def _one_cell(cell: Any) -> Any:
    import pandas as pd

    cell = None if cell is np.ma.masked else cell[()] if isinstance(cell, np.ndarray) and not cell.ndim else cell
    is_typed = pd.api.types.is_scalar(cell) and cell is not pd.NaT  # a lone NaT says nothing of its column's type
    return pd.Series([cell]) if is_typed else pd.Series(object_array([cell]), dtype=object)


def is_records(rows: Any) -> bool:
    return isinstance(rows, list | tuple) and bool(rows) and all(isinstance(row, Mapping) for row in rows)


def frame_of_records(rows: Any) -> Any:
    """A list of dicts. Each column is typed as a list would be, so that an integer beside a None stays exact."""
    import pandas as pd

    keys = dict.fromkeys(key for row in rows for key in row)
    return pd.DataFrame({key: _column_of([row.get(key) for row in rows]) for key in keys})


def _column_of(cells: list[Any]) -> Any:
    """pandas' own guess, unless that would pass integers through floats."""
    import pandas as pd

    integers = [cell for cell in cells if isinstance(cell, int | np.integer | np.bool_)]
    has_large = any(abs(int(cell)) > 1 << 53 for cell in integers)
    if has_large:
        cells = [None if isinstance(cell, float) and cell != cell else cell for cell in cells]
    gaps = sum(cell is None for cell in cells)
    if not has_large:
        return pd.Series(pd.array(cells) if gaps and integers else cells)
    if len(integers) + gaps < len(cells):
        return as_series(object_array(cells))  # storing it names the two kinds
    numbers = object_array([cell if cell is None else int(cell) for cell in cells])
    spec, data = registry.unpack(numbers)
    holder = "nullable" if gaps else None
    return as_series(registry.pack(Spec(spec.type, holder), data) if registry.is_number(spec) else numbers)


def labels_of(rows: Any) -> Any:
    """The rows' index, or None if they have none that says more than their count."""
    index = rows if is_pandas(rows, "MultiIndex") else rows.index if is_pandas(rows, "DataFrame", "Series") else None
    return None if index is None or is_row_count(index) else index


def cells_of(rows: Any) -> Cells:
    if isinstance(rows, list | tuple):
        items, shape, _ = flatten(rows)
        return objects.unpack(items, shape, registry.unpack, is_list=True)
    if is_pandas(rows, "DataFrame"):
        if len(set(rows.dtypes)) > 1:
            raise MixedError("the stored value is an array, and these columns differ in type. Convert them to one")
        return registry.unpack(rows.to_numpy())
    return registry.unpack(values_of(rows) if is_pandas(rows, "Series", "Index") else rows)


def matching(stored: list[Any], given: list[Any]) -> list[int]:
    """For each stored column, its position among the given ones."""
    if len(stored) == len(given) and all(a == b or (a is None and b != b) for a, b in zip(stored, given)):
        return list(range(len(given)))
    places, known = {label: at for at, label in enumerate(given)}, set(stored)
    lacking = [label for label in stored if label not in places]
    extra = [label for label in given if label not in known]
    if lacking or extra or not len(places) == len(given) == len(stored):
        faults = " and ".join(f"{what} {found[:5]}" for what, found in (("lack", lacking), ("add", extra)) if found)
        way_out = "To add a column, write the frame anew" if extra else "Give them the stored columns, with reindex"
        raise ConversionError(f"the new rows {faults or 'repeat a label'}. {way_out}")
    return [places[label] for label in stored]


def _index_columns(view: TableView, rows: Any) -> list[Any]:
    if not view.levels:
        return []
    names = list(map(literals.from_literal, view.described.names or [None] * view.levels))
    index = labels_of(rows)
    if index is None:
        if names != [None] or registry.family_of(view.slots[0].spec) not in ("int", "uint"):
            raise ConversionError(
                f"the stored rows have an index, named {names}, and these have none. Use set_index or rename_axis first"
            )
        # The stored labels are no row count, or they wouldn't be stored. So keep the new ones unless they are one.
        has_own = is_pandas(rows, "DataFrame", "Series") and not is_pandas(rows.index, "RangeIndex")
        return index_levels(rows.index) if has_own else [np.arange(view.rows[0], view.rows[0] + len(rows))]
    if index.nlevels != view.levels:
        raise ConversionError(f"the stored index has {view.levels} levels, and this has {index.nlevels}. Use set_index")
    levels, given = index_levels(index), list(index.names)
    if all(ours is None or theirs is None or ours == theirs for ours, theirs in zip(names, given)):
        return levels
    if set(names) != set(given) or len(set(names)) < len(names):
        raise ConversionError(f"the stored index is named {names}, and this one {given}. Use rename_axis first")
    return [levels[given.index(name)] for name in names]


def _data_columns(view: TableView, rows: Any) -> list[Any]:
    if view.container == "index" and is_pandas(rows, "MultiIndex"):
        return []
    if view.container == "series" and not is_pandas(rows, "DataFrame"):
        return [values_of(rows) if is_pandas(rows, "Series") else registry.pack(*cells_of(rows))]
    if is_pandas(rows, "DataFrame") and view.container not in ("series", "index"):
        arrays = [values_of(column) for _, column in rows.items()]
        return [arrays[at] for at in matching(view.names(), list(rows.columns))]
    if isinstance(rows, np.ndarray) and rows.dtype.names and not np.ma.isMaskedArray(rows):
        return [np.asarray(rows[rows.dtype.names[at]]) for at in matching(view.names(), list(rows.dtype.names))]
    raise ConversionError(
        f"the stored value is a {view.class_name} with named columns. Append another, or a dict for one row"
    )


def table_columns(view: TableView, rows: Any) -> list[Any]:
    """One array for each of the table's members, in their order."""
    data = _data_columns(view, rows)
    return [*_index_columns(view, rows), *data]
