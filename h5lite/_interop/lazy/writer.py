"""From a lazy value to a plan: the way that suits its type, then its labels and attributes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from h5lite._interop.lazy.amendments import amended
from h5lite._interop.lazy.blocks import has_fixed_type, spool_blocks
from h5lite._interop.lazy.rows import spool_pieces, spool_rows
from h5lite._interop.lazy.sources import DaskSource, DatasetSource, LazySource, Pieces
from h5lite._interop.lazy.spool import Spool
from h5lite._interop.lazy.streams import pieces_in
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plan import CopyPlan, DataPlan, GroupPlan, Plan
from h5lite._values.arrays.writer import with_dimnames
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.context import Context, Notes
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.groups.writer import plan_attributes
from h5lite._values.lookup import is_leaf, with_view
from h5lite._values.recognition import is_local_attribute
from h5lite._values.view import View

Result = TypeVar("Result")
_IN_PIECES = ("ndarray", "MaskedArray", "recarray", "DataFrame", "Series", "Categorical")


def _with_source(value: Any, use: Callable[[LazySource], Result]) -> list[Result]:
    """Empty if the value has no rows to take one after another: a scalar, a list, an array with no elements."""
    if hasattr(value, "__dask_graph__"):
        is_array = hasattr(value, "numblocks")
        has_rows = value.ndim and 0 not in value.shape if is_array else hasattr(value, "to_delayed") and value.ndim
        return [use(DaskSource(value))] if has_rows else []

    def use_view(node: Node, view: View) -> list[Result]:
        has_rows = view.lazy_shape and 0 not in view.lazy_shape and view.value_class() in _IN_PIECES
        return [use(DatasetSource(node, view))] if has_rows else []

    found: list[Result] = value._look(lambda node: with_view(node, None, lambda view: use_view(node, view)))
    return found


def notes_of(node: Node) -> tuple[dict[Any, Any], Any]:
    """The attributes and `dimnames` that the object's value doesn't hold, less what describes only its old place."""

    def labels(view: View) -> Any:
        found = view.dimnames() if view.value_class() in ("ndarray", "MaskedArray") else []
        return found if any(found) else None

    if is_leaf(node) and with_view(node, None, lambda view: view.has_attrs):
        return {}, None
    attrs = read_attributes(node, NO_CHOICES)
    kept = {key: value for key, value in attrs.items() if not is_local_attribute(str(key))}
    return kept, with_view(node, None, labels) if is_leaf(node) else None


def pieces_of_stream(stream: Iterator[Any], spool: Spool) -> Pieces:
    pieces = Pieces(spool.kept(spool.scratch_file()))
    for number, rows in enumerate(pieces_in(stream)):
        pieces.add(number, Pieces.pack(rows))
    return pieces


def pieces_of(value: Any, spool: Spool) -> Pieces | None:
    found = _with_source(value, lambda source: source.rows_into(Pieces(spool.kept(spool.scratch_file()))))
    return found[0] if found else None


def plan_lazy(value: Any, scope: Scope, context: Context, notes: Notes, spool: Spool) -> list[Plan | None]:
    """Empty if the value has no pieces."""

    def plan(source: LazySource) -> Plan | None:
        return _spooled(partial(_fill, source, scope, context, spool), source.sample, scope, context, notes, spool)

    return _with_source(value, plan)


def _fill(source: LazySource, scope: Scope, context: Context, spool: Spool, into: CopyPlan) -> CopyPlan | None:
    if has_fixed_type(source, scope):
        return spool_blocks(source, into, scope, context)
    with spool.scratch_file() as file:
        return spool_rows(source.rows_into(Pieces(file)), into, scope, context)


def plan_stream(stream: Iterator[Any], scope: Scope, context: Context, notes: Notes, spool: Spool) -> Plan | None:
    pieces = pieces_in(stream)
    first = next(pieces)
    fill = partial(spool_pieces, chain([first], pieces), scope=scope, context=context)
    return _spooled(fill, first[:0], scope, context, notes, spool)


def _spooled(
    fill: Callable[[CopyPlan], CopyPlan | None], sample: Any, scope: Scope, context: Context, notes: Notes, spool: Spool
) -> Plan | None:
    attrs, dimnames = notes
    attributes, hints = plan_attributes(attrs or {}, scope, context, {})  # refused before anything is computed

    def finish(plan: DataPlan | GroupPlan) -> DataPlan | GroupPlan:
        plan = plan if dimnames is None else with_dimnames(plan, sample, dimnames, context)
        return plan._replace(attributes=attributes, hint=plan.hint.with_attrs(hints))

    with spool.new_object() as into:
        plan = fill(into)
        return amended(plan, finish, context.compression) if plan and (attrs or dimnames is not None) else plan
