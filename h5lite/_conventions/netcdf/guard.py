"""Edits of a netCDF file. Each restores the invariants that `scales.py` states, or is refused."""

from __future__ import annotations

from dataclasses import replace

from h5lite._conventions.netcdf import marks, plans, records, replacements, scales
from h5lite._conventions.netcdf.dimensions import forget_dimensions
from h5lite._conventions.netcdf.packing import FILL, Packing
from h5lite._conventions.netcdf.variables import Characters, Numbers, Variable, VariableView, own_view
from h5lite._edit.transaction import Transaction
from h5lite._errors import FormatError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.lineage import existing
from h5lite._objects.nodes.node import Node, join_path, resolve
from h5lite._objects.nodes.plan import DataPlan
from h5lite._values.convention import Proceed
from h5lite._values.edits import Change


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
            raise marks.refusal(f"{change.attribute} must be one number", "Give one") from None


def _change_elements(edit: Transaction, change: Change, proceed: Proceed) -> None:
    node = existing(edit.volume, change.path)
    if node is not None and marks.is_placeholder(node):
        raise marks.refusal("this is a dimension, which has no elements", "Write its coordinates with h5_write")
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
        replacements.adopt(scales.Scales(edit), new, {})
        return
    dataset = StoredDataset(new)
    if dataset.type != old.type and (not is_own or new.attribute(FILL)):
        raise marks.refusal("these values need a wider type, and a variable keeps its own", "Write the variable anew")
    for axis, (before, after) in enumerate(zip(old.dataset.shape, dataset.shape)):
        if before != after:
            records.free_axis(edit, Variable(new), axis)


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
        raise marks.refusal("a coordinate variable with several axes can't be copied", "Read it, and write it anew")
    depth = len(source.path) if source else 0
    names = {(*change.path, *variable.node.path[depth:]): replacements.names_of(variable) for variable in variables}
    dimensions = scales.Scales(edit)
    proceed(change)
    copy = resolve(edit.volume, change.path)
    if source and copy.kind == "dataset" and labels.is_scale(copy) and copy.path[-1] != source.path[-1]:
        if marks.is_placeholder(copy):
            raise marks.refusal("this is a dimension, which has no elements", "Copy a variable")
        dimensions.make_plain(copy)
    replacements.adopt(dimensions, resolve(edit.volume, change.path), names)


def _needs_decoding(node: Node) -> bool:
    view = own_view(node)
    return isinstance(view, Characters) or (isinstance(view, VariableView) and any(map(node.attribute, view.applied)))


def _copy_out(edit: Transaction, change: Change, proceed: Proceed) -> None:
    """netCDF's library crashes on a variable whose numbered dimensions have stayed behind.

    One that is packed or has gaps must still be known for netCDF's. It ignores NUMBER on what is no dimension.
    """
    proceed(change)
    for node in scales.datasets_under(resolve(edit.volume, change.path)):
        axes = labels.scale_addresses(node)
        if node.attribute(marks.AXES) and not labels.is_scale(node) and not (axes and all(axes)):
            update_attributes(edit, node, {marks.AXES: None})
        node = resolve(edit.volume, node.path)
        if _needs_decoding(node) and not labels.is_scale(node) and not node.attribute(marks.NUMBER):
            update_attributes(edit, node, {marks.NUMBER: scales.number_attribute(0)})


def _rename(edit: Transaction, change: Change, proceed: Proceed) -> None:
    before = scales.out_of_sight(edit.volume)
    (_move if change.verb == "move" else _copy)(edit, change, proceed)
    for key, path in scales.out_of_sight(edit.volume).items():
        if key not in before:
            raise marks.refusal(
                f"the variable {join_path(path)} would be out of reach of one of its dimensions",
                "Keep it in or below the group that has the dimension, with no nearer one of that name",
            )


def edit_variables(edit: Transaction, change: Change, proceed: Proceed) -> None:
    forget_dimensions(edit.volume)
    if change.verb == "copy" and not marks.is_netcdf(edit.volume):
        _copy_out(edit, change, proceed)
    elif change.verb == "link":
        raise marks.refusal("it has no links", "Copy the variable instead")
    elif change.verb in ("move", "copy"):
        _rename(edit, change, proceed)
    elif change.verb in ("set_attribute", "delete_attribute"):
        _change_attribute(edit, change, proceed)
    elif change.verb in ("write", "delete"):
        (replacements.write if change.verb == "write" else replacements.delete)(edit, change, proceed)
    else:
        _change_elements(edit, change, proceed)
