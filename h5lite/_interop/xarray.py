"""xarray's containers: coordinates become dimension scales, and dimension names become HDF5's dimension labels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from h5lite._errors import About, ConversionError
from h5lite._interop.containers import to_own
from h5lite._interop.lazy.amendments import amended
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan, fixed_text
from h5lite._values.arrays.writer import with_dimnames
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.context import Context, Notes
from h5lite._values.groups.writer import plan_attribute, plan_attributes, plan_value


def plan_xarray(
    value: Any, scope: Scope, context: Context, attrs: Mapping[Any, Any] | None, dimnames: Any
) -> Plan | None:
    if isinstance(value, Mapping):
        return plan_value(_members(value), scope, context, Notes({**value.attrs, **(attrs or {})}, dimnames))  # type: ignore[attr-defined]
    if dimnames is not None:
        raise ConversionError("a DataArray's labels are its coordinates. Set them with assign_coords, not dimnames")
    coordinates = _coordinates(value)
    if context.in_attribute and coordinates:
        raise ConversionError("an attribute can't have coordinates. Store the DataArray as a dataset")
    plan = plan_value(
        value.data, scope, context, Notes(_scalar_notes(value, coordinates) | value.attrs | dict(attrs or {}))
    )
    if plan is None or context.in_attribute or not value.ndim:
        return plan

    def label(plan: DataPlan | GroupPlan) -> DataPlan | GroupPlan:
        for name, coordinate in coordinates.items():
            if coordinate.ndim:
                with About(part=f"coordinate {name!r}"):
                    plan = _with_scale(plan, value.dims, name, coordinate, context)
        return plan._replace(attributes=plan.attributes | {"DIMENSION_LABELS": _dimension_labels(value.dims, context)})

    return amended(plan, label, context.compression)


def _members(value: Any) -> dict[Any, Any]:
    """Every variable, each with the coordinates that index it. The others are members, whatever their rank."""
    dataset = value.to_dataset() if hasattr(value, "children") else value
    arrays = {name: dataset[name].reset_coords(drop=True) for name in dataset.data_vars}
    coordinates = {name: coordinate.variable for name, coordinate in _coordinates(dataset, any_rank=True).items()}
    return arrays | coordinates | dict(getattr(value, "children", {}))


def _coordinates(value: Any, any_rank: bool = False) -> dict[Any, Any]:
    """Those that index an axis come first. A MultiIndex is left out, since its levels are coordinates too."""
    coordinates = dict(getattr(value, "coords", {}))
    for name, coordinate in coordinates.items():
        if coordinate.ndim > 1 and not any_rank:
            raise ConversionError(
                f"the coordinate {name!r} has {coordinate.ndim} axes, and a dimension scale has one. "
                "Store .to_dataset(name=...) instead, or drop it with .drop_vars"
            )
    return {
        name: coordinates[name]
        for name in sorted(coordinates, key=lambda name: name not in value.dims)
        if not (name in value.dims and is_pandas(value.indexes.get(name), "MultiIndex"))
    }


def _scalar_notes(value: Any, coordinates: dict[Any, Any]) -> dict[Any, Any]:
    """A coordinate with no axis, as `sel` leaves one, becomes an attribute."""
    notes = {}
    for name, coordinate in coordinates.items():
        if not coordinate.ndim:
            notes[name] = np.asanyarray(to_own(coordinate.data))[()]
            notes |= {f"{name}.{key}": note for key, note in coordinate.attrs.items()}
    for name in notes.keys() & value.attrs.keys():
        raise ConversionError(f"{name!r} is both an attribute and a coordinate with no axis. Rename one")
    return notes


def _with_scale(plan: DataPlan | GroupPlan, dims: Any, name: Any, coordinate: Any, context: Context) -> DataPlan:
    labels = to_own(coordinate.data)
    plan = with_dimnames(plan, None, [labels if dim == coordinate.dims[0] else None for dim in dims], context)
    *others, label = plan.labels
    attributes, hints = plan_attributes(coordinate.attrs, NO_CHOICES, context, {})
    scale = label.plan._replace(
        attributes=attributes | {"NAME": fixed_text(str(name), terminated=True)},
        hint=label.plan.hint.with_attrs(hints),
    )
    return plan._replace(labels=(*others, label._replace(plan=scale)))


def _dimension_labels(dims: Any, context: Context) -> Elements:
    """libhdf5 reads these only as variable-length text."""
    planned = plan_attribute(np.array(list(map(str, dims)), object), Scope.of("utf8", is_reading=False), context)
    assert planned is not None
    return planned[0]
