"""Finding the rows that meet a condition, a bounded number of rows at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from h5lite._format.dtypes import Array
from h5lite._runtime.workers import all_results
from h5lite._values.choices import Scope
from h5lite._values.picks import Pick
from h5lite._values.queries.candidates import candidate_rows
from h5lite._values.queries.columns import NamedColumns, pick_rows
from h5lite._values.queries.condition import Expression, Membership, Name, names_in, walk
from h5lite._values.queries.outcomes import Batch
from h5lite._values.queries.parser import parse
from h5lite._values.view import View

BATCH_ROWS = 1 << 18


@dataclass(frozen=True, eq=False)
class Query:
    """`where` and `params`, parsed for one call."""

    condition: Expression
    distinct: dict[str, Any] = field(default_factory=dict)  # the values of each column after an `in`, once found

    @classmethod
    def of(cls, where: str | None, params: Mapping[str, Any] | None) -> Query | None:
        if where is None and params is not None:
            raise ValueError("`params` gives the values of the @names in `where`. Pass that too")
        if where is None:
            return None
        if not isinstance(where, str):
            raise TypeError(f"`where` is a condition as text, such as 'n > 1', not a {type(where).__name__}")
        if not isinstance(params, Mapping | None):
            raise TypeError(f"`params` is a mapping from names to values, not a {type(params).__name__}")
        return cls(parse(where, params or {}))


def _cut(stretch: range, step: int) -> Iterator[range]:
    """Pieces that end where chunks do, so that none is decoded twice."""
    for start in range(stretch.start - stretch.start % step, stretch.stop, step):
        yield range(max(start, stretch.start), min(start + step, stretch.stop))


class Search:
    def __init__(self, view: View, query: Query, scope: Scope) -> None:
        self._view, self._query, self._scope = view, query, scope
        self.columns = NamedColumns(view, names_in(query.condition), scope)
        self._by_code: dict[int, Any] = {}
        chunk_rows = self.columns.chunk_rows()
        self._step = chunk_rows * max(1, BATCH_ROWS // chunk_rows)

    def matches(self, rows: range) -> Iterator[Array]:
        """The positions of the rows that meet the condition, in order, found as they are asked for."""
        return map(self._matches_in, self._batches(rows))

    def all_matches(self, rows: range) -> Array:
        job_bytes = self._step if self.columns.suits_threads else 0
        return np.concatenate(all_results(self._matches_in, list(self._batches(rows)), job_bytes))

    def _batches(self, rows: range) -> Iterator[range]:
        self._find_distinct(rows)
        stretches = candidate_rows(self._query.condition, self.columns.bounds(), rows)
        batches = (batch for stretch in stretches for batch in _cut(stretch, self._step))
        yield next(batches, range(0))  # with no row to search, a condition that doesn't suit the columns is an error
        yield from batches

    def _matches_in(self, rows: range) -> Array:
        batch = Batch(self.columns.read(rows), len(rows), self._query.distinct, self._by_code)
        return np.flatnonzero(batch.picks(self._query.condition)) + rows.start

    def _find_distinct(self, rows: range) -> None:
        import pandas as pd

        memberships = [part for part in walk(self._query.condition) if isinstance(part, Membership)]
        for name in [part.among for part in memberships if isinstance(part.among, Name)]:
            if name.text not in self._query.distinct:
                column = NamedColumns(self._view, {name.text: name}, self._scope)
                pieces = list(_cut(rows, self._step)) or [range(0)]
                found = [Batch(column.read(piece), len(piece), {}).value(name).drop_duplicates() for piece in pieces]
                self._query.distinct[name.text] = pd.concat(found).drop_duplicates()


def matching_rows(view: View, query: Query, scope: Scope) -> Array:
    return Search(view, query, scope).all_matches(range(view.lazy_shape[0]))


def narrowed(view: View, query: Query, pick: Pick | None, scope: Scope, columns: list[Any] | None) -> Pick:
    """`pick`, which comes from `start` and `count`, with only the rows that meet the condition.

    `columns` are those that will then be read.
    """
    search = Search(view, query, scope)
    search.columns.keep_decoded(columns)
    if pick is None:
        return pick_rows(view, search.all_matches(range(view.lazy_shape[0])))
    searched = pick.kept(0)
    assert isinstance(searched, range)
    return Pick((search.all_matches(searched), *pick.axes[1:]))
