"""The attributes that come with new rows."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, resolve
from h5lite._objects.nodes.plan import DataPlan
from h5lite._values.cells import brief, is_pandas
from h5lite._values.choices import NO_CHOICES
from h5lite._values.context import Context
from h5lite._values.edits import Change
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.groups.writer import plan_attributes
from h5lite._values.libraries.guard import guarded


def unstored_attributes(node: Node, rows: Any, replaced: Mapping[Any, Any]) -> dict[Any, Any]:
    """Those of the rows' `.attrs` that the object lacks. They describe the old rows too, so none may differ."""
    own = rows.attrs if is_pandas(rows, "DataFrame", "Series") else {}
    stored = read_attributes(node, NO_CHOICES, for_pandas=True) if own else {}
    for key, value in own.items():
        if key in stored and key not in replaced and not _is_equal(stored[key], value):
            raise ConversionError(
                f"the stored rows have the attribute {key!r} as {brief(stored[key])}, and these as {brief(value)}",
                "Convert the rows, or clear their .attrs",
            )
    return {key: value for key, value in own.items() if key not in stored}


def _is_equal(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(_is_equal(first[key], second[key]) for key in first)
    if hasattr(first, "equals"):
        return type(first) is type(second) and bool(first.equals(second))
    are_sequences = [isinstance(value, list | tuple) or bool(getattr(value, "ndim", 0)) for value in (first, second)]
    if any(are_sequences):
        return all(are_sequences) and len(first) == len(second) and all(map(_is_equal, first, second))
    is_equal = first == second
    return repr(first) == repr(second) or (isinstance(is_equal, bool | np.bool_) and bool(is_equal))


def set_attributes(edit: Transaction, context: Context, attrs: Mapping[Any, Any], are_a_frames: bool = False) -> None:
    if not attrs:
        return
    attributes, hints = plan_attributes(attrs, NO_CHOICES, context, attrs if are_a_frames else {})
    for name, elements in attributes.items():
        plan = DataPlan(elements, context.compression, hints[name], {})
        change = Change("set_attribute", context.path, name, attrs.get(name), plan)
        guarded(edit, change, partial(_put, edit))


def _put(edit: Transaction, change: Change) -> None:
    node, name, plan = resolve(edit.volume, change.path), change.attribute, change.plan
    assert name is not None and isinstance(plan, DataPlan)
    update_attributes(edit, node, {name: plan.elements}, read_hint(node).with_attrs({name: plan.hint}))
