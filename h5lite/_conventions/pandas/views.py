"""Which view a group of pandas' has."""

from __future__ import annotations

from h5lite._conventions.errors import malformed, unsupported
from h5lite._conventions.frames import SeriesView
from h5lite._conventions.pandas import fixed
from h5lite._conventions.pandas.notes import LIBRARY, note
from h5lite._conventions.pandas.table import Layout, TableView, TransposedView
from h5lite._objects.nodes.node import Node
from h5lite._values.view import View


def view_of(group: Node) -> View:
    kind = note(group, "pandas_type", str)
    if kind == "frame":
        return fixed.open_frame(group)
    if kind == "series":
        frame = fixed.open_series(group)
        return SeriesView(frame, frame.labels[0])
    if kind not in ("frame_table", "series_table"):
        raise unsupported(LIBRARY, f"an object of the kind {kind!r}")  # a Panel, or a sparse frame, from before 1.0
    table = TableView(Layout(group))
    if kind == "frame_table":
        return TransposedView(table) if table.layout.is_transposed else table
    if table.shape[1] != 1:
        raise malformed(LIBRARY, f"a Series has {table.shape[1]} columns")
    name = table.labels[0]
    return SeriesView(table, None if name == "values" else name)
