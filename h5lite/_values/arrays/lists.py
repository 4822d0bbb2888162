"""Plans for Python's own sequences, where one dataset holds them: lists, tuples and bytes."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dataspace import MAX_RANK
from h5lite._format.ragged import object_array
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._objects.nodes.plan import DataPlan, Elements
from h5lite._values.arrays.writer import plan_cells
from h5lite._values.cells import Cells, MixedError
from h5lite._values.choices import Scope, Traits
from h5lite._values.columns.natural import ARRAY
from h5lite._values.context import Context
from h5lite._values.own_classes import is_own_class, plain_form
from h5lite._values.python_types import objects, registry
from h5lite._values.python_types.mixed import as_mixed
from h5lite._values.stored_types.casts import floats_of

Items = list[Any] | tuple[Any, ...]

_MOST_MEMBERS = 10_000  # from here on, a list of small values is one dataset, and not a group


def flatten(value: Items) -> tuple[list[Any], tuple[int, ...], list[str]]:
    """The items of a rectangular nest, its shape, and the class at each depth."""
    items, shape, nest = _plain_items(value), [len(value)], [type(value).__name__]
    while items and type(items[0]) in (list, tuple):
        is_even = len(set(map(type, items))) == 1 and len(set(map(len, items))) == 1
        if not is_even or len(shape) == MAX_RANK or any(item is value for item in items):
            raise MixedError("this list is not rectangular, so it makes no array", "Give rows of one length")
        shape.append(len(items[0]))
        nest.append(type(items[0]).__name__)
        items = _plain_items(chain.from_iterable(items))
    if not {list, tuple, np.ndarray}.isdisjoint(objects.classes_of(items)):
        raise MixedError("this list is not a nest of scalars, so it makes no array", "Convert it with np.array")
    return items, tuple(shape), nest


def _plain_items(items: Iterable[Any]) -> list[Any]:
    listed = list(items)
    return list(map(plain_form, listed)) if any(map(is_own_class, objects.classes_of(listed))) else listed


def _cells_of(items: list[Any], shape: tuple[int, ...], scope: Scope) -> Cells:
    try:
        return objects.unpack(items, shape, registry.unpack, is_list=True)
    except MixedError:
        if not objects.classes_of(items) <= {int, float, type(None)}:
            raise
    cells = object_array(items, shape)
    if scope.rules is None or scope.pick(Traits("float")).type is None:
        return as_mixed(cells)  # such as 1 beside 1.0
    is_number = np.not_equal(cells, None)  # type: ignore[call-overload]
    cells[is_number] = floats_of(cells[is_number])
    return registry.unpack(cells)


def plan_list(value: Items, scope: Scope, context: Context) -> DataPlan | None:
    """Raises MixedError if it needs a group."""
    try:
        items, shape, nest = flatten(value)
        cells = _cells_of(items, shape, scope)
    except MixedError:
        if len(value) < _MOST_MEMBERS or scope.rules is not None or any(map(_holds_array, value)):
            raise
        cells, nest = as_mixed(object_array(value)), [type(value).__name__]
    if context.keeps_numpy and cells.spec.holder == "scalars":
        context = context._replace(narrows=False)
    return plan_cells(cells, nest[0], ARRAY, scope, context, Hint(nest=tuple(nest)) if "tuple" in nest[1:] else NO_HINT)


def _holds_array(value: Any, depth: int = 3) -> bool:
    """Arrays deserve datasets of their own."""
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and any(_holds_array(item, depth - 1) for item in items)
    return hasattr(value, "shape") and not isinstance(value, np.generic)


def plan_bytes(value: bytes | bytearray, scope: Scope, context: Context) -> DataPlan | None:
    choice, data = scope.pick(Traits("bytes")), np.frombuffer(value, "V1")
    if choice.word == "skip":
        return None
    stored = choice.type or types.OpaqueType(1)
    if not isinstance(stored, types.OpaqueType) or len(value) % stored.size:
        raise ConversionError(f"these bytes can't be stored as {choice.name}", "Leave as_ out")
    hint = Hint(fingerprint(stored, 1), "bytearray") if isinstance(value, bytearray) else NO_HINT
    elements = Elements(stored, (len(value) // stored.size,), data.view(f"V{stored.size}"), True)
    return DataPlan(elements, context.compression, hint, {}, (), context.growing)
