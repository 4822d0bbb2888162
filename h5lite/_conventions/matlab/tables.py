"""The views of table and timetable. Each variable is an array of its own, so only what is asked for is read."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np

from h5lite._conventions.errors import unsupported
from h5lite._conventions.frames import FrameView, Rows, take_rows
from h5lite._conventions.matlab.arrays import OBJECT_BYTES, MatlabView, Sparse, text_column
from h5lite._conventions.matlab.marks import LIBRARY, malformed
from h5lite._conventions.matlab.objects import Objects
from h5lite._conventions.matlab.subsystem import Fields
from h5lite._conventions.matlab.times import Times, as_times
from h5lite._format.dataspace import Shape
from h5lite._format.ragged import object_array
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import positions
from h5lite._objects.nodes.source import Source
from h5lite._values.choices import Scope
from h5lite._values.picks import Pick

# The names that MATLAB shows under Properties, which a table saves. A timetable saves them under other names.
_NOTES = {
    "Description": "Description",
    "UserData": "UserData",
    "VariableUnits": "varUnits",
    "VariableDescriptions": "varDescriptions",
}


@dataclass(frozen=True)
class _Column:
    label: str
    read: Callable[[Rows], Any]


def _read_vector(view: MatlabView, place: tuple[int, ...], rows: Rows) -> Any:
    return view.as_column(view.block((rows, *[range(at, at + 1) for at in place])).reshape(-1))


def _read_sparse(view: Sparse, place: int, rows: Rows) -> Any:
    return view.decode(Pick((rows, range(place, place + 1)))).toarray()[:, 0]


def _read_inner(view: FrameView, place: int, rows: Rows) -> Any:
    return view.read_columns([place], rows)[0]


def _read_one(fields: Fields, node: Node, rows: Rows) -> Any:
    return object_array([fields.items.value(node) for _ in rows])


def _label(name: str, place: tuple[int, ...], size: Shape) -> str:
    return name if prod(size[1:]) == 1 else "_".join([name, *(str(index + 1) for index in place)])


def _columns_of(name: str, node: Node, fields: Fields, rows: int) -> Iterator[_Column]:
    """A variable with several columns is split, and they are numbered from 1, as MATLAB's `splitvars` does."""
    view = fields.items.view(node)
    size = (1, 1) if view is None else getattr(view, "size", view.shape)
    if size[:1] != (rows,) and (rows or (isinstance(view, MatlabView) and prod(size) > 1)):
        raise malformed(f"the variable {name!r} has the size {size}, in a table of {rows} rows")
    node.volume.afford(OBJECT_BYTES * prod(size[1:]), "the table")
    if isinstance(view, FrameView):
        for at, label in enumerate(view.labels):
            yield _Column(f"{name}_{label}", partial(_read_inner, view, at))
    elif isinstance(view, MatlabView):
        for place in np.ndindex(size[1:]):
            yield _Column(_label(name, place, size), partial(_read_vector, view, place))
    elif isinstance(view, Sparse):
        for at in range(size[1]):
            yield _Column(_label(name, (at,), size), partial(_read_sparse, view, at))
    else:
        yield _Column(name, partial(_read_one, fields, node))


def _comparable(note: Any, depth: int = 2) -> Any:
    """pandas compares a frame's attrs, which it can't do with arrays. Deeper down, handles may form a loop."""
    if isinstance(note, np.ndarray) and note.dtype.kind in "biufc":
        return note.tolist()
    if isinstance(note, dict) and note and depth:
        return {key: _comparable(item, depth - 1) for key, item in note.items()}
    return note


class _Frame(FrameView):
    def __init__(self, source: Source, fields: Fields, names_field: str, rows_field: str) -> None:
        import pandas as pd

        self._fields, names, nodes = fields, fields.texts(names_field), fields.nodes("data")
        rows = fields.count(rows_field) if rows_field in fields else 0
        if len(names) != len(nodes):
            raise fields.wrong(names_field)
        self._columns: list[_Column] = []
        for name, node in zip(names, nodes):
            self._columns += _columns_of(name, node, fields, rows)
            source.volume.afford(OBJECT_BYTES * len(self._columns), "the table")
        labels = text_column(object_array([column.label for column in self._columns]))
        super().__init__(source, rows, pd.Index(labels, labels.dtype))

    def read_columns(self, places: list[int], rows: Rows) -> list[Any]:
        return [self._columns[at].read(rows) for at in places]

    def _notes(self) -> dict[str, Any]:
        raise NotImplementedError

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        frame = super().read(pick, scope, columns)
        notes = {name: _comparable(value) for name, value in self._notes().items()}
        frame.attrs = {name: value for name, value in notes.items() if not _is_unset(value)}
        return frame


def _is_unset(note: Any) -> bool:
    return note is None or (isinstance(note, str | list) and not note)


class Table(_Frame):
    def __init__(self, source: Source, fields: Fields) -> None:
        super().__init__(source, fields, "varnames", "nrows")

    @cached_property
    def _row_names(self) -> Any:
        names = self._fields.texts("rownames")
        if names and len(names) != self.shape[0]:
            raise self._fields.wrong("rownames")
        return text_column(object_array(names))

    def read_index(self, rows: Rows) -> Any:
        import pandas as pd

        names = self._row_names
        return pd.Index(take_rows(names, rows), names.dtype) if len(names) else super().read_index(rows)

    def _notes(self) -> dict[str, Any]:
        if "props" not in self._fields:
            return {}
        notes = self._fields.struct("props")
        return {name: notes.value(name) for name in _NOTES}


class Timetable(_Frame):
    """Its row times are listed, or are a start and a step."""

    def __init__(self, source: Source, fields: Fields) -> None:
        super().__init__(source, fields.struct("any") if "any" in fields else fields, "varNames", "numRows")

    @cached_property
    def _row_times(self) -> Any:
        fields, rows = self._fields, self.shape[0]
        self.source.volume.afford(OBJECT_BYTES * rows)
        listed = fields.view("rowTimes")
        if listed is None:
            return _regular_times(fields.struct("rowTimes"), rows)
        if not isinstance(listed, Times) or prod(listed.size) != rows:
            raise fields.wrong("rowTimes")
        return listed.as_column(listed.whole().reshape(-1))

    def read_index(self, rows: Rows) -> Any:
        import pandas as pd

        name = next(iter(self._fields.texts("dimNames")), None)
        return pd.Index(self._row_times[positions(rows)], name=name)

    def _notes(self) -> dict[str, Any]:
        inner = self._fields.struct("arrayProps") if "arrayProps" in self._fields else self._fields
        return {name: (inner if saved in inner else self._fields).value(saved) for name, saved in _NOTES.items()}


def _one_time(fields: Fields, name: str) -> Times:
    time = fields.view(name)
    if not isinstance(time, Times) or prod(time.size) != 1:
        raise fields.wrong(name)
    return time


def _regular_times(rule: Fields, rows: int) -> Any:
    origin, steps = _one_time(rule, "origin"), np.arange(rows)
    if rule.flag("specifiedAsRate"):
        with np.errstate(all="ignore"):
            offsets = steps * 1000.0 / rule.number("sampleRate")
    elif isinstance(step := rule.view("stepSize"), Objects):
        return _calendar_times(origin, step.fields().struct("components"), rows)
    else:
        with np.errstate(all="ignore"):
            offsets = steps * _one_time(rule, "stepSize").milliseconds().real.item()
    start = complex(origin.milliseconds().item())
    times = np.empty(rows, np.complex128)  # two parts, so that the sum keeps the digits of both
    times.real, times.imag = start.real, start.imag + offsets
    times.imag[:1] = start.imag  # even if the step is unknown
    return origin.as_column(as_times(times, origin.kind))


def _calendar_times(origin: Times, step: Fields, rows: int) -> Any:
    """Months and days move the wall clock, and each row is counted from the start."""
    import pandas as pd

    months, days, milliseconds = (step.number(name) for name in ("months", "days", "millis"))
    start = pd.Index(origin.as_column(origin.whole().reshape(-1)))[0]
    try:
        times = [
            start
            + pd.DateOffset(months=int(months) * row, days=int(days) * row)
            + pd.Timedelta(milliseconds * row, "ms")
            for row in range(rows)
        ]
    except (ValueError, TypeError, OverflowError):
        raise unsupported(LIBRARY, "row times that pandas can't count out") from None
    return pd.DatetimeIndex(times)
