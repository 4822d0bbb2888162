"""The view of a table by column. Only the columns that a call needs are opened."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import Context
from functools import partial
from typing import Any

import numpy as np

from h5lite._errors import About
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._hints.hint import Hint
from h5lite._hints.specs import IndexHint, Spec
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import Axis
from h5lite._objects.nodes.source import Source
from h5lite._runtime.memory import empty_arrays
from h5lite._runtime.progress import meter
from h5lite._runtime.workers import all_results, thread_count
from h5lite._values.choices import Choice
from h5lite._values.picks import Pick
from h5lite._values.tables.frames import ColumnsView
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col.column import DatasetColumn
from h5lite._values.tables.h5col.group import TableGroup, names_fingerprint
from h5lite._values.tables.h5col.lists import ListColumn, open_column
from h5lite._values.tables.searchable import Bounds


def _hint_of(table: TableGroup) -> Hint:
    """As much of the hint as is still true, after whatever another program did."""
    hint, levels = read_hint(table.node), table.index_names
    described = hint.row_index
    is_ours = hint.container == "frame" and described.columns == len(levels)
    if not is_ours or len(described.names or levels) != len(levels) or (len(levels) > 1 and not described.is_multi):
        described = IndexHint(columns=len(levels), names=tuple(levels) or None, is_multi=len(levels) > 1)
    if hint.stored != names_fingerprint(table.names) or not is_ours:
        hint = hint._replace(column_index=None, column_text=None)
    return hint._replace(container="frame", row_index=described)


def _about(column: DatasetColumn | ListColumn) -> About:
    return About(part=f"column {column.node.path[-1]!r}")


def _prepared(
    column: DatasetColumn | ListColumn, rows: Axis, choice: Choice, target: Array | None
) -> Callable[[], Any]:
    """Threads would only take turns at parsing metadata, and lose time in handing over."""
    if isinstance(column, ListColumn):
        return partial(column.read, rows, choice)
    with _about(column):
        return column.prepared_read(rows, choice, target)


class ColumnTableView(ColumnsView):
    def __init__(self, node: Node) -> None:
        self.table = TableGroup(node)
        super().__init__(_hint_of(self.table), (self.table.rows,), self.table.names)
        self._columns: dict[int, DatasetColumn | ListColumn] = {}
        self.source = node.require_attribute(h5col.NROWS)  # a table may have no column

    def column(self, number: int) -> DatasetColumn | ListColumn:
        if number not in self._columns:
            self._columns[number] = open_column(self.table, self.table.member(self.members[number]), self.table.rows)
        return self._columns[number]

    @property
    def sources(self) -> list[Source]:
        return [dataset for number in range(len(self.members)) for dataset in self.column(number).datasets]

    @property
    def chunk_shape(self) -> Shape | None:
        rows = max(map(self.chunk_rows, range(len(self.members))), default=1)
        return (rows,) if rows > 1 else None

    def type_of(self, number: int) -> types.StoredType:
        return self.column(number).type

    def spec_of(self, number: int) -> Spec:
        return self.column(number).spec

    def source_of(self, number: int) -> Source:
        return self.column(number).datasets[0]

    def read_columns(self, wanted: Sequence[tuple[int, Choice]], pick: Pick) -> list[Any]:
        (rows,) = pick.selection(1)
        asked = pick.kept(0)
        is_increasing = asked.step > 0 if isinstance(asked, range) else np.array_equal(asked, rows)
        order = None if is_increasing else pick.in_order(np.arange(len(rows)), 1)
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:  # as when a sorted key has picked them
            rows = range(rows[0], rows[-1] + 1)

        self.table.preload([self.members[number] for number, _ in wanted if number not in self._columns])
        jobs = [(self.column(number), choice) for number, choice in wanted]
        targets = self._targets(jobs, len(rows))

        reads = [_prepared(column, rows, choice, targets.get(place)) for place, (column, choice) in enumerate(jobs)]

        def read(place: int) -> Any:
            with _about(jobs[place][0]):
                values = reads[place]()
            return values if order is None else values[order]

        if len(jobs) < max(2, thread_count()) or not len(rows):  # each column's chunks go to the pool instead
            return list(map(read, range(len(jobs))))
        progress, sizes = meter.get(), [len(rows) * column.type.size for column, _ in jobs]
        progress.expect(sum(sizes))
        decoded_rows = max(int(rows[-1] - rows[0]), *(column.chunk_rows for column, _ in jobs))
        slowest_first = sorted(range(len(jobs)), key=lambda place: (place in targets, -sizes[place]))
        # In a context of its own, a column reports no progress, on whichever thread it is read.
        results = all_results(
            lambda place: Context().run(read, place),
            slowest_first,
            decoded_rows,
            lambda place: progress.advance(sizes[place]),
        )
        by_place = dict(zip(slowest_first, results))
        return [by_place[place] for place in range(len(jobs))]

    def _targets(self, jobs: list[tuple[DatasetColumn | ListColumn, Choice]], rows: int) -> dict[int, Array]:
        """Memory for the plain numbers among these columns, by their places."""
        dtypes = {}
        for place, (column, choice) in enumerate(jobs):
            if isinstance(column, DatasetColumn) and choice.word == "auto" and column.widened_dtype is not None:
                dtypes[place] = column.widened_dtype
        self.table.node.volume.afford(8 * rows * len(dtypes))
        return dict(zip(dtypes, empty_arrays((rows,), list(dtypes.values()))))

    def columns_to_search(self, numbers: Sequence[int], rows: range) -> list[Any]:
        return [self.column(number).to_search(rows) for number in numbers]

    def bounds_of(self, number: int) -> Bounds | None:
        return self.column(number).bounds()

    def chunk_rows(self, number: int) -> int:
        return self.column(number).chunk_rows
