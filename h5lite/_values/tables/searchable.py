"""What a table hands to a search."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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
    least: Any  # an array, or positions in `distinct`. A chunk without values has any
    greatest: Any
    has_values: Array
    has_gaps: Array
    are_unchanged: Callable[[Array], Array]  # for some chunks, by number: whether they hold what was measured
    distinct: Any = None  # for a column of codes, a Series of what they stand for
