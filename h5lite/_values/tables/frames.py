"""What the views of both forms of table share: columns by number, the index's levels first, and frames made of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import DType
from h5lite._hints.hint import Hint, StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.source import Source
from h5lite._values.choices import AUTO, Choice, Scope
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_list, as_series, column_positions, read_index
from h5lite._values.columns.reader import text_index
from h5lite._values.columns.slots import scale_of, stored_traits
from h5lite._values.picks import Pick
from h5lite._values.python_types.strings import PANDAS_DEFAULT
from h5lite._values.tables.indexes import as_picked
from h5lite._values.tables.searchable import Bounds
from h5lite._values.view import View, numpy_dtype

_MOST_BLOCKS = 100  # pandas calls a frame with more blocks fragmented, and warns at the next insert


def build_frame(index: Any, arrays: Sequence[Any], labels: Any) -> Any:
    import pandas as pd

    # A Series keeps pandas from guessing at what the objects are.
    data = {at: as_series(array) if array.dtype == object else array for at, array in enumerate(arrays)}
    frame = pd.DataFrame(data, pd.RangeIndex(len(index)), copy=len(data) > _MOST_BLOCKS)
    frame.index, frame.columns = index, labels
    return frame


class ColumnsView(View):
    """A subclass says what each column is, and reads them."""

    class_name = "DataFrame"
    has_attrs = True

    def __init__(self, hint: Hint, rows: Shape, members: list[str]) -> None:
        """`members` are the columns' stored names."""
        self.hint, self.rows, self.members = hint, rows, members
        self.container, self.described, self.levels = hint.container, hint.row_index, hint.row_index.columns
        self.shape = (*rows, len(members) - self.levels)

    def spec_of(self, number: int) -> Spec:
        raise NotImplementedError

    def type_of(self, number: int) -> types.StoredType:
        raise NotImplementedError

    def source_of(self, number: int) -> Source:
        """The dataset or the attribute that holds a column. Of a list column, it is the first."""
        raise NotImplementedError

    def read_columns(self, wanted: Sequence[tuple[int, Choice]], pick: Pick) -> list[Any]:
        raise NotImplementedError

    def columns_to_search(self, numbers: Sequence[int], rows: range) -> list[Any]:
        """An array or a `Coded` for each. It may be called on several threads at once."""
        return self.read_columns([(number, AUTO) for number in numbers], Pick((rows,)))

    def bounds_of(self, number: int) -> Bounds | None:
        return None

    def chunk_rows(self, number: int) -> int:
        """How many of a column's rows are decoded together."""
        raise NotImplementedError

    @property
    def stored_type(self) -> types.StoredType:
        """All columns as one compound."""
        return types.packed([(name, self.type_of(number)) for number, name in enumerate(self.members)])

    @property
    def lazy_shape(self) -> Shape:
        return self.rows

    @property
    def length(self) -> int:
        return self.shape[-1]

    @property
    def dtype(self) -> DType:
        numbers = range(self.levels, len(self.members))
        empty = self.read_columns([(number, AUTO) for number in numbers], Pick((range(0),)))
        dtypes = [numpy_dtype(array.dtype) for array in empty]
        return np.dtype(list(zip(self.members[self.levels :], dtypes)))

    @cached_property
    def labels(self) -> Any:
        """The columns, as a pandas Index."""
        own = self.members[self.levels :]
        if self.hint.column_index is None:
            return text_index(own, self.hint.column_text or PANDAS_DEFAULT)
        labels = literals.index_from(self.hint.column_index)
        if len(labels) != len(own):
            raise StaleHintError
        return labels

    def names(self) -> list[Any]:
        return self.members[self.levels :] if self.hint.column_index is None else as_list(self.labels)

    @property
    def has_row_labels(self) -> bool:
        return bool(self.levels or self.described.numbering or scale_of(self.source, 0, self.rows[0]))

    def dimnames(self) -> list[list[Any] | None]:
        return [self.row_labels() if self.has_row_labels else None, self.names()]

    def row_labels(self) -> list[Any]:
        return as_list(self.read_with_index([], Pick.everything(self.rows))[0])

    def choose(self, number: int, scope: Scope) -> Choice:
        return AUTO if scope.rules is None else scope.pick(stored_traits(self.spec_of(number), self.type_of(number)))

    def read_with_index(self, wanted: Sequence[tuple[int, Choice]], pick: Pick) -> tuple[Any, list[Any]]:
        rows = Pick(pick.axes[:1])
        arrays = self.read_columns([*((level, AUTO) for level in range(self.levels)), *wanted], rows)
        index = read_index(self.source, self.described, self.rows[0], rows.kept(0), arrays[: self.levels])
        return as_picked(index, self.described, rows.kept(0)), arrays[self.levels :]

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        pick, count = pick or Pick.everything(self.shape), len(self.members) - self.levels
        if columns is not None:
            places = self._places_of(columns)
        else:
            places = list(map(int, pick.kept(1) if len(pick.axes) > 1 else range(count)))
        choices = dict.fromkeys(places, AUTO) if scope.rules is None else self._choices(scope, set(places))
        places = [place for place in places if choices[place].word != "skip"]
        labels = self.labels if places == list(range(count)) else self._labels_at(places)
        index, arrays = self.read_with_index([(self.levels + place, choices[place]) for place in places], pick)
        return build_frame(index, arrays, labels)

    def _places_of(self, columns: list[Any]) -> list[int]:
        """The usual labels, which are the stored names, are found without making an Index of them all."""
        own = self.members[self.levels :]
        places = dict(zip(own, range(len(own)))) if self.hint.column_index is None else {}
        if len(places) == len(own) and all(type(label) is str and label in places for label in columns):
            return [places[label] for label in columns]
        return column_positions(self.labels, columns)

    def _labels_at(self, places: list[int]) -> Any:
        if self.hint.column_index is not None:
            return self.labels.take(places)
        names = [self.members[self.levels + place] for place in places]
        return text_index(names, self.hint.column_text or PANDAS_DEFAULT)

    def _choices(self, scope: Scope, places: set[int]) -> dict[int, Choice]:
        """Every column is looked up, so that `as_` may name one that isn't read."""
        scopes = [scope.member(label, name) for label, name in zip(self.labels, self.members[self.levels :])]
        return {place: self.choose(self.levels + place, scopes[place]) for place in places}
