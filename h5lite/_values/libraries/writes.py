"""Planning a write, and planning it again if the file proves to be another library's.

The first plan is made before the file is locked, or looked at, so that h5lite's own files pay nothing.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from h5lite._edit.transaction import Transaction
from h5lite._errors import ExistsError
from h5lite._objects.hierarchy.group_edit import require_own_file
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Path, resolve
from h5lite._objects.nodes.plan import DataPlan, GroupPlan, Plan
from h5lite._values import recognition
from h5lite._values.choices import Scope
from h5lite._values.convention import Action, Convention, Planner
from h5lite._values.edits import Change, Verb, Write
from h5lite._values.groups.writer import attribute_hint, plan_attribute, plan_value
from h5lite._values.libraries.guard import guarded, owners_of, plain_path, scope_for
from h5lite._values.libraries.merges import merged_into, refuse_merge_into_table, without_unchanged


class PlannedWrite:
    """A write as these conventions want it."""

    def __init__(self, write: Write, conventions: list[Convention]) -> None:
        self.write, self._conventions = write, conventions
        self.plan: Plan | None = None
        self._action = self._library_action()
        if self._action is None:
            self.plan = self._plan()

    def _plan(self) -> Plan | None:
        planner: Planner = _ordinary_plan
        for convention in reversed(self._conventions):
            planner = partial(convention.plan, ordinary=planner)
        scope = scope_for(self._conventions, self.write.as_)
        plan = planner(self.write, scope)
        scope.check_all_used()
        return plan

    def _library_action(self) -> Action | None:
        if self.write.format not in (None, *recognition.formats()):
            return None
        return next(filter(None, (convention.writer(self.write) for convention in self._conventions)), None)

    @property
    def user_block(self) -> bytes:
        """For a file that this write creates."""
        return self._conventions[0].user_block if self._conventions else b""

    @property
    def is_nothing(self) -> bool:
        """Whether `as_` skips all of a value."""
        if self._action or self.write.attribute is not None:
            return False
        as_ = self.write.as_
        return self.plan is None or (isinstance(self.plan, GroupPlan) and isinstance(as_, str) and as_ == "skip")

    def apply(self, edit: Transaction) -> None:
        write = self.write
        if not self._conventions and write.if_exists != "merge":  # the common case, with one walk of the path
            path = plain_path(edit.volume, write.context.path, write.into or write.attribute is not None)
            if path is not None:
                (put if write.attribute is None else _set_attribute)(edit, self._change(path))
                return
        owners = owners_of(edit.volume, write.context.path)
        changed = without_unchanged(edit.volume, write)
        if changed is None:
            return
        refuse_merge_into_table(edit.volume, changed)
        conventions = list(dict.fromkeys(self._conventions + owners))
        is_planned = changed is write and conventions == self._conventions
        (self if is_planned else PlannedWrite(changed, conventions))._make(edit)

    def _change(self, path: Path) -> Change:
        write = self.write
        verb: Verb = "write" if write.attribute is None else "set_attribute"
        return Change(
            verb, path, write.attribute, write.value, self.plan, if_exists=write.if_exists, into=write.into, call=write
        )

    def _make(self, edit: Transaction) -> None:
        write, change = self.write, self._change(self.write.context.path)
        if write.attribute is None and write.format != "hdf5":
            recognition.check_codec(edit.volume, write.context.compression)
        if self._action:
            self._action(edit)
        elif write.attribute is not None:
            guarded(edit, change, partial(_set_attribute, edit))
        elif self.plan is not None:
            if old := merged_into(edit.volume, write):
                from h5lite._values.libraries.kept_types import with_stored_types

                change = replace(
                    change, plan=with_stored_types(old, write.value, self.plan, write.context, write.notes)
                )
            guarded(edit, change, partial(put, edit), self._conventions)


def set_attributes(edit: Transaction, path: Path, writes: list[PlannedWrite]) -> None:
    """With no convention to ask about each, they change the object's header and its hint once."""
    plain = plain_path(edit.volume, path, follows_last=True)
    if plain is not None:
        _store_attributes(edit, plain, {own.write.attribute or "": own.plan for own in writes})
        return
    for write in writes:
        write.apply(edit)


def _ordinary_plan(write: Write, scope: Scope) -> Plan | None:
    name = write.attribute
    if name is None:
        return plan_value(write.value, _by_own_name(write, scope), write.context, write.notes)
    own = scope.member(name, f"@{name}")
    if own.named is None:  # one attribute is the call's whole value, yet a library has its own types for them
        own = scope.attribute(name) if str(write.as_) in ("auto", "keep") and _has_attribute_types(scope) else scope
    planned = plan_attribute(write.value, own, write.context)
    return planned and DataPlan(planned[0], write.context.compression, planned[1], {})


def _by_own_name(write: Write, scope: Scope) -> Scope:
    """A key of `as_` may be the name that the value is written to, unless a member or a column has it too."""
    path, value = write.context.path, write.value
    if not path or scope.rules is None or path[-1] not in scope.rules.unused:
        return scope
    keys = value if isinstance(value, Mapping) else getattr(value, "columns", getattr(value, "column_names", None))
    if keys is None:
        keys = getattr(getattr(value, "dtype", None), "names", None) or ()
    return scope if path[-1] in keys else scope.member(path[-1])


def _has_attribute_types(scope: Scope) -> bool:
    return scope.rules is not None and "@." in scope.rules.choices


def put(edit: Transaction, change: Change) -> None:
    assert change.plan is not None
    place(edit, change.path, change.plan, change.if_exists, change.into)


def _set_attribute(edit: Transaction, change: Change) -> None:
    name = change.attribute
    assert name is not None
    if change.if_exists == "error" and resolve(edit.volume, change.path).attribute_list.find(name):
        raise ExistsError(f"the attribute {name!r} exists", "Choose another name, or pass if_exists='replace'")
    _store_attributes(edit, change.path, {name: change.plan})


def _store_attributes(edit: Transaction, path: Path, plans: Mapping[str, Plan | None]) -> None:
    node, elements, hints = require_own_file(edit, resolve(edit.volume, path)), {}, {}
    for name, plan in plans.items():
        if isinstance(plan, DataPlan):
            stays_a_mark = recognition.is_mark(name) and recognition.has_mark(node, name)
            hints[name] = plan.hint if stays_a_mark else attribute_hint(name, name, plan.elements, plan.hint)
            elements[name] = plan.elements
    if elements:
        update_attributes(edit, node, elements, read_hint(node).with_attrs(hints))
