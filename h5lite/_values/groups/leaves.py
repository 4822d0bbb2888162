"""Plans for the values that are read back as one, with no members of their own: which writer takes which class."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._hints.specs import Literal, Tagged
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan
from h5lite._values.arrays.lists import plan_bytes, plan_list
from h5lite._values.arrays.writer import plan_array, plan_cells
from h5lite._values.cells import MixedError, class_name, is_pandas
from h5lite._values.choices import NO_CHOICES, Scope, Traits
from h5lite._values.columns.natural import SCALAR
from h5lite._values.columns.records import check_limits
from h5lite._values.context import Context
from h5lite._values.python_types import objects, registry
from h5lite._values.python_types.composites.catalogue import composite_for
from h5lite._values.python_types.mixed import as_mixed, put_together, take_apart

_NULL = Elements(types.integer(4, signed=True), None, np.empty(0, np.int32))  # R's type for NULL
_PLAIN_SCALARS = frozenset({str, int, float, bool})
_NUMPY_VALUES, _TEXTS = np.ndarray | np.generic, str | bytes
_NUMPY_CONTAINERS: dict[type, str] = {np.matrix: "matrix", np.recarray: "recarray"}


def is_mapping(value: Any) -> bool:
    """One of scipy's sparse matrices is a dict too."""
    return isinstance(value, Mapping) and not hasattr(value, "tocsr")


def plan_leaf(value: Any, wrapper: Tagged | None, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    """Raises MixedError if it takes a group, or a mixed cell, to hold the value."""
    kind = type(value)
    if kind in _PLAIN_SCALARS:
        return _plan_scalar(value, scope, context)
    if isinstance(value, _NUMPY_VALUES):
        return _plan_numpy(value, scope, context)
    if kind in (list, tuple) or is_mapping(value):
        return _plan_container(value, wrapper, scope, context)
    if kind in (bytes, bytearray):
        return plan_bytes(value, scope, context)
    if value is None:
        return None if scope.pick(Traits("none")).word == "skip" else DataPlan(_NULL, context.compression, NO_HINT, {})
    if is_pandas(value, "DataFrame", "Series") or (kind.__module__.startswith("pandas") and hasattr(value, "take")):
        from h5lite._values.tables.writer import plan_pandas

        return plan_pandas(value, scope, context)
    if kind.__module__.startswith("scipy.sparse"):
        return _plan_sparse(value, scope, context)
    return _plan_scalar(value, scope, context)


def _plan_scalar(value: Any, scope: Scope, context: Context) -> DataPlan | None:
    return plan_cells(objects.unpack([value], (), registry.unpack), "scalar", SCALAR, scope, context)


def plan_one_cell(value: Any, scope: Scope, context: Context) -> DataPlan | None:
    """The form of last resort, which holds any value that can be stored at all."""
    if scope.overall.word == "skip":
        return None
    return plan_cells(as_mixed(object_array([value], ())), "scalar", SCALAR, scope, context)


def _plan_numpy(value: Array | np.generic, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    check_limits(value)
    if isinstance(value, _TEXTS) and value[-1:] in ("\0", b"\0"):
        raise MixedError("this ends in a NUL, which an array drops")
    if context.keeps_numpy and context.narrows:
        context = context._replace(narrows=False)
    container = "scalar" if isinstance(value, np.generic) else _NUMPY_CONTAINERS.get(type(value), "ndarray")
    if value.dtype.names is None:
        return plan_array(np.asanyarray(value), container, scope, context)
    if np.ma.isMaskedArray(value) or any(len(field) > 2 for field in (value.dtype.fields or {}).values()):
        raise MixedError("a compound has no place for a mask or for titles", "Convert it to a DataFrame first")
    from h5lite._values.tables.compounds import plan_records

    return plan_records(np.asanyarray(value), container, scope, context)


def _plan_container(value: Any, wrapper: Tagged | None, scope: Scope, context: Context) -> DataPlan | None:
    """One array if that holds it. Otherwise an attribute, which can't be a group, takes plain JSON."""
    if not isinstance(value, Mapping):
        try:
            return plan_list(value, scope, context)
        except MixedError:
            if not context.in_attribute:
                raise
    if scope.pick(Traits("json")).word == "skip":
        return None
    literal = take_apart(value)
    if wrapper is not None or not _is_plain_json(literal):
        raise MixedError("plain JSON would change this")
    cells = objects.unpack([json.dumps(put_together(literal))], (), registry.unpack)
    return plan_cells(cells, "json", SCALAR, NO_CHOICES, context)


def _is_plain_json(literal: Literal) -> bool:
    if not isinstance(literal, Tagged):
        return not isinstance(literal, bytes)
    has_text_keys = literal.tag == "dict" and all(type(key) is str for key in literal.parts[::2])
    return (has_text_keys or literal.tag == "list") and all(map(_is_plain_json, literal.parts))


def _plan_sparse(matrix: Any, scope: Scope, context: Context) -> GroupPlan | None:
    """A group of its arrays. `as_` is for the values, and not for their positions."""
    kind: type = type(matrix)
    composite = composite_for(kind)
    if composite is None or context.growing:
        raise MixedError(f"a {class_name(kind)} has no rows to append to", "Convert it with .toarray()")
    (arrays,) = composite.split(matrix)
    members: dict[str, Plan] = {}
    for name, array in arrays.items():
        plan = plan_array(array, "ndarray", scope if name == "data" else NO_CHOICES, context)
        if plan is None:
            return None
        members[name] = plan if name == "data" else plan._replace(elements=plan.elements._replace(exact=True))
    return GroupPlan(members, Hint(container="sparse", wrapper=Tagged(composite.tag)), {})
