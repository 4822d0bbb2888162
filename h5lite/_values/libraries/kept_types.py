"""A value that is merged over one of its kind keeps the stored type, as far as it fits that exactly."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from h5lite._errors import H5Error
from h5lite._format import datatypes as types
from h5lite._hints.hint import Hint
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.lineage import child_of
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plan import DataPlan, GroupPlan, Plan
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES, Choice, Scope, exactly
from h5lite._values.context import Context, Notes
from h5lite._values.groups.writer import attribute_hint, plan_attribute, plan_value
from h5lite._values.lookup import with_view
from h5lite._values.picks import Pick
from h5lite._values.tables.reader import TableView
from h5lite._values.view import View


def scope_of(choices: Mapping[Any, Choice], base: Any = None) -> Scope:
    """These choices, on top of an `as_`. Unlike that, they can be strict."""
    scope = Scope.of({} if base is None else base, is_reading=False)
    assert scope.rules is not None
    scope.rules.choices.update(choices)
    return scope


def _exact(stored: types.StoredType) -> Scope:
    return scope_of({})._replace(named=exactly(stored))


def _sample(view: View) -> Any:
    """What it reads as, with no rows. None where a library's own view stands between value and type."""
    if not isinstance(view, ArrayView | TableView):
        return None
    return view.read(Pick((range(0), *map(range, view.shape[1:]))) if view.shape else None, NO_CHOICES)


def _is_alike(old: Any, new: Any) -> bool:
    return type(old) is type(new) and getattr(old, "dtype", None) == getattr(new, "dtype", None)


def _is_plain(stored: types.StoredType) -> bool:
    """A time, or a reference, has another meaning than the number or the bytes that it is read as."""
    return not any(
        isinstance(part, types.ReferenceType) or (isinstance(part, types.IntegerType) and part.role == "time")
        for part in types.parts(stored)
    )


def _fits(value: Any, stored: types.StoredType, context: Context) -> bool:
    with suppress(H5Error):
        return _is_plain(stored) and plan_value(value, _exact(stored), context) is not None
    return False


def _column_choices(old: Any, value: Any, stored: types.CompoundType, context: Context) -> dict[Any, Choice]:
    is_frame, choices = is_pandas(value, "DataFrame"), {}
    shared = set(old.columns) & set(value.columns) if is_frame else set(value.dtype.names)
    for name, _, member in stored.members:
        if name in shared and _is_alike(old[name], value[name]):
            own = member.base if isinstance(member, types.ArrayType) else member
            if _fits(value[name].array if is_frame else value[name], own, context):
                choices[name] = exactly(own)
    return choices


def _as_free_as(hint: Hint, old: Hint) -> Hint:
    """A type that was asked for is never widened. This one was asked for only if the old one was."""

    def freed(spec: Spec, before: Spec | None) -> Spec:
        return spec._replace(fixed=spec.fixed and before is not None and before.fixed)

    columns = {at: freed(spec, old.columns.get(at)) for at, spec in hint.columns.items()}
    return hint._replace(values=hint.values and freed(hint.values, old.values), columns=columns)


def _dataset(node: Node, value: Any, plan: DataPlan, context: Context) -> DataPlan:
    stored = StoredDataset(node).type
    if stored == plan.elements.type:
        return plan
    old = with_view(node, None, _sample)
    if not _is_alike(old, value):
        return plan
    if isinstance(stored, types.CompoundType) and not types.complex_part(stored):
        has_columns = is_pandas(value, "DataFrame") or getattr(getattr(value, "dtype", None), "names", None)
        scope = scope_of(_column_choices(old, value, stored, context) if has_columns else {})
    else:
        scope = _exact(stored) if _is_plain(stored) else NO_CHOICES
    retyped = plan_value(value, scope, context)
    if not isinstance(retyped, DataPlan) or not (scope.named or (scope.rules and scope.rules.choices)):
        return plan
    hint = _as_free_as(retyped.hint, read_hint(node))._replace(attrs=plan.hint.attrs)
    return retyped._replace(hint=hint, attributes=plan.attributes)


def _attributes(node: Node, attrs: Mapping[Any, Any], plan: Any, context: Context) -> Any:
    for name, value in attrs.items():
        old = node.attribute(name) if isinstance(name, str) and name in plan.attributes else None
        if old is None or old.type == plan.attributes[name].type or not _is_plain(old.type):
            continue
        with suppress(H5Error):
            is_alike = type(value) is list or _is_alike(with_view(node, name, _sample), value)
            planned = plan_attribute(value, _exact(old.type), context) if is_alike else None
            if planned:
                plan = plan._replace(
                    attributes=plan.attributes | {name: planned[0]},
                    hint=plan.hint.with_attrs({name: attribute_hint(name, name, *planned)}),
                )
    return plan


def _named_items(value: Any, plan: GroupPlan) -> Iterable[tuple[str, Any]]:
    """With no `as_` to skip any, a plan has a member for each item, in order."""
    items = list(value.values() if isinstance(value, Mapping) else value)
    return zip(plan.members, items) if len(items) == len(plan.members) else ()


def with_stored_types(node: Node, value: Any, plan: Plan, context: Context, notes: Notes) -> Plan:
    """`node` is what is at the plan's path. A lazy value isn't narrowed, and can't be planned twice."""
    if not isinstance(plan, DataPlan | GroupPlan) or (context.adapter and context.adapter.takes(value)):
        return plan
    own = value.attrs if is_pandas(value, "DataFrame", "Series") else {}
    plan = _attributes(node, {**own, **(notes.attrs or {})}, plan, context)
    if isinstance(plan, DataPlan) and node.kind == "dataset":
        with suppress(H5Error):  # it doesn't fit, or the old value can't be read
            return _dataset(node, value, plan, context)
    if not isinstance(plan, GroupPlan) or not isinstance(value, Mapping | list | tuple):
        return plan
    members = dict(plan.members)
    for name, item in _named_items(value, plan):
        if member := child_of(node, name):
            members[name] = with_stored_types(member, item, members[name], context._replace(path=member.path), Notes())
    return plan._replace(members=members)
