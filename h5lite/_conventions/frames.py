"""The views of another library's DataFrame and Series, over whatever reads their columns."""

from __future__ import annotations

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from h5lite._conventions.views import DecodedView, as_chosen, choose, converted
from h5lite._errors import About
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array, DType, number_type
from h5lite._objects.nodes.selection import positions
from h5lite._objects.nodes.source import Source
from h5lite._values.cells import values_of
from h5lite._values.choices import BOOLEAN, Choice, Scope
from h5lite._values.columns.indexes import as_list, as_series, column_positions
from h5lite._values.picks import Pick
from h5lite._values.tables.frames import build_frame
from h5lite._values.view import View, numpy_dtype

Rows: TypeAlias = "range | Array"  # in the order that they are wanted


def take_rows(values: Any, rows: Rows) -> Any:
    """Some rows of an array or an Index that had to be read whole."""
    if isinstance(rows, range) and rows.step > 0:
        return values[rows.start : rows.stop : rows.step]
    return values[positions(rows)]


def as_text(texts: Array, dtype: str = "str") -> Any:
    """As pandas holds text: its default, which before version 3 is objects, or the dtype "string"."""
    import pandas as pd

    if dtype == "str" and pd.Index([""]).dtype == object:
        return texts
    try:
        return pd.array(texts, dtype)
    except UnicodeEncodeError:  # Arrow holds no lone surrogates
        return pd.array(texts, pd.StringDtype("python", np.nan) if dtype == "str" else pd.StringDtype("python"))


def _column_type(dtype: Any) -> types.StoredType:
    """The type that stands for a decoded column in a listing."""
    if dtype.name == "category":
        return types.EnumType(4, types.integer(4, signed=True), (), ())
    if dtype.kind in "iufc":
        return number_type(getattr(dtype, "numpy_dtype", dtype))
    if dtype.kind in "Mm" or dtype.name.startswith("period"):
        return types.integer(8, signed=True)
    return BOOLEAN if dtype.kind == "b" else types.VARIABLE_TEXT


class FrameView(View):
    """A subclass writes `read_columns`, and `read_index` if the rows have labels."""

    class_name = "DataFrame"

    def __init__(self, source: Source, rows: int, labels: Any) -> None:
        """`labels` is a pandas Index."""
        self.source, self.labels, self.shape = source, labels, (rows, len(labels))

    def read_columns(self, places: list[int], rows: Rows) -> list[Any]:
        """A new numpy or pandas array for each of these columns."""
        raise NotImplementedError

    def read_index(self, rows: Rows) -> Any:
        import pandas as pd

        return pd.RangeIndex.from_range(rows) if isinstance(rows, range) else pd.Index(rows)

    def read_part(self, places: list[int], rows: Rows) -> tuple[Any, list[Any]]:
        """The index and the columns, for a subclass that reads them faster together."""
        return self.read_index(rows), self.read_columns(places, rows)

    @property
    def lazy_shape(self) -> Shape:
        return self.shape[:1]

    @property
    def length(self) -> int:
        return self.shape[1]

    @cached_property
    def column_dtypes(self) -> list[Any]:
        return [column.dtype for column in self.read_columns(list(range(self.shape[1])), range(0))]

    def _field_names(self) -> list[str]:
        names = list(map(str, self.labels))
        is_usable = len(set(names)) == len(names) and "" not in names
        return names if is_usable else [f"{name}_{at}" for at, name in enumerate(names)]

    @property
    def dtype(self) -> DType:
        return np.dtype(list(zip(self._field_names(), map(numpy_dtype, self.column_dtypes))))

    @property
    def stored_type(self) -> types.StoredType:
        return types.packed(list(zip(self._field_names(), map(_column_type, self.column_dtypes))))

    @property
    def chunk_shape(self) -> Shape | None:
        chunks = super().chunk_shape
        return chunks[:1] if chunks and self.source.shape[0] == self.shape[0] else None

    def names(self) -> list[Any]:
        return as_list(self.labels)

    def dimnames(self) -> list[list[Any] | None]:
        import pandas as pd

        index = self.read_index(range(self.shape[0]))
        return [None if isinstance(index, pd.RangeIndex) else as_list(index), self.names()]

    def _choose(self, at: int, scope: Scope) -> Choice:
        if scope.rules is None:
            return scope.overall
        label = self.labels[at]
        return choose(scope.member(label, str(label)), self.column_dtypes[at])

    def _places(self, pick: Pick, columns: list[Any] | None) -> list[int]:
        if columns is not None:
            return column_positions(self.labels, columns)
        return list(map(int, pick.kept(1) if len(pick.axes) > 1 else range(self.shape[1])))

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        pick = pick or Pick.everything(self.shape)
        choices = {at: self._choose(at, scope) for at in self._places(pick, columns)}
        places = [at for at in self._places(pick, columns) if choices[at].word != "skip"]
        index, arrays = self.read_part(places, pick.kept(0))
        for number, at in enumerate(places):
            if choices[at].dtype is not None:
                with About(part=f"column {self.labels[at]!r}"):
                    arrays[number] = as_chosen(arrays[number], choices[at])
        is_whole = places == list(range(self.shape[1]))
        return build_frame(index, arrays, self.labels if is_whole else self.labels.take(places))


class SeriesView(DecodedView):
    """The one column of a frame."""

    class_name = "Series"

    def __init__(self, frame: FrameView, name: Any) -> None:
        self.frame, self.source, self.shape, self._name = frame, frame.source, frame.shape[:1], name

    @property
    def value_dtype(self) -> Any:
        return self.frame.column_dtypes[0]

    @property
    def stored_type(self) -> types.StoredType:
        return _column_type(self.value_dtype)

    @property
    def chunk_shape(self) -> Shape | None:
        return self.frame.chunk_shape

    def names(self) -> list[Any]:
        return as_list(self.frame.read_index(range(self.shape[0])))

    def dimnames(self) -> list[list[Any] | None]:
        return [self.names()]

    def decode(self, pick: Pick) -> Any:
        index, (values,) = self.frame.read_part([0], pick.kept(0))
        series = as_series(values, index, self._name)
        return series.iloc[0] if isinstance(pick.axes[0], int) else series

    def convert(self, value: Any, dtype: DType | None) -> Any:
        if dtype is None or not hasattr(value, "iloc"):
            return converted(value, dtype)
        return as_series(converted(values_of(value), dtype), value.index, value.name)
