"""Reading anndata's elements, and holding each edit against its rules."""

from __future__ import annotations

from dataclasses import replace
from types import MappingProxyType
from typing import Any

from h5lite._conventions.anndata import elements, rules
from h5lite._conventions.anndata.elements import FRAME, LIBRARY, Frame, column_order, kind_of
from h5lite._conventions.anndata.writer import (
    TYPE,
    column_values,
    dataset_kind,
    is_name,
    marks,
    plan_elements,
    with_dicts_marked,
)
from h5lite._conventions.errors import WRITE_ANEW, inside_a_value, own_attribute, refusal
from h5lite._conventions.h5py_forms import adds_missing_text, attribute_elements, names_array, refuse_narrowed_copy
from h5lite._conventions.parts import text_of
from h5lite._edit.transaction import Transaction
from h5lite._filters.compression import DEFAULT_COMPRESSION
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.hierarchy import links
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.lineage import child_of, existing, lineage
from h5lite._objects.nodes.node import Node, Path
from h5lite._objects.nodes.plan import GroupPlan, Plan
from h5lite._structures.volume import Volume
from h5lite._values.cells import is_pandas
from h5lite._values.choices import Scope
from h5lite._values.columns.indexes import column_positions
from h5lite._values.context import Context, Notes
from h5lite._values.convention import Convention, Planner, Proceed
from h5lite._values.edits import Change, Write
from h5lite._values.libraries.guard import guarded
from h5lite._values.libraries.writes import PlannedWrite
from h5lite._values.view import View

_MARKS = {TYPE, "encoding-version"}
_OWN_ATTRIBUTES = {"column-order", "_index", "ordered", "shape", "na-value", "h5sparse_format", "h5sparse_shape"}


class Anndata(Convention):
    types = MappingProxyType({".": "keep", ".str": "utf8", "@.": "keep"})

    def view(self, node: Node) -> View | None:
        return elements.view_of(node)

    def is_value(self, group: Node) -> bool:
        return elements.is_value(group)

    def hidden_attributes(self, node: Node) -> set[str]:
        if elements.is_value(node):
            return _MARKS | _OWN_ATTRIBUTES
        if node.kind == "dataset" and elements.is_old_categorical(node):
            return {"categories"}
        return set(_MARKS) if kind_of(node) else set()

    def plan(self, write: Write, scope: Scope, ordinary: Planner) -> Plan | None:
        is_plain = write.attribute is not None or write.format is not None
        return ordinary(write, scope) if is_plain else plan_elements(write, scope, ordinary)

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        frame = _frame_at(edit.volume, change.path)
        if frame and change.verb == "alter" and change.columns:
            _delete_columns(edit, frame, change.columns)
        elif frame and change.verb == "assign" and isinstance(change.index, str):
            _set_column(edit, frame, change.index, change.value)
        else:
            self._edit(edit, change, proceed)

    def _edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        """The rules are tried on the outcome, which is dropped if it breaks one that held before."""
        volume = edit.volume
        refuse_narrowed_copy(change, LIBRARY)
        touched = {path for part in change.parts(volume) for path in part.paths}
        before = _faults(volume, touched)
        if change.verb == "write" and change.plan is not None:
            _check_labels(volume, change)
            change = replace(change, plan=_fitted(edit, change.plan, change))
        parts = list(change.parts(volume))
        for part in parts:
            self._check(volume, part)
        new_parents = {parent for part in parts for parent in _missing_parents(volume, part.path)}
        proceed(change)
        for parent in filter(None, (existing(volume, path) for path in new_parents)):
            update_attributes(edit, parent, marks("dict"))
        for part in parts:
            _mark_dataset(edit, part)
            _mend_column_order(edit, part)
        if faults := _faults(volume, touched) - before:
            raise refusal(LIBRARY, min(faults), "Change the value to fit, or replace all that must agree in one call")

    def _check(self, volume: Volume, change: Change) -> None:
        for path in change.paths:
            nodes = lineage(volume, path)
            target = nodes.pop() if len(nodes) > len(path) else None
            if any(elements.is_value(node) and kind_of(node) != FRAME for node in nodes) or "__categories" in path:
                raise inside_a_value(LIBRARY)
            if target and change.attribute in self.hidden_attributes(target):
                raise own_attribute(LIBRARY, change.attribute)
            if target and change.is_of_elements and elements.view_of(target):
                raise refusal(LIBRARY, "this value changes only as a whole, or, if a frame, by column", WRITE_ANEW)
            if target and change.verb in ("append", "assign") and adds_missing_text(target, change.value):
                raise refusal(LIBRARY, "it would read missing text as empty", WRITE_ANEW)


def _fitted(edit: Transaction, plan: Plan, change: Change) -> Plan:
    """An element replaces what is there, even in a merge. A mapping is marked unless it is merged into a group."""
    node = existing(edit.volume, change.path)
    if not isinstance(plan, GroupPlan) or node is None or node.kind != "group":
        return with_dicts_marked(plan)
    is_merged = change.if_exists == "merge" and plan.hint.is_plain_mapping
    if is_merged and TYPE in plan.attributes and not plan.hint.of_attribute(TYPE) and not change.into:
        links.delete(edit, change.path)
        return plan
    if not (is_merged or change.into):
        return with_dicts_marked(plan)
    inner = {name: replace(change, path=(*change.path, name), into=False) for name in plan.members}
    return plan._replace(members={name: _fitted(edit, plan.members[name], inner[name]) for name in inner})


def _missing_parents(volume: Volume, path: Path) -> list[Path]:
    return [path[:depth] for depth in range(len(lineage(volume, path)), len(path))]


def _frame_at(volume: Volume, path: Path) -> Node | None:
    node = existing(volume, path)
    return node if node and node.kind == "group" and kind_of(node) == FRAME else None


def _delete_columns(edit: Transaction, frame: Node, labels: tuple[Any, ...]) -> None:
    known = Frame(frame).labels
    for name in known.take(column_positions(known, list(labels))).unique():
        guarded(edit, Change("delete", (*frame.path, name)), lambda change: links.delete(edit, change.path))


def _set_column(edit: Transaction, frame: Node, label: str, values: Any) -> None:
    """As in pandas, a scalar is repeated and a Series is aligned."""
    import pandas as pd

    if not is_name(label):
        raise refusal(LIBRARY, f"{label!r} can't name a column", "Choose another name")
    view = Frame(frame)
    scratch = pd.DataFrame(index=view.read_index(range(view.shape[0])))
    try:
        scratch[label] = values
    except ValueError as error:
        raise refusal(LIBRARY, str(error).rstrip("."), "Give a value for each row") from None
    context = Context(DEFAULT_COMPRESSION, (*frame.path, label))
    PlannedWrite(Write(column_values(scratch[label]), "auto", context, Notes()), []).apply(edit)


def _mark_dataset(edit: Transaction, change: Change) -> None:
    """One that was made with no plan of ours: by an append, or from a lazy value."""
    is_unplanned = change.verb in ("append", "write") and not isinstance(change.plan, GroupPlan)
    node = existing(edit.volume, change.path) if is_unplanned else None
    if node and node.kind == "dataset" and not node.attribute(TYPE):
        dataset = StoredDataset(node)
        update_attributes(edit, node, marks(dataset_kind(dataset.type, dataset.space.shape)))


def _check_labels(volume: Volume, change: Change) -> None:
    """A Series that becomes a column loses its index."""
    if is_pandas(change.value, "Series"):
        group, columns = _frame_at(volume, change.path[:-1]), [change.value]
    else:
        group, columns = _frame_at(volume, change.path), []
        if isinstance(change.value, dict):
            columns = [item for item in change.value.values() if is_pandas(item, "Series")]
    if group and columns:
        frame = Frame(group)
        labels = frame.read_index(range(frame.shape[0])).tolist()
        if any(column.index.tolist() != labels for column in columns):
            raise refusal(LIBRARY, "this Series has another index than the frame", "Reindex it, or pass its .array")


def _mend_column_order(edit: Transaction, change: Change) -> None:
    if change.verb not in ("write", "append", "delete", "move", "copy", "link"):
        return
    for path in filter(None, change.paths):
        frame = _frame_at(edit.volume, path[:-1])
        if frame is None:
            continue
        old, index = column_order(frame), text_of(frame, "_index")
        is_renamed = change.origin[:-1] == change.path[:-1] and change.verb == "move"
        names = [change.path[-1] if is_renamed and name == change.origin[-1] else name for name in old]
        names += [path[-1]] if path[-1] not in (*names, index) else []
        names = [name for name in names if name != path[-1] or child_of(frame, name)]
        if names != old:
            update_attributes(edit, frame, attribute_elements({"column-order": names_array(names)}))


def _faults(volume: Volume, paths: set[Path]) -> set[str]:
    """Of each frame and AnnData that holds one of these paths, or is at one."""
    faults = set[str]()
    for node in {node.path: node for path in paths for node in lineage(volume, path)}.values():
        if rules.is_anndata(node):
            faults.update(rules.anndata_faults(node))
        elif node.kind == "group" and kind_of(node) == FRAME:
            faults.update(rules.frame_faults(node))
    return faults
