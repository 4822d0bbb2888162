"""Writing and deleting variables. What is replaced hands on its dimensions, and what is new gets some."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from h5lite._conventions.netcdf import marks, plans, records, scales
from h5lite._conventions.netcdf.attributes import items_of
from h5lite._conventions.netcdf.packing import OFFSET, SCALE
from h5lite._conventions.netcdf.variables import Numbers, Variable, own_view
from h5lite._edit.transaction import Transaction
from h5lite._format.datatypes import FloatType, type_name
from h5lite._hints.hint import NO_HINT
from h5lite._objects.datasets.dataset import StoredDataset, committed_type
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.lineage import existing
from h5lite._objects.nodes.node import Node, Path, resolve, root
from h5lite._objects.nodes.plan import DataPlan, Plan
from h5lite._structures.volume import Volume
from h5lite._values.convention import Proceed
from h5lite._values.edits import Change

_LIMITS = ("valid_range", "valid_min", "valid_max")


def _axis_labels(node: Node) -> list[str | None]:
    """The names that an xarray value's axes had."""
    attribute = node.attribute(plans.AXIS_NAMES)
    if attribute is None:
        return []
    return [name if isinstance(name, str) else None for name in items_of(attribute)]


def _check_dataset(dataset: StoredDataset) -> None:
    """netCDF passes over a variable of most types that it lacks. On these it fails, or crashes."""
    with dataset.node.about:
        if dataset.space.shape is None:
            raise marks.refusal("it has no variable without a value", "Leave None out")
        if isinstance(dataset.type, FloatType) and dataset.type.size not in (4, 8):
            raise marks.refusal(f"it has no {type_name(dataset.type)}", "Convert to float32 or float64")


def adopt(dimensions: scales.Scales, top: Node, names: dict[Path, list[str | None]]) -> None:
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


def names_of(variable: Variable) -> list[str | None]:
    return [dimension.name if dimension else None for dimension in variable.dimensions]


def _is_in_use(named: Node) -> bool:
    """netCDF finds a variable's type by equality. The variable doesn't point to it."""
    stored = committed_type(named)
    return any(StoredDataset(node).type == stored for node in scales.datasets_under(root(named.volume)))


@dataclass(frozen=True)
class _Departure:
    """What must be known of a dataset before it is replaced or deleted."""

    names: list[str | None]
    unlimited: tuple[bool, ...]  # for each axis
    made_up: list[Path]
    dimension: scales.Former | None  # that it is
    packed_limits: dict[str, list[Any]]

    @classmethod
    def of(cls, node: Node | None, going: Collection[Path]) -> _Departure:
        if node is not None and node.kind == "datatype" and _is_in_use(node):
            raise marks.refusal("variables have this type", "Delete those first")
        if node is None or node.kind != "dataset":
            return cls([], (), [], None, {})
        variable = Variable(node)
        own = variable.dimensions[0] if labels.is_scale(node) and variable.shape else None
        unlimited = tuple(limit is None for limit in variable.space.limits)
        made_up = scales.made_up_for(node, variable.dimensions)
        return cls(
            names_of(variable), unlimited, made_up, scales.Former.of(own, going) if own else None, _packed_limits(node)
        )


def _inherits(dimension: scales.Former, plan: Plan | None) -> bool:
    """Whether what is written takes over a dimension. If it can't, and variables are on that, it is refused."""
    shape = plan.elements.shape if isinstance(plan, DataPlan) and not plan.labels else None
    if shape is not None and len(shape) == 1:
        is_longer = shape[0] > dimension.length and dimension.is_unlimited
        if shape[0] == dimension.length or is_longer or not dimension.uses:
            return True
    if dimension.uses:
        raise marks.refusal(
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
    unlimited = old[part.path].unlimited
    return plans.growing(plan) if any(unlimited[:1]) and not any(unlimited[1:]) else plan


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


def write(edit: Transaction, change: Change, proceed: Proceed) -> None:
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
        if any(gone.unlimited[1:]):
            records.lift_limits(edit, resolve(volume, path))
    for dimension in heirs.values():
        _check_dataset(StoredDataset(resolve(volume, dimension.path)))
        dimensions.succeed(dimension)
    for path in parts:
        if path not in heirs:
            adopt(dimensions, resolve(volume, path), {path: old[path].names})


def delete(edit: Transaction, change: Change, proceed: Proceed) -> None:
    """The dimension of a coordinate variable stays for as long as variables are on it."""
    node = existing(edit.volume, change.path)
    gone, dimensions = _Departure.of(node, [change.path]), scales.Scales(edit)
    dimension = gone.dimension if gone.dimension and gone.dimension.uses else None
    if node and dimension and marks.is_placeholder(node):
        raise marks.refusal("this is a dimension that variables are on", "Delete those first")
    proceed(change)
    scales.drop(edit, gone.made_up)
    if dimension:
        dimensions.succeed(dimension)
