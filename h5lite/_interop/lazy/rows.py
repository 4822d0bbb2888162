"""Spooling a lazy value whose stored type depends on its contents, such as a frame: by appending, which widens it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from h5lite._edit.transaction import Transaction
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.specs import DEFAULT_INDEX, IndexHint
from h5lite._interop.lazy.sources import Pieces
from h5lite._interop.lazy.spool import Spool, amended, session_of
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.nodes.node import descend, resolve
from h5lite._objects.nodes.plan import CopyPlan, DataPlan, GroupPlan
from h5lite._values.cells import is_pandas
from h5lite._values.changes.append import append_value
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.columns import literals
from h5lite._values.context import Context
from h5lite._values.groups.reader import with_view
from h5lite._values.groups.writer import plan_value
from h5lite._values.tables.writer import is_row_count


def spool_rows(pieces: Pieces, into: CopyPlan, scope: Scope, context: Context) -> CopyPlan | None:
    """The value as if its pieces had been joined. An append alone would renumber its rows."""
    numbers, index = pieces.row_numbers(), DEFAULT_INDEX

    def prepared(rows: Any) -> Any:
        nonlocal index
        if is_pandas(rows, "DataFrame", "Series") and numbers is not None and is_pandas(rows.index, "RangeIndex"):
            index = literals.describe_index(rows.index)
            if index != DEFAULT_INDEX or (numbers.start, numbers.step) != (0, 1):
                index = index._replace(numbering=(numbers.start, numbers.step))
            rows.index = rows.index.rename(None)
        elif is_pandas(rows, "DataFrame", "Series") and is_row_count(rows.index):
            index = IndexHint(columns=1)
            rows.index = rows.index.rename("index")
        return rows

    if not _append_all(map(prepared, pieces), into, scope, context):
        return None
    if index != DEFAULT_INDEX:
        amended(into, partial(_with_index, index), context.compression)
    return into


def _with_index(index: IndexHint, plan: DataPlan | GroupPlan) -> DataPlan | GroupPlan:
    hint = plan.hint
    if isinstance(plan, DataPlan) and hint.stored is None:  # a frame that needed no hint
        hint = hint._replace(stored=fingerprint(plan.elements.type, 1), container="frame")
    return plan._replace(hint=hint._replace(row_index=index))


def _append_all(pieces: Iterable[Any], into: CopyPlan, scope: Scope, context: Context) -> bool:
    """False if `as_` skips the value. Each piece is a commit of its own, so that the space it frees is used again."""
    path, rest = (into.name,), iter(pieces)
    context = Context(context.compression, path, growing=True)
    plan = plan_value(next(rest), scope, context)
    if plan is None:
        return False
    session_of(into).edit(partial(place, path=path, plan=plan, if_exists="replace"))
    del plan

    def append(rows: Any, edit: Transaction) -> None:
        if scope.rules and (is_pandas(rows, "DataFrame") or getattr(rows.dtype, "names", None)):
            kept = with_view(resolve(edit.volume, path), None, lambda view: view.names())  # as_ may skip columns
            rows = rows[kept] if len(kept) < len(rows.columns if hasattr(rows, "iloc") else rows.dtype) else rows
        append_value(edit, rows, NO_CHOICES, context)

    for rows in rest:
        session_of(into).edit(partial(append, rows))
    return True


def append_pieces(edit: Transaction, pieces: Pieces, scope: Scope, context: Context, spool: Spool) -> None:
    """`h5_append` of a lazy value: all its pieces become visible at once."""
    if descend(edit.volume, context.path)[1]:
        with spool.new_object() as into:
            is_kept = _append_all(pieces, into, scope, context)
        scope.check_all_used()
        if is_kept:
            place(edit, context.path, into, "replace")
        return
    with edit.as_one_step():
        for rows in pieces:
            append_value(edit, rows, scope, context)
