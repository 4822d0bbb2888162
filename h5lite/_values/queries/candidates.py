"""Which rows a condition can't pick, judged by the least and the greatest value of each chunk."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Any

import numpy as np

from h5lite._format.dtypes import Array
from h5lite._values.queries.condition import (
    Comparison,
    ConditionError,
    Constant,
    Expression,
    IsMissing,
    Junction,
    Membership,
    Name,
    Negation,
    StartsWith,
    names_in,
)
from h5lite._values.queries.outcomes import REFUSALS, Batch, comparable_members, compare, is_true, series_of
from h5lite._values.tables.searchable import Bounds

_FEW_MEMBERS = 32  # a longer list is judged by its extremes alone
_CHECKED_AT_ONCE = 64  # chunks. A caller who wants only the first rows doesn't wait for the others


@dataclass(frozen=True)
class _Chances:
    """For each chunk, whether the condition may be true for a row in it, and whether it may be false."""

    true: Array
    false: Array


def candidate_rows(condition: Expression, bounds: Mapping[str, Bounds], rows: range) -> Iterator[range]:
    """The stretches of `rows` that have to be searched, in order."""
    if not bounds or not rows:
        yield rows
        return
    # Columns may differ in their chunks, so the rows are cut wherever any chunk starts.
    cuts = [np.arange(0, rows.stop, own.chunk_rows) for own in bounds.values()]
    edges = np.unique(np.maximum(np.concatenate([*cuts, [rows.stop]]), rows.start))
    may_match = _chances(condition, bounds, edges[:-1]).true
    for first in range(0, len(may_match), _CHECKED_AT_ONCE):
        own_edges = edges[first : first + _CHECKED_AT_ONCE + 1]
        is_wanted = may_match[first : first + _CHECKED_AT_ONCE].copy()
        for own in bounds.values():
            skipped = np.flatnonzero(~is_wanted)
            is_wanted[skipped] = ~own.are_unchanged(own_edges[skipped] // own.chunk_rows)
        turns = own_edges[np.flatnonzero(np.diff(is_wanted, prepend=False, append=False))].tolist()
        yield from map(range, turns[::2], turns[1::2])


def _chances(condition: Expression, bounds: Mapping[str, Bounds], starts: Array) -> _Chances:
    if isinstance(condition, Negation):
        inner = _chances(condition.subject, bounds, starts)
        return _Chances(inner.false, inner.true)
    if isinstance(condition, Junction):
        parts = [_chances(part, bounds, starts) for part in condition.parts]
        true, false = [part.true for part in parts], [part.false for part in parts]
        if condition.needs_all:
            return _Chances(reduce(and_, true), reduce(or_, false))
        return _Chances(reduce(or_, true), reduce(and_, false))
    name = _tested_name(condition)
    own = None if name is None or name not in bounds else _test_chances(condition, name, bounds[name])
    if name is None or own is None:
        return _Chances(np.ones(len(starts), np.bool_), np.ones(len(starts), np.bool_))
    chunks = starts // bounds[name].chunk_rows
    return _Chances(own.true[chunks], own.false[chunks])


def _tested_name(test: Expression) -> str | None:
    """The column, if the test holds just that against constants."""
    match test:
        case Name() | IsMissing(subject=Name()) | StartsWith(subject=Name()):
            return next(iter(names_in(test)))
        case Comparison(left=Name() as name, right=Constant()) | Membership(subject=Name() as name, among=Constant()):
            return name.text
    return None


def _test_chances(test: Expression, name: str, bounds: Bounds) -> _Chances | None:
    def holds_for(values: Any) -> Array:
        return Batch({name: values}, len(values), {}).picks(test)

    try:
        if bounds.distinct is not None:
            present = _by_code(holds_for(bounds.distinct), bounds)
        else:
            present = _by_extremes(holds_for(bounds.least), holds_for(bounds.greatest), _may_turn(test, bounds))
    except (ConditionError, *REFUSALS):  # these constants have no order beside the column, so the rows must tell
        return None
    return _Chances(
        (present.true & bounds.has_values) | (bounds.has_gaps & _may_hold_for_gaps(test)),
        (present.false & bounds.has_values) | bounds.has_gaps,
    )


def _by_code(holds: Array, bounds: Bounds) -> _Chances:
    hits_before = np.concatenate([[0], np.cumsum(holds)])
    hits = hits_before[bounds.greatest + 1] - hits_before[bounds.least]
    return _Chances(hits > 0, hits <= bounds.greatest - bounds.least)


def _by_extremes(holds_for_least: Array, holds_for_greatest: Array, may_turn: Array) -> _Chances:
    return _Chances(holds_for_least | holds_for_greatest | may_turn, ~holds_for_least | ~holds_for_greatest | may_turn)


def _may_turn(test: Expression, bounds: Bounds) -> Array:
    """Whether the test may give something between a chunk's extremes that it gives for neither."""
    may_turn = np.zeros(len(bounds.least), np.bool_)
    if isinstance(test, Comparison) and test.operator not in ("==", "!="):  # an order turns only once
        return may_turn
    least, greatest = series_of(bounds.least), series_of(bounds.greatest)
    spans = _spans(test, least)
    for low, high in spans:
        may_turn |= is_true(compare(least, "<=", high)) & is_true(compare(greatest, ">=", low))
    return may_turn & ~is_true(least == greatest) if spans else may_turn


def _spans(test: Expression, column: Any) -> list[tuple[Any, Any]]:
    """Ranges that cover the constants at which the test's outcome changes and changes back."""
    match test:
        case Comparison(operator="==" | "!=", right=Constant(value=value)):
            points = [value]
        case Membership(among=Constant(value=members)):
            points = [member for member in comparable_members(column, members) if not _is_missing(member)]
        case StartsWith():
            points = list(test.prefixes)
        case _:
            return []
    if len(points) > _FEW_MEMBERS:
        return [(min(points), max(points))]
    return [(point, point) for point in points]


def _is_missing(value: Any) -> bool:
    import pandas as pd

    return pd.isna(value) is True


def _may_hold_for_gaps(test: Expression) -> bool:
    match test:
        case Comparison():
            return test.operator == "!="
        case Membership(among=Constant(value=members)):
            return any(_is_missing(member) or member == "NaT" for member in list(members))
        case StartsWith():
            return bool(test.if_missing)
    return isinstance(test, IsMissing)
