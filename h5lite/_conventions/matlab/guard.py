"""Edits of MATLAB's variables. A single struct's fields may come and go. Any other value is replaced whole."""

from __future__ import annotations

from dataclasses import replace

from h5lite._conventions.errors import refusal
from h5lite._conventions.matlab import cells, elements, forms, marks, store, writer
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError
from h5lite._hints.hint import NO_HINT
from h5lite._objects.hierarchy import links
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.lineage import child_of, existing, lineage
from h5lite._objects.nodes.node import Node, Path, join_path
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Plan, fixed_text
from h5lite._values.convention import Proceed
from h5lite._values.edits import Change
from h5lite._values.recognition import has_mark

_ANEW = "Read the variable, change it, and write it anew"


def _refusal(cause: str, way_out: str) -> ConversionError:
    return refusal(marks.LIBRARY, cause, way_out)


def _cannot_grow() -> ConversionError:
    return _refusal("a MATLAB variable can't grow", "Collect the rows, and write them with h5_write")


def _class_of(node: Node | None) -> str | None:
    """None also for what a caller of h5_write gave that attribute, in a file that is not MATLAB's."""
    is_matlabs = node is not None and (marks.has_header(node.volume) or has_mark(node, marks.CLASS))
    return marks.class_of(node) if node and is_matlabs else None


def _takes_members(node: Node) -> bool:
    name = _class_of(node)
    return node.kind == "group" and (name is None or (name == "struct" and not cells.array_fields(node)))


def _check_place(edit: Transaction, path: Path) -> None:
    if path[:1] in ((marks.ITEMS,), (marks.SUBSYSTEM,)):
        raise _refusal(f"{path[0]} holds parts of its variables", _ANEW)
    for group in lineage(edit.volume, path[:-1]):
        if _class_of(group) and not _takes_members(group):
            raise _refusal(f"this is part of {join_path(group.path)}, which is one value", _ANEW)


def _change_attribute(edit: Transaction, change: Change, proceed: Proceed) -> None:
    node, name = existing(edit.volume, change.path), change.attribute
    if node and name == marks.FIELDS and change.verb == "set_attribute" and _takes_members(node):
        proceed(change)
        _list_fields(edit, change.path, [])
        return
    if name in marks.BOOKKEEPING and _class_of(node):
        raise _refusal(f"{name} says what the variable is", _ANEW)
    proceed(change)


def _change_elements(edit: Transaction, change: Change, proceed: Proceed) -> None:
    node = existing(edit.volume, change.path)
    if node and change.locate and (stored := elements.numbers_in(node, _class_of(node))):
        view = forms.restored(node, stored)
        elements.assign(edit, view, stored, change.locate(view), change.value)
        return
    if _class_of(node):
        raise _refusal("h5lite can't change part of this MATLAB value", _ANEW)
    if node is None and (marks.has_header(edit.volume) or _is_in_struct(edit, change.path)):
        raise _cannot_grow()
    proceed(change)


def _is_in_struct(edit: Transaction, path: Path) -> bool:
    return any(_class_of(group) for group in lineage(edit.volume, path[:-1]))


def _list_fields(edit: Transaction, path: Path, order: list[str], is_new: bool = False) -> None:
    """Make a struct's list name its members, those in `order` first. A group that `is_new` becomes a struct."""
    group = existing(edit.volume, path)
    if group is None or group.kind != "group" or not path:
        return
    changes: dict[str, Elements | None] = {}
    if is_new and marks.class_of(group) is None:
        changes[marks.CLASS] = fixed_text("struct")
    elif _class_of(group) != "struct":
        return
    members, listed = dict.fromkeys(link.name for link in group.all_links()), marks.field_names(group)
    names = [name for name in dict.fromkeys([*order, *listed, *members]) if name in members]
    if names != listed:
        changes[marks.FIELDS] = writer.field_list(names) if names else None
    if changes:
        update_attributes(edit, group, changes, read_hint(group).with_attrs({marks.FIELDS: NO_HINT}))


def _is_variable(plan: Plan | None) -> bool:
    """An empty group will do as a struct."""
    if isinstance(plan, GroupPlan) and not plan.members:
        return True
    return isinstance(plan, DataPlan | GroupPlan) and marks.CLASS in plan.attributes


def _is_merged(node: Node, plan: Plan) -> bool:
    return isinstance(plan, GroupPlan) and marks.SPARSE not in plan.attributes and _takes_members(node)


class _Rearrangement:
    """An edit that adds or takes away names, and what must follow from it."""

    def __init__(self, edit: Transaction, change: Change) -> None:
        self._edit, self._change = edit, change
        self._orders: dict[Path, list[str]] = {}  # the structs whose members may change
        self._new_groups: set[Path] = set()
        self._items: set[int] = set()  # of the values that go

    def make(self, proceed: Proceed) -> None:
        edit, change = self._edit, self._change
        old = existing(edit.volume, change.path)
        for path in change.paths:
            self._note_parent(path)
        if change.verb == "write":
            assert change.plan is not None
            self._prepare_write(old, change.path, change.plan, change.into)
            change = replace(change, plan=store.with_items_written(edit, change.plan))
        elif change.verb == "delete":
            self._items = store.items_of(old) if old else set()
        else:
            self._prepare_name()
        proceed(change)
        for path, order in self._orders.items():
            _list_fields(edit, path, order, path in self._new_groups)
        store.sweep(edit, self._items)

    def _note_parent(self, path: Path) -> None:
        parent = existing(self._edit.volume, path[:-1])
        self._orders.setdefault(path[:-1], marks.field_names(parent) if parent else [])

    def _admit(self, path: Path, is_variable: bool) -> None:
        """Something is about to get this name. The groups that are made on the way become structs."""
        _check_place(self._edit, path)
        if not is_variable:
            if _is_in_struct(self._edit, path):
                raise _refusal("a struct's field must be a MATLAB value", 'Write it with format="matlab"')
            return
        depth = len(lineage(self._edit.volume, path[:-1])) - 1
        for length in range(depth, len(path)):
            writer.check_name(path[length])
            self._note_parent(path[: length + 1])
            self._new_groups.add(path[: length + 1])

    def _prepare_write(self, old: Node | None, path: Path, plan: Plan, into: bool) -> None:
        is_merge = self._change.if_exists == "merge"
        if into and old and not _takes_members(old) and _class_of(old):
            raise _refusal("this is one value, so nothing can be written into it", _ANEW)
        if isinstance(plan, GroupPlan) and (into or (old and is_merge and _is_merged(old, plan))):
            self._note_parent((*path, ""))
            for name, member in plan.members.items():
                self._prepare_write(old and child_of(old, name), (*path, name), member, into=False)
            return
        if isinstance(plan, DataPlan) and plan.growable and marks.has_header(self._edit.volume):
            raise _cannot_grow()
        self._admit(path, _is_variable(plan))
        if isinstance(plan, GroupPlan) and not plan.members and marks.CLASS not in plan.attributes:
            self._note_parent((*path, ""))
        if old is not None:
            self._items |= store.items_of(old)
            if is_merge and old.kind == "group":  # or a sparse matrix's parts would be merged
                links.delete(self._edit, path)

    def _prepare_name(self) -> None:
        """Of a move, a copy or a link."""
        change, volume = self._change, self._edit.volume
        source, is_variable = change.source, _class_of(change.source) is not None
        if change.verb != "move" and not is_variable and marks.has_header(volume):
            raise _refusal("what would get this name is not a MATLAB variable", "Read it, and write it with h5_write")
        if source and is_variable and source.volume is not volume and not store.stands_alone(source):
            raise _refusal("the cells or objects in this variable keep their parts elsewhere in their file", _ANEW)
        self._admit(change.path, is_variable)
        if change.origin[:-1] == change.path[:-1] and change.origin:
            order = self._orders[change.path[:-1]]
            order[:] = [change.path[-1] if name == change.origin[-1] else name for name in order]


def edit_variables(edit: Transaction, change: Change, proceed: Proceed) -> None:
    for path in change.paths:
        _check_place(edit, path)
    if change.verb in ("set_attribute", "delete_attribute"):
        _change_attribute(edit, change, proceed)
    elif change.is_of_elements:
        _change_elements(edit, change, proceed)
    else:
        _Rearrangement(edit, change).make(proceed)
