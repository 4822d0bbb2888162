"""From a Python value to a plan. This is pure: no file is touched, and whatever can't be stored is refused here."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from h5lite._errors import About, ConversionError, H5Error
from h5lite._format import datatypes as types
from h5lite._format.dataspace import MAX_RANK
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._hints.keys import Key, Keys
from h5lite._objects.nodes.labels import RESERVED_ATTRIBUTES
from h5lite._objects.nodes.node import MAX_NESTING, join_path
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan
from h5lite._values import names, recognition
from h5lite._values.arrays.writer import plan_array, plan_cells, with_dimnames
from h5lite._values.cells import MixedError, brief, class_name, is_pandas
from h5lite._values.choices import NO_CHOICES, Scope, Traits
from h5lite._values.columns.literals import to_literal
from h5lite._values.columns.natural import ARRAY, SCALAR
from h5lite._values.columns.records import check_limits
from h5lite._values.context import NO_NOTES, Context, Notes
from h5lite._values.python_types import objects, registry
from h5lite._values.tables.writer import plan_pandas, plan_records

_NULL = Elements(types.integer(4, signed=True), None, np.empty(0, np.int32))  # R's type for NULL


def plan_value(value: Any, scope: Scope, context: Context, notes: Notes = NO_NOTES) -> Plan | None:
    """None if `as_` skips all of it."""
    if scope.named is not None and scope.named.word == "skip":
        return None
    if scope.rules is not None and scope.overall.is_asked:
        context = context._replace(like_h5py=scope.overall.word == "keep")
    if notes.attrs and recognition.fixes_stored_type(notes.attrs):
        context = context._replace(narrows=False)
    if type(value) is not np.ndarray and context.adapter and context.adapter.takes(value):
        return context.adapter.plan(value, scope, context, notes)
    return plan_own_value(value, scope, context, notes)


def plan_own_value(value: Any, scope: Scope, context: Context, notes: Notes) -> DataPlan | GroupPlan | None:
    """For a value that needs no adapter."""
    plan = _plan_own(value, scope, context)
    if plan is not None and notes.dimnames is not None:
        plan = with_dimnames(plan, value, notes.dimnames, context)
    own = value.attrs if type(value) is not np.ndarray and is_pandas(value, "DataFrame", "Series") else {}
    if plan is None or not (own or notes.attrs):
        return plan
    if context.in_attribute:
        raise ConversionError("an attribute can't have attributes of its own. Clear .attrs, or store it as a dataset")
    attributes, hints = plan_attributes({**own, **(notes.attrs or {})}, scope, context, own, plan.attributes)
    return plan._replace(attributes=plan.attributes | attributes, hint=plan.hint.with_attrs(hints))


def _plan_own(value: Any, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    kind = type(value)
    if isinstance(value, np.ndarray):
        check_limits(value)
        if context.keeps_numpy:
            context = context._replace(narrows=False)
        holder = kind.__name__ if kind in (np.matrix, np.recarray) else "ndarray"
        return (
            plan_records(value, holder, scope, context)
            if value.dtype.names
            else plan_array(value, holder, scope, context)
        )
    if value is None:
        return None if scope.pick(Traits("none")).word == "skip" else DataPlan(_NULL, context.compression, NO_HINT, {})
    if isinstance(value, Mapping):
        return _plan_group(value, value, NO_HINT, scope, context)
    if kind in (list, tuple):
        return _plan_list(value, scope, context)
    if kind in (bytes, bytearray):
        return _plan_bytes(value, scope, context)
    if isinstance(value, np.generic):
        return _plan_numpy_scalar(value, scope, context)
    if (kind.__module__.startswith("pandas") or is_pandas(value, "DataFrame", "Series")) and hasattr(value, "ndim"):
        return plan_pandas(value, scope, context)
    return plan_cells(objects.unpack([value], (), registry.unpack), "scalar", SCALAR, scope, context)


def _plan_numpy_scalar(value: np.generic, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    if isinstance(value, str | bytes) and value[-1:] in ("\0", b"\0"):
        raise ConversionError(f"{brief(value)} ends in a NUL, which numpy drops. Store it as bytes")
    check_limits(value)
    array, context = np.asarray(value), context._replace(narrows=context.narrows and not context.keeps_numpy)
    return (
        plan_records(array, "scalar", scope, context)
        if array.dtype.names
        else plan_array(array, "scalar", scope, context)
    )


def _plan_bytes(value: bytes | bytearray, scope: Scope, context: Context) -> DataPlan | None:
    choice, data = scope.pick(Traits("bytes")), np.frombuffer(value, "V1")
    stored = choice.type or types.OpaqueType(1)
    if not isinstance(stored, types.OpaqueType) or len(value) % stored.size:
        raise ConversionError(f"these bytes can't be stored as {choice.name}. Leave as_ out")
    hint = Hint(fingerprint(stored, 1), "bytearray") if isinstance(value, bytearray) else NO_HINT
    elements = Elements(stored, (len(value) // stored.size,), data.view(f"V{stored.size}"), True)
    return None if choice.word == "skip" else DataPlan(elements, context.compression, hint, {}, (), context.growing)


def flatten(value: list[Any] | tuple[Any, ...]) -> tuple[list[Any], tuple[int, ...], list[str]]:
    """The items of a rectangular nest, its shape, and the class at each depth."""
    items, shape, nest = list(value), [len(value)], [type(value).__name__]
    while items and type(items[0]) in (list, tuple):
        if (
            len(set(map(type, items))) > 1
            or len(set(map(len, items))) > 1
            or len(shape) == MAX_RANK
            or any(item is value for item in items)
        ):
            raise MixedError("this list is not rectangular, so it makes no array. Give rows of one length")
        shape.append(len(items[0]))
        nest.append(type(items[0]).__name__)
        items = list(chain.from_iterable(items))
    if not {list, tuple, np.ndarray}.isdisjoint(objects.classes_of(items)):
        raise MixedError("this list is not a nest of scalars, so it makes no array. Convert it with np.array")
    return items, tuple(shape), nest


def _plan_list(value: list[Any] | tuple[Any, ...], scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    try:
        items, shape, nest = flatten(value)
        cells = objects.unpack(items, shape, registry.unpack, is_list=True)
        if cells.spec.type == "record":
            raise MixedError("records in a list make no array. Convert it with np.array")
    except MixedError:
        if context.growing:
            raise
        return _plan_group(value, dict(enumerate(value)), Hint(container=type(value).__name__), scope, context)
    if context.keeps_numpy and cells.spec.holder == "scalars":
        context = context._replace(narrows=False)
    return plan_cells(cells, nest[0], ARRAY, scope, context, Hint(nest=tuple(nest)) if "tuple" in nest[1:] else NO_HINT)


def _plan_group(
    value: Any, members: Mapping[Any, Any], hint: Hint, scope: Scope, context: Context
) -> DataPlan | GroupPlan | None:
    if id(value) in context.ancestors:
        raise ConversionError(f"this {type(value).__name__} contains itself, so it has no end. Remove the loop")
    if len(context.path) > MAX_NESTING:
        raise ConversionError(f"groups can be nested {MAX_NESTING} deep at most. Flatten the value")
    if context.in_attribute:
        return _plan_json(value, scope, context)
    keys, planned, odd_keys = list(members), {}, {}
    ancestors = context.ancestors | {id(value)}
    for key, name in zip(keys, names.unique(keys, list(map(names.link_name, keys)))):
        path = (*context.path, name)
        try:
            plan = plan_value(
                members[key],
                scope.member(key, name),
                Context(
                    context.compression,
                    path,
                    ancestors,
                    context.adapter,
                    like_h5py=context.like_h5py,
                    by_column=context.by_column,
                ),
            )
            if plan is not None:
                planned[name] = plan
                if not (hint or (type(key) is str and key == name)):
                    odd_keys[name] = to_literal(key)
        except H5Error as error:
            About(join_path(path)).tell(error)
            raise
    if hint:  # a list's members are numbered without gaps
        planned = {str(number): plan for number, plan in enumerate(planned.values())}
    return GroupPlan(planned, hint._replace(keys=Keys(odd_keys)), {})


def _check_json(value: Any, ancestors: tuple[int, ...]) -> None:
    kind = type(value)
    if id(value) in ancestors or len(ancestors) >= MAX_NESTING:
        raise ConversionError(f"this {kind.__name__} contains itself, or is nested too deep. Remove the loop")
    if kind is list or (isinstance(value, Mapping) and all(type(key) is str for key in value)):
        for item in value if kind is list else value.values():
            _check_json(item, (*ancestors, id(value)))
    elif not (
        value is None
        or kind in (str, bool)
        or (kind is int and value.bit_length() < 14000)
        or (kind is float and math.isfinite(value))
    ):
        raise ConversionError(
            f"an attribute holds a dict or a mixed list as JSON, "
            f"which would change the {class_name(kind)} {brief(value)}. Store it as a group instead"
        )


def _plan_json(value: Any, scope: Scope, context: Context) -> DataPlan | None:
    _check_json(value, ())
    if scope.pick(Traits("json")).word == "skip":
        return None
    return plan_cells(
        objects.unpack([json.dumps(value, default=dict)], (), registry.unpack), "json", SCALAR, NO_CHOICES, context
    )


def plan_attribute(
    value: Any, scope: Scope, context: Context, keeps_class: bool = False
) -> tuple[Elements, Hint] | None:
    """With `keeps_class`, an array is marked as one, since a frame's `.attrs` otherwise gets a list."""
    plan = plan_value(
        value,
        scope,
        Context(
            context.compression,
            context.path,
            adapter=context.adapter,
            like_h5py=context.like_h5py,
            in_attribute=True,
            keeps_numpy=True,
        ),
    )
    if plan is None:
        return None
    if not isinstance(plan, DataPlan) or plan.labels:
        raise ConversionError("this needs more than one HDF5 object, and an attribute is one. Store it as a dataset")
    elements, hint = plan.elements, plan.hint
    if keeps_class and not hint and elements.shape and hasattr(value, "ndim"):
        hint = Hint(fingerprint(elements.type, len(elements.shape)))
    return elements, hint


def check_attribute_name(name: str) -> None:
    if name in RESERVED_ATTRIBUTES:
        raise ConversionError(f"the attribute name {name!r} is kept for bookkeeping. Choose another")


def plan_attributes(
    attrs: Mapping[Any, Any], scope: Scope, context: Context, own: Mapping[Any, Any], taken: Iterable[str] = ()
) -> tuple[dict[str, Elements], dict[str, Hint]]:
    keys, attributes, hints = list(attrs), {}, dict[str, Hint]()
    for key, name in zip(keys, names.unique(keys, list(map(names.attribute_name, keys)), taken)):
        with About(part=f"attribute {brief(key)}"):
            check_attribute_name(name)
            planned = plan_attribute(attrs[key], scope.attribute(key), context, key in own)
            if planned is not None:
                attributes[name] = planned[0]
                is_own_key = type(key) is str and key == name
                hints[name] = planned[1] if is_own_key else planned[1]._replace(key=Key(to_literal(key)))
    return attributes, hints
