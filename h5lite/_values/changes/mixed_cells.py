"""Between cells of one class and cells that may each be of any."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Numbers, mask_of, spread
from h5lite._values.changes.gaps import flags_of
from h5lite._values.python_types import registry
from h5lite._values.python_types.mixed import as_mixed


def as_objects(cells: Cells) -> Array:
    """As pandas gives them in a column of objects."""
    values = registry.pack(*cells)
    if cells.spec.arrow is not None and cells.spec.type in ("mixed", "none", "sequence"):
        return object_array(values.__arrow_array__().to_pylist())  # numpy would make a list's ints floats
    if np.ma.isMaskedArray(values):
        return np.where(flags_of(cells.data), np.array(None), values.data.astype(object))
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        import pandas as pd

        return np.asarray(pd.Series(values.reshape(-1)).to_numpy(object)).reshape(values.shape)
    return np.asarray(values, object)


def mixed(cells: Cells) -> Cells:
    return cells if cells.spec.type == "mixed" else as_mixed(as_objects(cells))


def mixed_like(ours: Spec, cells: Cells) -> Cells:
    """Arrow's lists and structs, and some of pandas' arrays, are stored as mixed cells but hold only their type."""
    if ours.holder not in ("arrow", "extension"):
        return Cells(ours, mixed(cells).data)
    items = as_objects(cells)
    if ours.holder == "arrow":
        items[flags_of(cells.data)] = None
    data = as_mixed(items).data
    with suppress(StaleHintError):
        again = as_objects(Cells(ours, data))
        if cells.spec == ours or ours.holder == "extension" or all(map(_is_kept, items.flat, again.flat)):
            return Cells(ours, data)
    raise _misfit()


def checked_by_arrow(cells: Cells) -> Cells:
    """Arrow's type for lists, bytes and times of day says more than the spec, and would cut values when read."""
    spec, data = cells
    if spec.arrow is None or spec.type not in ("sequence", "time"):
        return cells
    given = as_objects(Cells(spec._replace(holder="object", arrow=None, na=None), data))
    with suppress(StaleHintError):
        if all(map(_is_kept, given.flat, as_objects(cells).flat)):
            return cells
    raise _misfit()


def _misfit() -> ConversionError:
    return ConversionError("these values don't fit the column's dtype", "Convert them with astype first")


def _is_kept(given: Any, back: Any) -> bool:
    """Whether Arrow gives a cell back. It has one class for all sequences."""
    if isinstance(given, dict):
        return isinstance(back, dict) and given.keys() == back.keys() and all(_is_kept(given[k], back[k]) for k in back)
    if isinstance(given, list | tuple | np.ndarray):
        return isinstance(back, list | tuple) and len(given) == len(back) and all(map(_is_kept, given, back))
    if _is_marker(given):
        return _is_marker(back)
    return bool(given == back) or (given != given and back != back)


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
