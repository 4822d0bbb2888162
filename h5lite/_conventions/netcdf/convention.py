"""What the rest of the package asks about netCDF-4 files."""

from __future__ import annotations

from types import MappingProxyType

from h5lite._conventions.netcdf import attributes, guard, marks, plans
from h5lite._conventions.netcdf.variables import VariableView, own_view
from h5lite._edit.transaction import Transaction
from h5lite._format.links import Link
from h5lite._objects.nodes.lineage import child_of
from h5lite._objects.nodes.node import Attribute, Node
from h5lite._objects.nodes.plan import Plan
from h5lite._values.choices import Scope
from h5lite._values.convention import Convention, Planner, Proceed
from h5lite._values.edits import Change, Write
from h5lite._values.view import View


def _is_set_aside(group: Node, name: str) -> bool:
    """Whether the variable of this name is stored under another, since a dimension has it."""
    if group.links.find(marks.ASIDE + name) is None:
        return False
    holder = child_of(group, name)
    return holder is None or marks.is_placeholder(holder)


class Netcdf(Convention):
    # netCDF has no booleans, and "auto" stores them as bytes.
    types = MappingProxyType({".": "keep", ".bool": "auto", ".str": "utf8", "@.": "keep", "@.bool": "auto"})

    def view(self, node: Node) -> View | None:
        return own_view(node)

    def is_value(self, group: Node) -> bool:
        return False

    def hides(self, node: Node) -> bool:
        return marks.is_placeholder(node)

    def members(self, group: Node, links: list[Link]) -> list[Link]:
        shown = {link.name: marks.variable_name(link.name) for link in links}
        aside = {stored: name for stored, name in shown.items() if stored != name and _is_set_aside(group, name)}
        taken = set(aside.values())
        return [link._replace(name=aside.get(link.name, link.name)) for link in links if link.name not in taken]

    def stored_name(self, group: Node, name: str) -> str:
        return marks.ASIDE + name if _is_set_aside(group, name) else name

    def hidden_attributes(self, node: Node) -> set[str]:
        view = own_view(node)
        return set(marks.BOOKKEEPING | (view.applied if isinstance(view, VariableView) else frozenset()))

    def attribute_view(self, node: Node, attribute: Attribute) -> View | None:
        return attributes.AttributeView(attribute) if attributes.is_netcdfs(attribute) else None

    def plan(self, write: Write, scope: Scope, ordinary: Planner) -> Plan | None:
        plan = ordinary(write, scope)
        if plan is None:
            return None
        return plans.for_netcdf(plan, write.value) if write.attribute is None else plans.attribute_for_netcdf(plan)

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        guard.edit_variables(edit, change, proceed)
