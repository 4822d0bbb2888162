"""Telling pandas' objects, and keeping edits out of their parts. Only reading or appending imports pandas."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import chain, islice

from h5lite._conventions.errors import WRITE_ANEW, inside_a_value, own_attribute, refusal
from h5lite._conventions.pandas.notes import LIBRARY, note
from h5lite._conventions.parts import text_of
from h5lite._conventions.pytables.attributes import is_system
from h5lite._conventions.pytables.convention import PyTables
from h5lite._edit.transaction import Transaction
from h5lite._format.links import HARD, Link
from h5lite._objects.hierarchy import links
from h5lite._objects.nodes.lineage import child_of, existing, lineage
from h5lite._objects.nodes.node import Node, check_nesting, root
from h5lite._objects.nodes.plan import GroupPlan, Plan
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._structures.volume import Volume
from h5lite._values.cells import is_pandas
from h5lite._values.convention import Convention, Proceed
from h5lite._values.edits import Change, Write
from h5lite._values.groups.writer import plan_attributes
from h5lite._values.libraries.guard import scope_for
from h5lite._values.view import View

_PART = re.compile(r"table|_i_table|meta|values|(index|axis\d|block\d+_(items|values))(_(level|label)\d+|_categories)*")
_NOTE = re.compile(
    r"pandas_(type|version)|encoding|errors|ndim|nblocks|name|.*_(variety|nlevels|nan_rep)|nan_rep|table_type|index_cols"
    r"|values_cols|non_index_axes|data_columns|levels|info"
)
_SURVEYED = 256  # objects, to tell whether a file is a store


def _is_stored_value(node: Node) -> bool:
    return node.kind == "group" and text_of(node, "pandas_type") is not None


def _nested_keys(value: Node, name: str) -> list[Link]:
    """pandas lets a key lie below another: "a/b" beside "a". It is then listed under that whole name."""
    check_nesting(name.count("/"))
    found = []
    for link in value.all_links():
        if link.kind == HARD and not _PART.fullmatch(link.name):
            member = value.follow(link)
            found.append(link._replace(name=f"{name}/{link.name}"))
            if _is_stored_value(member) and member.header.link_count == 1:
                found += _nested_keys(member, found[-1].name)
    return found


class Pandas(Convention):
    def view(self, node: Node) -> View | None:
        if not _is_stored_value(node):
            return None
        from h5lite._conventions.pandas.views import view_of

        return view_of(node)

    def is_value(self, group: Node) -> bool:
        return _is_stored_value(group)

    def members(self, group: Node, links: list[Link]) -> list[Link]:
        shown = []
        for link in group.preloaded_links(links):
            member = child_of(group, link.name) if link.kind == HARD else None
            shown += [link, *_nested_keys(member, link.name)] if member and _is_stored_value(member) else [link]
        return shown

    def hidden_attributes(self, node: Node) -> set[str]:
        if not _is_stored_value(node):
            return set()
        return {record.name for record in node.attribute_records() if _NOTE.fullmatch(record.name)}

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        for part in change.parts(edit.volume):
            _check_parts(edit.volume, part)
        node = existing(edit.volume, change.path)
        if (
            change.call
            and change.verb == "write"
            and _leaves_the_form_open(change.call)
            and _is_store(edit.volume, node)
        ):
            proceed(replace(change, plan=_with_tables(edit, change, change.call)))
        elif node is None or not _is_stored_value(node) or not change.is_of_elements:
            proceed(change)
        elif change.verb == "append" and "table" in (text_of(node, "pandas_type") or ""):
            from h5lite._conventions.pandas.records import records_for

            proceed(replace(change, path=(*change.path, "table"), value=records_for(node, change.value)))
        else:
            raise refusal(
                LIBRARY, 'of the changes to its values, only an append to format="table" is possible', WRITE_ANEW
            )


def _check_parts(volume: Volume, change: Change) -> None:
    for path in change.paths:
        for node in filter(_is_stored_value, lineage(volume, path)):
            name = path[len(node.path)] if len(path) > len(node.path) else None
            if name is not None and (_PART.fullmatch(name) or not node.links.find(name)):
                raise inside_a_value(LIBRARY)
            if name is None and _NOTE.fullmatch(change.attribute or ""):
                raise own_attribute(LIBRARY, change.attribute)


def _leaves_the_form_open(call: Write) -> bool:
    return call.format is None and str(call.as_) in ("auto", "keep") and call.notes.dimnames is None


def _is_store(volume: Volume, replaced: Node | None) -> bool:
    """Whether pandas keeps values in the file, and not only PyTables."""
    return any(map(_is_stored_value, chain(filter(None, [replaced]), islice(walk_hard_links(root(volume)), _SURVEYED))))


def _with_tables(edit: Transaction, change: Change, call: Write) -> Plan | None:
    """The plan, with each frame and Series as pandas' table, if that holds it exactly."""
    plan, value = change.plan, change.value
    if is_pandas(value, "DataFrame", "Series"):
        return _as_table(edit, change, call) or plan
    if not isinstance(plan, GroupPlan) or type(value) is not dict or list(value) != list(plan.members):
        return plan
    members = {
        name: _with_tables(edit, replace(change, path=(*change.path, name), value=value[name], plan=own), call) or own
        for name, own in plan.members.items()
    }
    return plan._replace(members=members)


def _as_table(edit: Transaction, change: Change, call: Write) -> Plan | None:
    from h5lite._conventions.pandas.plans import table_plan

    old = existing(edit.volume, change.path)
    queried = note(old, "data_columns") if old and _is_stored_value(old) else None
    plan = table_plan(change.value, queried if isinstance(queried, list) else (), call.context.compression)
    attrs = (change.path == call.context.path and call.notes.attrs) or {}
    attributes, hints = plan_attributes(attrs, scope_for([PyTables()], "auto"), call.context, {})
    if plan is None or any(_NOTE.fullmatch(name) or is_system(name) for name in attributes):
        return None
    if old and change.if_exists == "merge":  # or the parts of the two would be merged
        links.delete(edit, change.path)
    return plan._replace(attributes=plan.attributes | attributes, hint=plan.hint.with_attrs(hints))
