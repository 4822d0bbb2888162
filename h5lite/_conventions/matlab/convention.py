"""What the rest of the package asks about MATLAB's files."""

from __future__ import annotations

from types import MappingProxyType

from h5lite._conventions.matlab import cells, guard, marks, writer
from h5lite._conventions.matlab.reader import Reader
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, FormatError
from h5lite._format.links import Link
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plan import Plan
from h5lite._values.choices import Scope
from h5lite._values.convention import Convention, Planner, Proceed
from h5lite._values.edits import Change, Write
from h5lite._values.groups.writer import plan_attributes
from h5lite._values.view import View

_OLDEST_READER = 108  # MATLAB had HDF5 1.8 until R2021a


class Matlab(Convention):
    types = MappingProxyType({".": "keep", "@.": "keep"})
    user_block = marks.HEADER

    def view(self, node: Node) -> View | None:
        return Reader.start().view(node)

    def is_value(self, group: Node) -> bool:
        if marks.class_of(group) is None:
            return False
        try:
            return bool(group.attribute(marks.SPARSE) or marks.is_enumeration(group) or cells.array_fields(group))
        except FormatError:
            return True

    def members(self, group: Node, links: list[Link]) -> list[Link]:
        return list(marks.in_field_order(group, {link.name: link for link in links}).values())

    def hides(self, node: Node) -> bool:
        return marks.is_store(node)

    def hidden_attributes(self, node: Node) -> set[str]:
        return set(marks.BOOKKEEPING) if node.attribute(marks.CLASS) else set()

    def plan(self, write: Write, scope: Scope, ordinary: Planner) -> Plan | None:
        attrs = write.notes.attrs or {}
        if write.format not in (None, "matlab") or write.attribute is not None or marks.CLASS in attrs:
            return ordinary(write, scope)
        if write.notes.dimnames is not None:
            raise ConversionError("MATLAB's arrays have no dimnames. Write the labels as a variable of their own")
        for name in marks.BOOKKEEPING.intersection(attrs):
            raise ConversionError(f"the attribute {name!r} is set by h5lite, unless {marks.CLASS} is given too")
        writer.check_compression(write.context.compression)
        path = write.context.path
        for name in path:
            writer.check_name(name)
        plan = writer.plan_variable(write.value, scope, write.context)
        if plan is None:
            return None
        attributes, hints = plan_attributes(attrs, scope, write.context, {})
        own = {} if write.into else plan.attributes
        return plan._replace(attributes=own | attributes, hint=plan.hint.with_attrs(hints))

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        if marks.has_header(edit.volume):
            edit.newest = min(edit.newest, _OLDEST_READER)
        guard.edit_variables(edit, change, proceed)
