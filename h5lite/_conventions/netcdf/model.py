"""A group as netCDF's own data model has it, with nothing unpacked: dimensions by name, variables and attributes."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from typing import Any

from h5lite._conventions.netcdf import marks
from h5lite._conventions.netcdf.attributes import value_of
from h5lite._conventions.netcdf.dimensions import Dimension, dimensions_in
from h5lite._conventions.netcdf.variables import Variable
from h5lite._format import datatypes as types
from h5lite._objects.datasets.dataset import committed_type
from h5lite._objects.nodes.node import Attribute, Node, Path, check_nesting, root


@dataclass(frozen=True)
class _Extent:
    name: str
    length: int
    is_unlimited: bool


def _members(group: Node, kind: str) -> list[Node]:
    members = (group.follow(link) for link in group.preloaded_links())
    return [member for member in members if member.kind == kind]


def groups_under(group: Node) -> list[Node]:
    """Itself, and each group inside it before that one's own."""
    check_nesting(len(group.path))
    return [group, *(inner for member in _members(group, "group") for inner in groups_under(member))]


def variables_in(group: Node) -> dict[str, Variable]:
    datasets = (node for node in _members(group, "dataset") if not marks.is_placeholder(node))
    return {marks.variable_name(node.path[-1]): Variable(node) for node in datasets}


def type_name(variable: Variable) -> str | None:
    """The name of its user-defined type, which netCDF finds by equality."""
    for group in groups_under(root(variable.volume)):
        for named in _members(group, "datatype"):
            if committed_type(named) == variable.type:
                return named.path[-1]
    return None


def attributes_of(node: Node) -> dict[str, Any]:
    """netCDF passes over an attribute that holds references."""
    hidden = marks.BOOKKEEPING | (marks.OF_A_DIMENSION if node.kind == "dataset" else frozenset())
    attributes = (Attribute(node.volume, record) for record in node.attribute_records() if record.name not in hidden)
    return {
        attribute.name: value_of(attribute)
        for attribute in attributes
        if not any(isinstance(part, types.ReferenceType) for part in types.parts(attribute.type))
    }


def dimension_names(variable: Variable) -> tuple[str, ...]:
    named = [dimension.name for dimension in variable.dimensions if dimension]
    if len(named) == len(variable.shape):
        return tuple(named)
    memo = variable.volume.memo
    if "netCDF phony dimensions" not in memo:
        memo["netCDF phony dimensions"] = _PhonyDimensions(root(variable.volume)).names
    names: tuple[str, ...] = memo["netCDF phony dimensions"][variable.node.path]
    return names


class _PhonyDimensions:
    """An axis with no scale takes a dimension of its group that fits, or else a new one, as in netCDF's library.

    New ones are numbered on from the file's real ones, inner groups first.
    """

    def __init__(self, top: Node) -> None:
        self.names: dict[Path, tuple[str, ...]] = {}
        self._numbers = count(sum(len(dimensions_in(group)) for group in groups_under(top)))
        self._visit(top)

    def _visit(self, group: Node) -> None:
        for inner in _members(group, "group"):
            self._visit(inner)
        extents = [_Extent(each.name, each.length, each.is_unlimited) for each in dimensions_in(group)]
        for variable in variables_in(group).values():
            names: list[str] = []
            for dimension, length, limit in zip(variable.dimensions, variable.shape, variable.space.limits):
                names.append(self._name(dimension, _Extent("", length, limit is None), extents, names))
            self.names[variable.node.path] = tuple(names)

    def _name(self, dimension: Dimension | None, axis: _Extent, extents: list[_Extent], taken: list[str]) -> str:
        if dimension is not None:
            return dimension.name
        for extent in extents:
            if (extent.length, extent.is_unlimited) == (axis.length, axis.is_unlimited) and extent.name not in taken:
                return extent.name
        extents.append(_Extent(f"phony_dim_{next(self._numbers)}", axis.length, axis.is_unlimited))
        return extents[-1].name
