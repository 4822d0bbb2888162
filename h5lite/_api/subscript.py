"""What stands between a Dataset's brackets, and the part that it reads: numpy's indices, pandas' labels and masks."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from math import prod
from typing import Any

import numpy as np

from h5lite._errors import BadIndexError, NotADatasetError
from h5lite._format.dataspace import Shape
from h5lite._objects.nodes.node import not_found
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES
from h5lite._values.columns.indexes import as_series
from h5lite._values.picks import Pick, Subscript, pick_of
from h5lite._values.view import View

_PLAIN = (int, slice, type(...))
_MASKED_BYTES = 1 << 25  # read at a time under a mask


def subscript_of(key: Any, view: View) -> Subscript:
    shape = view.lazy_shape
    keys = key if isinstance(key, tuple) else (key,)
    if all([type(part) in _PLAIN for part in keys]) and len(keys) <= len(shape):
        return Subscript(pick_of(key, shape))
    keys, columns = _without_labels(keys, view)
    keys = tuple(_as_index(part, view, axis) for axis, part in enumerate(keys))
    is_one_column = columns is not None and not isinstance(columns, list)
    columns = [columns] if is_one_column else columns
    if len(keys) == 1 and _is_full_mask(keys[0], shape):
        return Subscript(Pick.everything(shape), columns, is_one_column, mask=keys[0])
    return Subscript(pick_of(keys, shape), columns, is_one_column, _list_axis(keys, len(shape)))


def reads_as_table(view: View) -> bool:
    return view.value_class() == "DataFrame" or view.dtype.names is not None


def row_labels(view: View) -> Any:
    """The index of a frame or a Series."""
    return view.read(None, NO_CHOICES, [] if view.value_class() == "DataFrame" else None).index


def column_labels(view: View) -> Any:
    """None unless it is a table."""
    if view.value_class() != "DataFrame":
        return view.dtype.names or None
    return view.read(Pick((range(0), *map(range, view.lazy_shape[1:]))), NO_CHOICES).columns


def _is_label(part: Any) -> bool:
    return isinstance(part, str) or (isinstance(part, tuple) and any(isinstance(level, str) for level in part))


def _labels_in(part: Any) -> Any:
    """The label, or the list of labels, that a part of the subscript is. None if it is for an axis."""
    if _is_label(part):
        return part
    is_vector = isinstance(part, np.ndarray) and part.ndim == 1
    if (is_vector or is_pandas(part, "Index", "MultiIndex")) and part.dtype.kind in "OUT":
        part = part.tolist()
    return part if isinstance(part, list) and any(map(_is_label, part)) else None


def _without_labels(keys: tuple[Any, ...], view: View) -> tuple[tuple[Any, ...], Any]:
    """The parts that are for axes, and the label, or the list of labels, of a table's columns."""
    found = [_labels_in(part) for part in keys]
    labels = [label for label in found if label is not None]
    if not labels:
        # A table has one axis, so whatever follows its rows is a label: table[:, 2020].
        is_label = len(keys) == 2 and len(view.lazy_shape) == 1 and not isinstance(keys[1], slice | type(...))
        return (keys[:1], keys[1]) if is_label and reads_as_table(view) else (keys, None)
    if view.value_class() == "Series":
        return (_positions(keys if len(keys) > 1 else labels[0], row_labels(view)),), None
    if not reads_as_table(view):
        raise NotADatasetError("only a table or a Series has labels to index by. Use positions")
    if len(keys) > 1 and all(isinstance(part, str | int) for part in keys) and keys in view.names():
        return (), keys
    axes = tuple(part for part, label in zip(keys, found) if label is None)
    return axes, labels[0] if len(labels) == 1 else _joined(labels, view)


def _joined(labels: list[Any], view: View) -> Any:
    """Several parts are the levels of one label if the columns have levels, and otherwise as many columns."""
    if all(isinstance(label, str) for label in labels) and all(isinstance(name, tuple) for name in view.names()):
        return tuple(labels)
    return [label for part in labels for label in (part if isinstance(part, list) else [part])]


def _positions(labels: Any, index: Any) -> Any:
    """Where pandas' `loc` finds the label, or the list of them."""
    with suppress(KeyError):
        if not isinstance(labels, tuple) or len(labels) <= index.nlevels:
            return np.asarray(as_series(np.arange(len(index)), index).loc[labels])
    raise not_found(f"label as {labels!r}", str(labels), list(map(str, index[:1000])), "h5_names")


def _as_index(part: Any, view: View, axis: int) -> Any:
    """A mask of another library as numpy's. As in pandas, a missing element selects nothing."""
    if isinstance(part, list) and len(view.lazy_shape) > 1:  # it may be a mask of the full shape
        return np.asarray(part) if part and isinstance(part[0], list) else part
    if getattr(getattr(part, "dtype", None), "kind", None) != "b":
        return part
    if is_pandas(part, "Series") and axis == 0 and view.value_class() in ("DataFrame", "Series"):
        part = _aligned(part, row_labels(view))
    if hasattr(part, "isna"):
        return part.to_numpy(bool, na_value=False)
    return np.ma.filled(part, False)


def _aligned(mask: Any, index: Any) -> Any:
    """As in pandas, a Series selects by label."""
    if mask.index.equals(index):
        return mask
    places = mask.index.get_indexer(index) if mask.index.is_unique else None
    if places is None or (places < 0).any():
        raise BadIndexError("the mask's labels are not those of the rows. To select by position, pass its .to_numpy()")
    return mask.iloc[places]


def _is_full_mask(part: Any, shape: Shape) -> bool:
    return isinstance(part, np.ndarray) and part.dtype == np.bool_ and len(shape) > 1 and part.shape == shape


def _list_axis(keys: tuple[Any, ...], rank: int) -> int:
    """numpy moves a list's axis to the front if a slice stands between the list and an int."""
    fancy = [at for at, key in enumerate(keys) if not isinstance(key, slice) and key is not ...]
    lists = [at for at in fancy if np.ndim(keys[at])]
    if not lists or fancy[-1] - fancy[0] == len(fancy) - 1:
        return 0
    before = keys[: lists[0]]
    spanned = rank - len(keys) + 1 if any(key is ... for key in before) else 0
    return spanned + sum(isinstance(key, slice) for key in before)


def read_part(view: View, subscript: Subscript) -> Any:
    if subscript.mask is None:
        value = view.read(subscript.pick, NO_CHOICES, subscript.columns)
    else:
        value = _read_masked(view, subscript.mask, subscript.columns)
    if subscript.columns and subscript.is_one_column:
        return _one_column(value, subscript.columns[0])
    if subscript.list_axis and isinstance(value, np.ndarray):
        return np.moveaxis(value, subscript.list_axis, 0)
    return value


def _one_column(table: Any, label: Any) -> Any:
    """A label may also be given as the text that `h5_names` shows."""
    if is_pandas(table, "DataFrame") and label not in table.columns:
        label = table.columns[0]
    return table[label]


def _read_masked(view: View, mask: np.ndarray[Any, Any], columns: list[Any] | None) -> Any:
    """Only the rows in which the mask selects something are read, a block at a time."""
    rows = np.flatnonzero(mask.any(axis=tuple(range(1, mask.ndim))))
    step = max(1, _MASKED_BYTES // max(1, prod(mask.shape[1:]) * view.dtype.itemsize))
    parts = []
    for start in range(0, max(1, len(rows)), step):
        some = rows[start : start + step]
        block = view.read(Pick((some, *map(range, mask.shape[1:]))), NO_CHOICES, columns)
        block = block.toarray() if hasattr(block, "toarray") else block
        block = block if isinstance(block, np.ndarray) else np.asarray(block, view.dtype)
        parts.append(block.reshape(len(some), *mask.shape[1:])[mask[some]])
    join: Callable[..., Any] = np.ma.concatenate if any(map(np.ma.isMaskedArray, parts)) else np.concatenate
    return join(parts)
