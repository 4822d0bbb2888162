"""Lining new rows up with a stored table: columns by name, and the index's levels by name."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._hints.specs import IndexHint
from h5lite._values.cells import is_pandas, values_of
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_list
from h5lite._values.tables.indexes import index_levels, is_default_index


def named_columns(rows: Any) -> tuple[list[Any], list[Any]] | None:
    """The labels and the arrays of a frame or a structured array."""
    if is_pandas(rows, "DataFrame"):
        return as_list(rows.columns), [values_of(column) for _, column in rows.items()]
    if isinstance(rows, np.ndarray | np.void) and rows.dtype.names and not np.ma.isMaskedArray(rows):
        return list(rows.dtype.names), [np.asarray(rows[name]) for name in rows.dtype.names]
    return None


def matching(stored: list[Any], given: list[Any], may_lack: bool = False) -> list[int | None]:
    """For each stored column, its position among the given ones."""
    if stored == given:
        return list(range(len(given)))
    places, known = {label: at for at, label in enumerate(given)}, set(stored)
    lacking = [] if may_lack else [label for label in stored if label not in places]
    extra = [label for label in given if label not in known]
    if lacking or extra:
        faults = " and ".join(f"{what} {found[:5]}" for what, found in (("lack", lacking), ("add", extra)) if found)
        raise ConversionError(f"the new rows {faults}", "To add a column or leave one out, append with columns='union'")
    if len(places) < len(given) or len(known) < len(stored):
        raise ConversionError("the columns repeat a label, so they match only in the stored order", "Reorder them")
    return [places.get(label) for label in stored]


def index_names(described: IndexHint) -> list[Any]:
    return list(map(literals.from_literal, described.names or [None] * max(1, described.columns)))


def is_numbering(index: Any) -> bool:
    """Whether labels are unnamed integers, such as the row numbers that a filter leaves."""
    return index.nlevels == 1 and index.name is None and isinstance(index.dtype, np.dtype) and index.dtype.kind in "iu"


def with_index_from_columns(frame: Any, described: IndexHint, columns: list[Any]) -> Any:
    """Rows may give their labels as columns that are named like the stored index's levels."""
    names = index_names(described)
    if described.names is None or not is_numbering(frame.index):
        return frame
    if any(name in columns or name not in frame.columns for name in names):
        return frame
    return frame.set_index(names)


def check_index_names(described: IndexHint, index: Any) -> list[int]:
    """For each stored level, the given one."""
    names, given = index_names(described), list(index.names)
    if len(given) != len(names):
        raise ConversionError(f"the stored index has {len(names)} levels, and this has {len(given)}", "Use set_index")
    if all(ours is None or theirs is None or ours == theirs for ours, theirs in zip(names, given)):
        return list(range(len(names)))
    if set(names) != set(given) or len(set(names)) < len(names):
        raise ConversionError(f"the stored index is named {names}, and this one {given}", "Use rename_axis first")
    return [given.index(name) for name in names]


def levels_in_stored_order(described: IndexHint, index: Any) -> list[Any]:
    levels = index_levels(index)
    return [levels[at] for at in check_index_names(described, index)]


def continues_the_count(index: Any, rows: int) -> bool:
    """Whether a default index of this many rows stays one."""
    if index is None or is_default_index(index, growing=True):
        return True
    return is_numbering(index) and np.array_equal(index, np.arange(rows, rows + len(index)))
