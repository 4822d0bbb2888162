"""Adjusting a plan for a netCDF file, so that netCDF reads the value right and h5lite gives it back exactly."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._conventions.netcdf import marks
from h5lite._conventions.netcdf.dimensions import Dimension, named
from h5lite._conventions.netcdf.packing import APPLIED, FILL, default_fill
from h5lite._conventions.netcdf.times import are_these_times
from h5lite._conventions.netcdf.variables import Numbers, own_view
from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import number_dtype, number_type
from h5lite._format.ragged import Ragged
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._objects.nodes.node import Path
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Label, Plan
from h5lite._structures.volume import Volume
from h5lite._values.choices import NO_CHOICES
from h5lite._values.stored_types.casts import cast

AXIS_NAMES = "DIMENSION_LABELS"


def check_attribute(name: str, is_of_dataset: bool) -> None:
    if name in marks.BOOKKEEPING or (is_of_dataset and name in marks.OF_A_DIMENSION):
        raise marks.refusal(f"it keeps the attribute {name!r} for itself", "Leave that one alone")


def _with_mark(hint: Hint, elements: Elements) -> Hint:
    """Any hint says that the value is h5lite's, and is to be read as it was given."""
    return hint._replace(stored=hint.stored or fingerprint(elements.type, len(elements.shape or ())))


def _attribute_hint(hint: Hint, elements: Elements) -> Hint:
    """netCDF takes a vector of one item for that item, one of strings for a list, and None for no items."""
    if len(elements.shape or ()) > 1:  # it then opens none of the object's attributes
        raise marks.refusal("its attributes have one axis at most", "Flatten the value, or write it as a variable")
    is_text = isinstance(elements.type, types.StringType)
    is_misread = elements.shape in (None, (1,)) or (is_text and elements.shape != ())
    return _with_mark(hint, elements) if is_misread else hint


def attribute_for_netcdf(plan: Plan) -> Plan:
    assert isinstance(plan, DataPlan)
    return plan._replace(hint=_attribute_hint(plan.hint, plan.elements))


def typed_fill(fill: Elements, stored: types.StoredType) -> Elements:
    """netCDF requires a fill value to be one element of its variable's type."""
    dtype = number_dtype(stored.base if isinstance(stored, types.EnumType) else stored)
    if dtype is None:
        return fill
    values = fill.values
    if not isinstance(values, np.ndarray) or values.size != 1 or values.dtype.kind not in "biuf":
        raise ConversionError(f"{FILL} must be one number, since the variable holds numbers")
    return Elements(stored, fill.shape, cast(values, dtype.newbyteorder("="), rounds=True))


def _with_fill(plan: DataPlan, value: np.ma.MaskedArray[Any, Any]) -> DataPlan:
    """Masked integers, stored as netCDF stores them, if their fill value is free."""
    fill = np.array(value.fill_value).astype(value.dtype)
    if (value.compressed() == fill).any() or plan.labels or not APPLIED.isdisjoint(plan.attributes):
        return plan
    stored = number_type(value.dtype)
    attributes = plan.attributes | {FILL: Elements(stored, (1,), fill.reshape(1))}
    elements = Elements(stored, value.shape, np.asarray(value.filled(fill.item())), exact=True)
    return plan._replace(elements=elements, attributes=attributes, hint=NO_HINT.with_attrs(plan.hint.attrs))


def _reads_the_same(plan: DataPlan) -> bool:
    """Whether netCDF's reading is h5lite's own, so that no hint need say which is meant."""
    stored, values, dtype = plan.elements.type, plan.elements.values, number_dtype(plan.elements.type)
    if plan.labels or not APPLIED.isdisjoint(plan.attributes):
        return False
    if dtype is not None and isinstance(values, np.ndarray):
        return dtype.itemsize == 1 or not any((values == fill).any() for fill in default_fill(dtype))
    return isinstance(stored, types.StringType) and stored.variable


def _for_dataset(plan: DataPlan, value: Any) -> DataPlan:
    if isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "iu" and value.dtype.isnative and value.ndim:
        filled = _with_fill(plan, value)
        if filled is not plan:
            return filled
    if FILL in plan.attributes:
        fill = typed_fill(plan.attributes[FILL], plan.elements.type)
        plan = plan._replace(attributes=plan.attributes | {FILL: fill})
    return plan if _reads_the_same(plan) else plan._replace(hint=_with_mark(plan.hint, plan.elements))


def growing(plan: DataPlan) -> DataPlan:
    """For an unlimited dimension. The records that a later write skips must read as missing."""
    dtype, fill = number_dtype(plan.elements.type), plan.attributes.get(FILL)
    if dtype is None or plan.fill or (fill is None and plan.hint.stored):
        return plan._replace(growable=True)
    gaps = np.asarray(fill.values if fill else default_fill(dtype)).reshape(-1)
    return plan._replace(growable=True, fill=Elements(plan.elements.type, (), gaps.reshape(())) if len(gaps) else None)


def _has_coordinates(dimension: Dimension, label: Label) -> bool:
    view, given = own_view(dimension.scale.node), label.plan.elements.values
    if dimension.is_placeholder or not isinstance(view, Numbers) or not isinstance(given, np.ndarray):
        return False
    stored = view.read(None, NO_CHOICES)
    if given.dtype.kind == "S" and given.shape == stored.shape:
        return are_these_times(dimension.scale.node, np.asarray(stored), given)
    return given.dtype.kind in "iuf" and np.array_equal(stored, given)


def on_dimensions(plan: DataPlan, volume: Volume, path: Path) -> DataPlan:
    """An xarray value names its axes. It needs no labels of its own where the file has the same coordinates."""
    names = plan.attributes[AXIS_NAMES].values
    found = [named(volume, path, name) for name in names.to_texts()] if isinstance(names, Ragged) else []
    known = {axis: dimension for axis, dimension in enumerate(found) if dimension}
    kept = [label for label in plan.labels if label.axis not in known or not _has_coordinates(known[label.axis], label)]
    plan = plan._replace(labels=tuple(kept))
    return growing(plan) if 0 in known and known[0].is_unlimited else plan


def for_netcdf(plan: Plan, value: Any) -> Plan:
    if not isinstance(plan, DataPlan | GroupPlan):
        return plan
    for name in plan.attributes:
        check_attribute(name, isinstance(plan, DataPlan))
    hints = {name: _attribute_hint(plan.hint.of_attribute(name), own) for name, own in plan.attributes.items()}
    hints.pop(AXIS_NAMES, None)  # which is no caller's, unless it has a hint already
    plan = plan._replace(hint=plan.hint.with_attrs(hints))
    if isinstance(plan, DataPlan):
        return _for_dataset(plan, value)
    values = value if type(value) is dict else {}
    return plan._replace(members={name: for_netcdf(own, values.get(name)) for name, own in plan.members.items()})
