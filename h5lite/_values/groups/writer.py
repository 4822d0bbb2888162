"""From a Python value to a plan. This is pure: no file is touched, and whatever can't be stored is refused here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from h5lite._errors import About, ConversionError, H5Error
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import Hint
from h5lite._hints.keys import Key, Keys
from h5lite._hints.specs import Literal, Tagged
from h5lite._objects.nodes.labels import RESERVED_ATTRIBUTES
from h5lite._objects.nodes.node import MAX_NESTING, join_path
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan
from h5lite._values import names, recognition
from h5lite._values.arrays.lists import Items
from h5lite._values.arrays.writer import with_dimnames
from h5lite._values.cells import MixedError, brief, is_pandas
from h5lite._values.choices import Scope
from h5lite._values.columns.literals import to_literal
from h5lite._values.context import NO_NOTES, Context, Notes
from h5lite._values.groups.leaves import is_mapping, plan_leaf, plan_one_cell
from h5lite._values.groups.like_arrays import likeness_of, plan_like
from h5lite._values.own_classes import plain_form
from h5lite._values.python_types.composites.catalogue import composite_for
from h5lite._values.python_types.mixed import take_apart

_NEVER_WRAPPED = frozenset({np.ndarray, dict, list, tuple, str, int, float, bool, type(None)})
_MANY_MEMBERS = 16


def plan_value(value: Any, scope: Scope, context: Context, notes: Notes = NO_NOTES) -> Plan | None:
    """None if `as_` skips all of it."""
    if scope.named is not None and scope.named.word == "skip":
        return None
    if scope.rules is not None and scope.overall.is_asked:
        context = context._replace(like_h5py=scope.overall.word == "keep")
    if notes.attrs and recognition.fixes_stored_type(notes.attrs):
        context = context._replace(narrows=False)
    if type(value) not in _NEVER_WRAPPED and context.adapter and context.adapter.takes(value):
        return context.adapter.plan(value, scope, context, notes)
    return plan_own_value(value, scope, context, notes)


def plan_own_value(value: Any, scope: Scope, context: Context, notes: Notes) -> DataPlan | GroupPlan | None:
    """For a value that needs no adapter. Each level of nesting costs three of Python's thousand frames."""
    body, wrapper = _unwrapped(value)
    plan: DataPlan | GroupPlan | None = None
    is_group = is_mapping(body) and not context.in_attribute
    try:
        plan = None if is_group else plan_leaf(body, wrapper, scope, context)
    except MixedError:
        if context.growing:
            raise
        is_group = type(body) in (list, tuple) and not context.in_attribute
        plan = None if is_group else plan_one_cell(value, scope, context)
        wrapper = wrapper if is_group else None
    if is_group:
        plan = _plan_group(value, body, scope, context)
    if plan is None:
        return None
    if wrapper is not None and plan.hint.container in (None, "list"):  # unless as_ asks for another class
        plan = plan._replace(hint=plan.hint._replace(wrapper=wrapper))
    return _with_notes(plan, value, scope, context, notes)


def _unwrapped(value: Any) -> tuple[Any, Tagged | None]:
    """What is stored for a value, and the class that the hint names: for a set, a list and "set"."""
    kind: type = type(value)
    if kind in _NEVER_WRAPPED:
        return value, None
    composite = composite_for(kind)
    if composite is None or not composite.has_body:
        plain = plain_form(value)
        return (value, None) if plain is value else _unwrapped(plain)
    body, *others = composite.split(value)
    return body, Tagged(composite.tag, tuple(map(take_apart, others)))


def _with_notes(
    plan: DataPlan | GroupPlan, value: Any, scope: Scope, context: Context, notes: Notes
) -> DataPlan | GroupPlan | None:
    if notes.dimnames is not None:
        plan = with_dimnames(plan, value, notes.dimnames, context)
    own = value.attrs if type(value) not in _NEVER_WRAPPED and is_pandas(value, "DataFrame", "Series") else {}
    if context.in_attribute and (own or isinstance(plan, GroupPlan) or plan.labels):  # an attribute is one object
        return plan_one_cell(value, scope, context)
    if not (own or notes.attrs):
        return plan
    if context.in_attribute:
        raise ConversionError("an attribute can't have attributes of its own", "Store it as a dataset")
    attributes, hints = plan_attributes({**own, **(notes.attrs or {})}, scope, context, own, plan.attributes)
    return plan._replace(attributes=plan.attributes | attributes, hint=plan.hint.with_attrs(hints))


def is_mapping_like(value: Any) -> bool:
    """Whether it is stored as a group with a member for each key or field."""
    return is_mapping(_unwrapped(value)[0])


def _plan_group(value: Any, body: Mapping[Any, Any] | Items, scope: Scope, context: Context) -> GroupPlan:
    if id(value) in context.ancestors:
        raise ConversionError(f"this {type(value).__name__} contains itself, so it has no end", "Remove the loop")
    if len(context.path) > MAX_NESTING:
        raise ConversionError(f"groups can be nested {MAX_NESTING} deep at most", "Flatten the value")
    keys = list(body if isinstance(body, Mapping) else range(len(body)))
    inside, members, literals = context.inside(value), dict[str, Plan](), dict[str, Literal]()
    models: dict[object, Plan] = {}
    has_many_alike = len(keys) >= _MANY_MEMBERS and scope.rules is None and scope.named is None
    for key, name in zip(keys, names.unique(keys, list(map(names.link_name, keys)))):
        try:
            member = body[key]
            likeness = likeness_of(member) if has_many_alike else None
            if likeness in models:
                plan: Plan | None = plan_like(models[likeness], member)
            else:
                plan = plan_value(member, scope.member(key, name), inside._replace(path=(*context.path, name)))
            if plan is not None:
                members[name], literals[name] = plan, to_literal(key)
                if likeness is not None:
                    models.setdefault(likeness, plan)
        except H5Error as error:
            About(join_path((*context.path, name))).tell(error)
            raise
    if isinstance(body, Mapping):
        return GroupPlan(members, Hint(keys=Keys.of(literals)), {})
    numbered = {str(number): plan for number, plan in enumerate(members.values())}  # as_ may have skipped some
    return GroupPlan(numbered, Hint(container=type(body).__name__), {})


def plan_attribute(
    value: Any, scope: Scope, context: Context, keeps_class: bool = False
) -> tuple[Elements, Hint] | None:
    """With `keeps_class`, an array is marked as one, since a frame's `.attrs` otherwise gets a list."""
    plan = plan_value(value, scope, context.for_attribute())
    if plan is None:
        return None
    if not isinstance(plan, DataPlan) or plan.labels:
        raise ConversionError("this needs more than one HDF5 object, and an attribute is one", "Store it as a dataset")
    elements, hint = plan.elements, plan.hint
    if keeps_class and not hint and elements.shape and hasattr(value, "ndim"):
        hint = Hint(fingerprint(elements.type, len(elements.shape)))
    return elements, hint


def attribute_hint(key: Any, name: str, elements: Elements, hint: Hint) -> Hint:
    """With the key, if the name isn't that. One that is named like another library's mark must show that it is ours."""
    if not hint and recognition.is_mark(name):
        hint = Hint(fingerprint(elements.type, len(elements.shape or ())))
    return hint if type(key) is str and key == name else hint._replace(key=Key(to_literal(key)))


def check_attribute_name(name: str) -> None:
    if name in RESERVED_ATTRIBUTES:
        raise ConversionError(f"the attribute name {name!r} is kept for bookkeeping. Choose another")


def plan_attributes(
    attrs: Mapping[Any, Any], scope: Scope, context: Context, own: Mapping[Any, Any], taken: Iterable[str] = ()
) -> tuple[dict[str, Elements], dict[str, Hint]]:
    keys, attributes, hints = list(attrs), {}, dict[str, Hint]()
    for key, name in zip(keys, names.unique(keys, list(map(names.attribute_name, keys)), taken)):
        try:
            check_attribute_name(name)
            planned = plan_attribute(attrs[key], scope.attribute(key), context, key in own)
            if planned is not None:
                attributes[name], hints[name] = planned[0], attribute_hint(key, name, *planned)
        except H5Error as error:
            About(part=f"attribute {brief(key)}").tell(error)
            raise
    return attributes, hints
