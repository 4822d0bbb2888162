"""Edits of a netCDF file. Each restores the invariants that `scales.py` states, or is refused."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from h5lite._conventions.errors import refusal
from h5lite._conventions.netcdf import marks, plans, records, scales
from h5lite._conventions.netcdf.attributes import items_of
from h5lite._conventions.netcdf.dimensions import forget_dimensions
from h5lite._conventions.netcdf.packing import FILL, OFFSET, SCALE, Packing
from h5lite._conventions.netcdf.variables import Numbers, Variable, VariableView, own_view
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, FormatError
from h5lite._format.datatypes import FloatType, type_name
from h5lite._hints.hint import NO_HINT
from h5lite._objects.datasets.dataset import StoredDataset, committed_type
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Node, Path, join_path, resolve, root
from h5lite._objects.nodes.plan import DataPlan, Plan
from h5lite._structures.volume import Volume
from h5lite._values.convention import Proceed
from h5lite._values.libraries.change import Change, existing

_LIMITS = ("valid_range", "valid_min", "valid_max")


def _refusal(cause: str, way_out: str) -> ConversionError:
    return refusal(marks.LIBRARY, cause, way_out)


def _change_attribute(edit: Transaction, change: Change, proceed: Proceed) -> None:
    node, plan = resolve(edit.volume, change.path), change.plan
    plans.check_attribute(change.attribute or "", node.kind == "dataset")
    if change.attribute == FILL and node.kind == "dataset" and isinstance(plan, DataPlan):
        plan = plan._replace(elements=plans.typed_fill(plan.elements, StoredDataset(node).type))
    proceed(replace(change, plan=plan))
    view = own_view(resolve(edit.volume, change.path))
    if isinstance(view, Numbers) and change.attribute in view.applied and change.verb == "set_attribute":
        try:
            Packing.of(view.variable.dataset)
        except FormatError:
            raise _refusal(f"{change.attribute} must be one number", "Give one") from None


def _change_elements(edit: Transaction, change: Change, proceed: Proceed) -> None:
    node = existing(edit.volume, change.path)
    if node is not None and marks.is_placeholder(node):
        raise _refusal("this is a dimension, which has no elements", "Write its coordinates with h5_write")
    view = own_view(node) if node else None
    if node is not None and node.kind == "group":  # each of its members comes here in turn
        proceed(change)
    elif not isinstance(view, VariableView) or change.verb == "alter":
        _change_as_usual(edit, change, node, proceed)
    elif change.verb == "append":
        records.append(edit, view, change.value)
    elif change.verb == "assign":
        assert change.locate is not None
        records.assign(edit, view, change.locate(view), change.value)
    else:
        records.resize(edit, view, change.value)


def _change_as_usual(edit: Transaction, change: Change, node: Node | None, proceed: Proceed) -> None:
    """For h5lite's own values, and for compounds and sequences, which have no packing."""
    old = Variable(node) if node else None
    dimensions, is_own = (old.dimensions, own_view(old.node) is None) if old else ([], True)
    proceed(change)
    forget_dimensions(edit.volume)
    new = resolve(edit.volume, change.path)
    if old is None or not any(dimensions):
        _adopt(scales.Scales(edit), new, {})
        return
    dataset = StoredDataset(new)
    if dataset.type != old.type and (not is_own or new.attribute(FILL)):
        raise _refusal("these values need a wider type, and a variable keeps its own", "Write the variable anew")
    for axis, (before, after) in enumerate(zip(old.dataset.shape, dataset.shape)):
        if before != after:
            records.free_axis(edit, Variable(new), axis)


def _axis_labels(node: Node) -> list[str | None]:
    """The names that an xarray value's axes had."""
    attribute = node.attribute(plans.AXIS_NAMES)
    return [name if isinstance(name, str) else None for name in items_of(attribute)] if attribute else []


def _check_dataset(dataset: StoredDataset) -> None:
    """netCDF passes over a variable of most types that it lacks. On these it fails, or crashes."""
    with dataset.node.about:
        if dataset.space.shape is None:
            raise _refusal("it has no variable without a value", "Leave None out")
        if isinstance(dataset.type, FloatType) and dataset.type.size not in (4, 8):
            raise _refusal(f"it has no {type_name(dataset.type)}", "Convert to float32 or float64")


def _adopt(dimensions: scales.Scales, top: Node, names: dict[Path, list[str | None]]) -> None:
    """Make variables of a new object's datasets. `names` are the dimensions that each should have, if they fit."""
    nodes = scales.datasets_under(top)
    if top.kind == "dataset":
        nodes += scales.own_labels(top)
    for node in nodes:
        _check_dataset(StoredDataset(node))
    for node in filter(labels.is_scale, nodes):
        dimensions.renumber(node)
    for node in nodes:
        if not labels.is_scale(node):
            dimensions.complete(node.path, _axis_labels(node) or names.get(node.path, []))


def _names_of(variable: Variable) -> list[str | None]:
    return [dimension.name if dimension else None for dimension in variable.dimensions]


def _is_in_use(named: Node) -> bool:
    """netCDF finds a variable's type by equality. The variable doesn't point to it."""
    stored = committed_type(named)
    return any(StoredDataset(node).type == stored for node in scales.datasets_under(root(named.volume)))


@dataclass(frozen=True)
class _Departure:
    """What must be known of a dataset before it is replaced or deleted."""

    names: list[str | None]
    grows: bool
    made_up: list[Path]
    dimension: scales.Former | None  # that it is
    packed_limits: dict[str, list[Any]]

    @classmethod
    def of(cls, node: Node | None, going: Collection[Path]) -> _Departure:
        if node is not None and node.kind == "datatype" and _is_in_use(node):
            raise _refusal("variables have this type", "Delete those first")
        if node is None or node.kind != "dataset":
            return cls([], False, [], None, {})
        variable = Variable(node)
        own = variable.dimensions[0] if labels.is_scale(node) and variable.shape else None
        grows, made_up = variable.space.limits[:1] == (None,), scales.made_up_for(node, variable.dimensions)
        return cls(
            _names_of(variable), grows, made_up, scales.Former.of(own, going) if own else None, _packed_limits(node)
        )


def _inherits(dimension: scales.Former, plan: Plan | None) -> bool:
    """Whether what is written takes over a dimension. If it can't, and variables are on that, it is refused."""
    shape = plan.elements.shape if isinstance(plan, DataPlan) and not plan.labels else None
    if shape is not None and len(shape) == 1:
        is_longer = shape[0] > dimension.length and dimension.is_unlimited
        if shape[0] == dimension.length or is_longer or not dimension.uses:
            return True
    if dimension.uses:
        raise _refusal(
            f"variables are on a dimension of this name, so it is for their {dimension.length} coordinates",
            "Write a plain vector of that length, or choose another name",
        )
    return False


def _replanned(volume: Volume, old: dict[Path, _Departure], part: Change) -> Plan | None:
    plan = part.plan
    if not isinstance(plan, DataPlan):
        return plan
    if plans.AXIS_NAMES in plan.attributes:
        plan = plans.on_dimensions(plan, volume, part.path)
    return plans.growing(plan) if old[part.path].grows else plan


def _packed_limits(node: Node) -> dict[str, list[Any]]:
    """The attributes that bound a packed variable's stored numbers, and not its values."""
    view = own_view(node)
    if not isinstance(view, Numbers) or not (node.attribute(SCALE) or node.attribute(OFFSET)):
        return {}
    return {name: items_of(limit).tolist() for name in _LIMITS if (limit := node.attribute(name))}


def _drop_packed_limits(edit: Transaction, node: Node, limits: dict[str, list[Any]]) -> None:
    """They came along in `attrs`, and netCDF would mask the unpacked values by them."""
    if node.attribute(SCALE) or node.attribute(OFFSET):
        return
    stale = [
        name for name, old in limits.items() if (limit := node.attribute(name)) and items_of(limit).tolist() == old
    ]
    if stale:
        update_attributes(edit, node, dict.fromkeys(stale), read_hint(node).with_attrs(dict.fromkeys(stale, NO_HINT)))


def _write(edit: Transaction, change: Change, proceed: Proceed) -> None:
    """A variable that is replaced keeps the dimensions that still fit."""
    volume = edit.volume
    parts = {part.path: part.plan for part in change.parts(volume) if part.verb == "write"}
    old = {path: _Departure.of(existing(volume, path), parts) for path in parts}
    heirs = {path: own for path, gone in old.items() if (own := gone.dimension) and _inherits(own, parts[path])}
    dimensions = scales.Scales(edit)
    change = change.with_plans(volume, partial(_replanned, volume, old))
    scales.drop(edit, [path for path in parts if (node := existing(volume, path)) and marks.is_placeholder(node)])
    proceed(change)
    scales.drop(edit, [path for gone in old.values() for path in gone.made_up if path not in parts])
    for path, gone in old.items():
        _drop_packed_limits(edit, resolve(volume, path), gone.packed_limits)
    for dimension in heirs.values():
        _check_dataset(StoredDataset(resolve(volume, dimension.path)))
        dimensions.succeed(dimension)
    for path in parts:
        if path not in heirs:
            _adopt(dimensions, resolve(volume, path), {path: old[path].names})


def _delete(edit: Transaction, change: Change, proceed: Proceed) -> None:
    """The dimension of a coordinate variable stays for as long as variables are on it."""
    node = existing(edit.volume, change.path)
    gone, dimensions = _Departure.of(node, [change.path]), scales.Scales(edit)
    dimension = gone.dimension if gone.dimension and gone.dimension.uses else None
    if node and dimension and marks.is_placeholder(node):
        raise _refusal("this is a dimension that variables are on", "Delete those first")
    proceed(change)
    scales.drop(edit, gone.made_up)
    if dimension:
        dimensions.succeed(dimension)


def _move(edit: Transaction, change: Change, proceed: Proceed) -> None:
    source = change.source
    is_leaving = source is not None and source.kind == "dataset" and change.origin[:-1] != change.path[:-1]
    made_up = scales.made_up_for(source, Variable(source).dimensions) if source and is_leaving else []
    proceed(change)
    if made_up:
        scales.drop(edit, made_up)
        scales.Scales(edit).complete(change.path, [])


def _copy(edit: Transaction, change: Change, proceed: Proceed) -> None:
    source = change.source
    variables = [Variable(node) for node in scales.datasets_under(source)] if source else []
    if any(labels.is_scale(variable.node) and len(variable.shape) > 1 for variable in variables):
        raise _refusal("a coordinate variable with several axes can't be copied", "Read it, and write it anew")
    depth = len(source.path) if source else 0
    names = {(*change.path, *variable.node.path[depth:]): _names_of(variable) for variable in variables}
    dimensions = scales.Scales(edit)
    proceed(change)
    copy = resolve(edit.volume, change.path)
    if source and copy.kind == "dataset" and labels.is_scale(copy) and copy.path[-1] != source.path[-1]:
        if marks.is_placeholder(copy):
            raise _refusal("this is a dimension, which has no elements", "Copy a variable")
        dimensions.make_plain(copy)
    _adopt(dimensions, resolve(edit.volume, change.path), names)


def _copy_out(edit: Transaction, change: Change, proceed: Proceed) -> None:
    """netCDF's library crashes on a variable whose numbered dimensions have stayed behind."""
    proceed(change)
    for node in scales.datasets_under(resolve(edit.volume, change.path)):
        axes = labels.scale_addresses(node)
        if node.attribute(marks.AXES) and not labels.is_scale(node) and not (axes and all(axes)):
            update_attributes(edit, node, {marks.AXES: None})


def _rename(edit: Transaction, change: Change, proceed: Proceed) -> None:
    before = scales.out_of_sight(edit.volume)
    (_move if change.verb == "move" else _copy)(edit, change, proceed)
    for key, path in scales.out_of_sight(edit.volume).items():
        if key not in before:
            raise _refusal(
                f"the variable {join_path(path)} would be out of reach of one of its dimensions",
                "Keep it in or below the group that has the dimension, with no nearer one of that name",
            )


def edit_variables(edit: Transaction, change: Change, proceed: Proceed) -> None:
    forget_dimensions(edit.volume)
    if change.verb == "copy" and not marks.is_netcdf(edit.volume):
        _copy_out(edit, change, proceed)
    elif change.verb == "link":
        raise _refusal("it has no links", "Copy the variable instead")
    elif change.verb in ("move", "copy"):
        _rename(edit, change, proceed)
    elif change.verb in ("set_attribute", "delete_attribute"):
        _change_attribute(edit, change, proceed)
    elif change.verb in ("write", "delete"):
        (_write if change.verb == "write" else _delete)(edit, change, proceed)
    else:
        _change_elements(edit, change, proceed)
