"""Spooling a value that comes as pieces of rows: by appending, which widens its stored type as they need."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from h5lite._edit.transaction import Transaction
from h5lite._hints.specs import IndexHint
from h5lite._interop.lazy.amendments import amended
from h5lite._interop.lazy.sources import Pieces
from h5lite._interop.lazy.spool import session_of
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.nodes.node import Path, descend, resolve
from h5lite._objects.nodes.plan import CopyPlan, DataPlan, GroupPlan
from h5lite._structures.volume import Volume
from h5lite._values.cells import is_pandas
from h5lite._values.changes.alignment import is_numbering
from h5lite._values.changes.append import Append, append_value
from h5lite._values.choices import Scope
from h5lite._values.context import Context
from h5lite._values.groups.writer import plan_value
from h5lite._values.lookup import with_view


def spool_rows(pieces: Pieces, into: CopyPlan, scope: Scope, context: Context) -> CopyPlan | None:
    """The value as if its pieces had been joined. An append alone would number on where a piece's index restarts."""
    is_one_range, is_renamed = pieces.row_numbers() is not None, False

    def with_stored_index(rows: Any) -> Any:
        nonlocal is_renamed
        if is_pandas(rows, "DataFrame", "Series") and is_numbering(rows.index) and not is_one_range:
            rows.index, is_renamed = rows.index.rename("index"), True
        return rows

    plan = spool_pieces(map(with_stored_index, pieces), into, scope, context)
    if plan and is_renamed:
        amended(plan, _with_unnamed_index, context.compression)
    return plan


def _with_unnamed_index(plan: DataPlan | GroupPlan) -> DataPlan | GroupPlan:
    return plan._replace(hint=plan.hint._replace(row_index=IndexHint(columns=1)))


def spool_pieces(pieces: Iterable[Any], into: CopyPlan, scope: Scope, context: Context) -> CopyPlan | None:
    """None if `as_` skips the value. Each piece is a commit of its own, so that the space it frees is used again."""
    path, rest = (into.name,), iter(pieces)
    context = Context(context.compression, path, like_h5py=context.like_h5py, by_column=context.by_column)
    context = context._replace(growing=True, joins_pieces=True)
    rows = next(rest)
    plan = plan_value(rows, scope, context)
    if plan is None:
        return None
    session_of(into).edit(partial(place, path=path, plan=plan, if_exists="replace"))
    del plan
    skipped = into.file.read_once(partial(_skipped_columns, path=path, first=rows)) if scope.rules else set()
    for rows in rest:
        call = Append(context, is_union=is_pandas(rows, "DataFrame"))
        session_of(into).edit(partial(append_value, data=_without(rows, skipped), call=call))
    return into


def _columns_of(rows: Any) -> list[Any]:
    return list(rows.columns if is_pandas(rows, "DataFrame") else getattr(rows.dtype, "names", None) or ())


def _skipped_columns(volume: Volume, path: Path, first: Any) -> set[Any]:
    """What `as_` left out of the first piece, it leaves out of the others."""
    given = set(_columns_of(first))
    return given and given - set(with_view(resolve(volume, path), None, lambda view: view.names()))


def _without(rows: Any, skipped: set[Any]) -> Any:
    return rows[[label for label in _columns_of(rows) if label not in skipped]] if skipped else rows


def append_pieces(edit: Transaction, pieces: Pieces, call: Append) -> None:
    """`h5_append` of a lazy value or an iterator: all its pieces become visible at once."""
    path, skipped = call.context.path, set[Any]()
    may_skip = descend(edit.volume, path)[1] and Scope.of(call.as_, is_reading=False).rules
    for number, rows in enumerate(pieces):
        with edit.savepoint():  # at its end, the space that widening has freed is used again
            append_value(edit, _without(rows, skipped), call)
        if may_skip and not number:
            if descend(edit.volume, path)[1]:  # `as_` skips it all
                return
            skipped = _skipped_columns(edit.volume, path, rows)
