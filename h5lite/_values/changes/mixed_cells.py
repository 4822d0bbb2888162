"""Between cells of one class and cells that may each be of any."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._values.cells import Cells, Numbers, mask_of, spread
from h5lite._values.changes.gaps import flags_of
from h5lite._values.python_types import registry
from h5lite._values.python_types.mixed import as_mixed


def as_objects(cells: Cells) -> Array:
    """As pandas gives them in a column of objects."""
    values = registry.pack(*cells)
    if np.ma.isMaskedArray(values):
        return np.where(flags_of(cells.data), np.array(None), values.data.astype(object))
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        import pandas as pd

        return np.asarray(pd.Series(values.reshape(-1)).to_numpy(object)).reshape(values.shape)
    return np.asarray(values, object)


def mixed(cells: Cells) -> Cells:
    return cells if cells.spec.type == "mixed" else as_mixed(as_objects(cells))


def unmixed(cells: Cells) -> Cells:
    """Cells of one class, if mixed ones differ only in their type of number or their marker for a gap."""
    if cells.spec.type != "mixed":
        return cells
    objects = as_objects(cells)
    items = objects.reshape(-1).tolist()
    missing = np.array([_is_marker(item) for item in items], np.bool_)
    numbers = _as_numbers([item for item, is_gap in zip(items, missing) if not is_gap])
    if numbers is not None:
        spec = registry.unpack(numbers).spec._replace(holder="object")
        mask = mask_of(missing.reshape(objects.shape))
        return Cells(spec, Numbers(spread(numbers, mask_of(missing)).reshape(objects.shape), mask))
    missing |= np.array([isinstance(item, float) and item != item for item in items], np.bool_)
    return registry.unpack(np.where(missing.reshape(objects.shape), np.array(None), objects))


def _is_marker(item: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return item is None or (pandas is not None and (item is pandas.NA or item is pandas.NaT))


def _as_numbers(items: list[Any]) -> Array | None:
    """None unless all are numbers, and one dtype holds each exactly."""
    if not items or not all(isinstance(item, int | float | complex | np.number) for item in items):
        return None
    if any(isinstance(item, bool | np.timedelta64) for item in items):
        return None
    values = np.array(items)
    exact = object_array([item.item() if isinstance(item, np.integer) else item for item in items])
    if values.dtype == object or ((values.astype(object) != exact) & (values == values)).any():
        return None
    return values
