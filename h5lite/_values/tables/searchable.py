"""What a table hands to a search."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from h5lite._format.dtypes import Array


@dataclass(frozen=True)
class Coded:
    """Rows of a column that is stored as codes."""

    codes: Array  # positions in `values`. -1, the last, is for gaps
    values: Any  # a Series of each distinct value, and then of the missing one


@dataclass(frozen=True)
class Bounds:
    """The least and the greatest value in each chunk of a column."""

    chunk_rows: int
    least: Any  # a Series, or positions in `distinct`. A chunk without values has any
    greatest: Any
    has_values: Array
    has_gaps: Array
    distinct: Any = None  # for a column of codes, a Series of what they stand for


@runtime_checkable
class Searchable(Protocol):
    """A table that hands out single columns. They are numbered with the index's levels first."""

    levels: int

    def columns_to_search(self, numbers: Sequence[int], rows: range) -> list[Any]:
        """An array or a `Coded` for each. It may be called on several threads at once."""

    def bounds_of(self, number: int) -> Bounds | None: ...

    def chunk_rows(self, number: int) -> int:
        """How many of a column's rows are decoded together."""
