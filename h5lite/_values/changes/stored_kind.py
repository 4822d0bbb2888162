"""A stored column, as far as new cells must know it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from h5lite._hints.specs import Spec
from h5lite._values.cells import Data
from h5lite._values.changes.gaps import is_all_missing
from h5lite._values.columns.natural import COLUMN


class Kind(NamedTuple):
    spec: Spec
    categories: Any = None  # a pandas Index
    # These two are called seldom, since they may read the whole column.
    blocks: Callable[[], Iterable[Data]] = tuple
    has_gaps: Callable[[], bool] = bool
    has_rows: bool = True
    place: str = COLUMN
    may_mix: bool = True  # whether its stored form has a way to hold values of any class
    joins: bool = False  # whether it takes the type that `pd.concat` gives, as labels and a written value's pieces do

    def is_blank(self) -> bool:
        return all(map(is_all_missing, self.blocks()))

    def has_only_nans(self) -> bool:
        return all(data.missing is None and is_all_missing(data) for data in self.blocks())
