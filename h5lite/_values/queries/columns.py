"""The columns that a condition names, from any view that reads as a frame, a Series or a row of records."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from h5lite._errors import NotADatasetError
from h5lite._format.ragged import object_array
from h5lite._storage.cache import Cache
from h5lite._values.cells import is_pandas, values_of
from h5lite._values.choices import Scope
from h5lite._values.picks import Pick
from h5lite._values.queries.condition import Name
from h5lite._values.tables.frames import ColumnsView
from h5lite._values.tables.searchable import Bounds
from h5lite._values.view import View

_MOST_KEPT_BYTES = 8 << 20


@dataclass(frozen=True)
class _Data:
    position: int
    label: Any


@dataclass(frozen=True)
class _Level:
    position: int | None  # None for all of a MultiIndex


def pick_rows(view: View, rows: Any) -> Pick:
    """These rows, with all of any further axis."""
    return Pick((rows, *map(range, view.lazy_shape[1:])))


class NamedColumns:
    def __init__(self, view: View, names: Mapping[str, Name], scope: Scope) -> None:
        self._view, self._scope = view, scope
        self._is_series = view.value_class() == "Series"
        known = self._known()
        self._targets = {text: _find(name, known) for text, name in names.items()}
        # What `as_` converts is compared as it is read, and only `read` knows how.
        is_direct = scope.rules is None and view.value_class() == "DataFrame"
        self._table = view if isinstance(view, ColumnsView) and is_direct else None
        numbers = {text: self._number(target) for text, target in self._targets.items()}
        self._numbers = {text: number for text, number in numbers.items() if number is not None}

    def _known(self) -> dict[str, _Data | _Level]:
        """As in pandas, a column hides a level of the same name, and the last of two columns the first."""
        view = self._view
        if not view.lazy_shape or view.value_class() not in ("DataFrame", "Series"):
            fields = view.dtype.names if len(view.lazy_shape) == 1 else None
            if not fields:
                raise NotADatasetError(
                    "`where` picks the rows of a table, and this is not one. Use `start` and `count`"
                )
            return {field: _Data(position, field) for position, field in enumerate(fields)}
        if isinstance(view, ColumnsView) and not (view.has_row_labels or self._is_series):
            level_names, is_multi, labels = [None], False, view.names()
        else:
            empty = self._read(range(0), [])
            level_names, is_multi = empty.index.names, is_pandas(empty.index, "MultiIndex")
            labels = [empty.name] if self._is_series else view.names()
        known: dict[str, _Data | _Level] = {"index": _Level(None if is_multi else 0)}
        for position, name in enumerate(level_names):
            known[f"ilevel_{position}" if name is None else str(name)] = _Level(position)
        columns = sorted(enumerate(labels), key=lambda column: isinstance(column[1], str))  # "1" before 1
        return known | {str(label): _Data(position, label) for position, label in columns}

    def _number(self, target: _Data | _Level) -> int | None:
        if self._table is None or target.position is None:
            return None
        if isinstance(target, _Data):
            return self._table.levels + target.position
        return target.position if self._table.levels else None

    @property
    def suits_threads(self) -> bool:
        return self._table is not None

    def chunk_rows(self) -> int:
        return max(map(self._table.chunk_rows, self._numbers.values()), default=1) if self._table else 1

    def keep_decoded(self, labels: list[Any] | None) -> None:
        """Keep the chunks of the columns that will be read again, as far as they are small. None is all columns."""
        if self._table is None:
            return
        room = min(_MOST_KEPT_BYTES, self._view.source.volume.access.chunk_cache)
        again = [number for text, number in self._numbers.items() if labels is None or text in map(str, labels)]
        for source in dict.fromkeys(map(self._table.source_of, again)):
            size = source.space.size * source.type.size
            if size <= room:
                source.call_cache, room = Cache(2 * size), room - size  # its last chunk may reach past its rows

    def bounds(self) -> dict[str, Bounds]:
        found = {text: self._table.bounds_of(number) for text, number in self._numbers.items() if self._table}
        return {text: bounds for text, bounds in found.items() if bounds is not None}

    def read(self, rows: range) -> dict[str, Any]:
        """An array or a `Coded` for each name."""
        arrays = {}
        if self._table is not None:
            arrays = dict(zip(self._numbers, self._table.columns_to_search(list(self._numbers.values()), rows)))
        others = {text: target for text, target in self._targets.items() if text not in arrays}
        if others:
            value = self._read(rows, [target.label for target in others.values() if isinstance(target, _Data)])
            arrays |= {text: _array_in(value, target) for text, target in others.items()}
        return arrays

    def _read(self, rows: range, labels: list[Any]) -> Any:
        return self._view.read(pick_rows(self._view, rows), self._scope, None if self._is_series else labels)


def _find(name: Name, known: Mapping[str, _Data | _Level]) -> _Data | _Level:
    if name.text in known:
        return known[name.text]
    close = get_close_matches(name.text, list(known), 1)
    advice = f"Did you mean {close[0]!r}?" if close else "Put text in quotes, and @ before a key of params"
    raise name.place.error(f"there is no such column as {name.text!r}. {advice}")


def _array_in(value: Any, target: _Data | _Level) -> Any:
    if isinstance(target, _Level):
        index = value.index
        return values_of(index.to_flat_index() if target.position is None else index.get_level_values(target.position))
    if is_pandas(value, "Series"):
        return values_of(value)
    if target.label not in (value.columns if is_pandas(value, "DataFrame") else value.dtype.names):
        raise NotADatasetError(f"`where` needs the column {target.label!r}, which as_ skips. Use `columns` to omit it")
    column = value[target.label]
    if not isinstance(column, np.ndarray):
        return values_of(column.iloc[:, -1] if column.ndim == 2 else column)
    if column.ndim > 1 or column.dtype.kind in "SUV":
        return object_array(column.tolist())
    return column.astype(column.dtype.newbyteorder("="), copy=False)
