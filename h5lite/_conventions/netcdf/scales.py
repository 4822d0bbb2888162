"""Giving the datasets that an edit makes their dimensions, so that netCDF takes them for variables.

Invariants of a file, which each edit restores: every axis of a variable has one dimension; that is the nearest of its
name in the groups around the variable; and every dimension has a number of its own.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from h5lite._conventions.netcdf import marks
from h5lite._conventions.netcdf.dimensions import (
    Dimension,
    dimensions_in,
    forget_dimensions,
    groups_around,
    named,
    numbers_in,
)
from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._filters.compression import as_compression
from h5lite._format.dataspace import Dataspace
from h5lite._format.dtypes import number_type
from h5lite._format.layout import Contiguous
from h5lite._format.links import Link
from h5lite._hints.hint import NO_HINT
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.messages import describe_dataset
from h5lite._objects.hierarchy import links
from h5lite._objects.hierarchy.create import free_name
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.lineage import existing
from h5lite._objects.nodes.node import Node, Path, resolve, root, split_path
from h5lite._objects.nodes.plan import DataPlan, Elements, ExistingPlan, Plan, fixed_text
from h5lite._objects.nodes.walk import path_of, walk_hard_links
from h5lite._structures.volume import Volume

_MADE_UP = re.compile(r".+_dim\d+(_\d+)?", re.DOTALL)
_SCALE_MARKS = ("CLASS", "NAME", labels.OWNERS, marks.NUMBER)


def datasets_under(top: Node) -> list[Node]:
    return [node for node in walk_hard_links(top) if node.kind == "dataset"]


def _visible_from(volume: Volume, path: Path) -> dict[str, Dimension]:
    """The dimensions that a variable at this path can name."""
    found: dict[str, Dimension] = {}
    for group in groups_around(volume, path):
        found = {dimension.name: dimension for dimension in dimensions_in(group)} | found
    return found


def out_of_sight(volume: Volume) -> dict[tuple[int, int], Path]:
    """The path of each variable that can't name one of its dimensions, by the addresses of the two."""
    forget_dimensions(volume)
    visible: dict[Path, set[int]] = {}
    found = {}
    for node in datasets_under(root(volume)):
        if node.path[:-1] not in visible:
            visible[node.path[:-1]] = {dimension.address for dimension in _visible_from(volume, node.path).values()}
        for address in {axis[-1] for axis in labels.scale_addresses(node) if axis} - visible[node.path[:-1]]:
            found[node.address, address] = node.path
    return found


def number_attribute(number: int) -> Elements:
    return Elements(number_type(np.dtype("<i4")), (), np.array(number, "<i4"))


@dataclass(frozen=True)
class Former:
    """A dimension whose scale an edit is about to replace or delete."""

    path: Path
    length: int
    is_unlimited: bool
    number: int | None
    uses: tuple[tuple[Path, int], ...]  # the variables that stay, each with its axis

    @classmethod
    def of(cls, dimension: Dimension, going: Collection[Path]) -> Former:
        volume, uses = dimension.scale.volume, []
        for use in dimension.uses:
            path = split_path(path_of(volume, use.variable.node.address) or "")
            if path and not any(path[:depth] in going for depth in range(1, len(path) + 1)):
                uses.append((path, use.axis))
        return cls(dimension.path, dimension.length, dimension.is_unlimited, dimension.number, tuple(uses))


def own_labels(dataset: Node) -> list[Node]:
    """The scales and the lists of categories that h5lite wrote beside a dataset."""
    group = resolve(dataset.volume, dataset.path[:-1])
    return [group.follow(own.link) for own in labels.own_labels(group, dataset.path[-1], dataset)]


class Scales:
    """Changes to the dimensions of one file, in one transaction."""

    def __init__(self, edit: Transaction) -> None:
        self._edit, self._volume = edit, edit.volume

    @cached_property
    def _numbers(self) -> Iterator[int]:
        """Those that are free. netCDF numbers the dimensions that have none as it meets them."""
        scales = [node for node in datasets_under(root(self._volume)) if labels.is_scale(node)]
        taken = [numbers_in(scale, marks.NUMBER) for scale in scales]
        return count(max([-1, *(found[0] for found in taken if found)]) + 1 + taken.count([]))

    def _update(self, address: int, changes: Mapping[str, Elements | None]) -> None:
        node = Node(self._volume, address)
        if changes := {name: new for name, new in changes.items() if new is not None or node.attribute(name)}:
            update_attributes(self._edit, node, changes)
        forget_dimensions(self._volume)

    def renumber(self, scale: Node) -> None:
        self._update(scale.address, {marks.NUMBER: number_attribute(next(self._numbers)), marks.AXES: None})

    def make_plain(self, scale: Node) -> None:
        """The copy of a coordinate variable ceases to be a dimension."""
        self._update(scale.address, dict.fromkeys(_SCALE_MARKS))

    def make_placeholder(self, path: Path, length: int, is_unlimited: bool, number: int | None = None) -> int:
        """The address of a new dimension, which has no storage. netCDF takes a length of 0 to mean unlimited."""
        edit, stored = self._edit, number_type(np.dtype(">f4"))
        plan: Plan
        if is_unlimited or not length:
            plan = DataPlan(Elements(stored, (0,), np.empty(0, ">f4")), as_compression(None), NO_HINT, {}, (), True)
        else:
            draft = Draft(edit)
            describe_dataset(draft, stored, Dataspace((length,)), Contiguous(None, length * stored.size), ())
            plan = ExistingPlan(Link("", draft.create()), [])
        place(edit, path, plan, "error")
        address = resolve(self._volume, path).address
        self._mark(address, f"{marks.PLACEHOLDER}{length:10d}", number)
        return address

    def _mark(self, address: int, name: str, number: int | None) -> None:
        texts = {"CLASS": fixed_text(labels.SCALE_CLASS, terminated=True), "NAME": fixed_text(name, terminated=True)}
        self._update(
            address, texts | {marks.NUMBER: number_attribute(next(self._numbers) if number is None else number)}
        )

    def succeed(self, old: Former) -> None:
        """What now has the old dimension's path becomes that dimension. If nothing has, a placeholder does."""
        heir = existing(self._volume, old.path)
        if heir is None:
            address = self.make_placeholder(old.path, old.length, old.is_unlimited, old.number)
        else:
            address = heir.address
            self._mark(address, old.path[-1], old.number)
        for path, axis in old.uses:
            self.attach(resolve(self._volume, path).address, {axis: address})

    def attach(self, variable: int, scales: Mapping[int, int]) -> None:
        """Put these axes of a dataset on these dimensions."""
        node, widths = Node(self._volume, variable), self._edit.widths
        axes = labels.scale_addresses(node) or [[] for _ in StoredDataset(node).shape]
        axes = [[scales[axis]] if axis in scales else own for axis, own in enumerate(axes)]
        self._update(variable, {labels.SCALES: labels.scales_elements(axes, widths), marks.AXES: None})
        for axis, scale in scales.items():
            owners = dict.fromkeys([*labels.owners(Node(self._volume, scale)), (variable, axis)])
            self._update(scale, {labels.OWNERS: labels.owners_elements(list(owners), widths)})

    def complete(self, path: Path, names: Sequence[str | None]) -> None:
        """Give each bare axis the dimension with this name if that fits, or else a new one."""
        variable = StoredDataset(resolve(self._volume, path))
        attached, found = labels.scale_addresses(variable.node), {}
        for axis in range(len(variable.shape)):
            if not (attached and attached[axis]):
                found[axis] = self._dimension_for(variable, axis, names[axis] if axis < len(names) else None)
        if attached or found:
            self.attach(variable.node.address, found)

    def _dimension_for(self, variable: StoredDataset, axis: int, name: str | None) -> int:
        path, length, can_grow = variable.node.path, variable.shape[axis], variable.space.limits[axis] is None
        known = named(self._volume, path, name) if name else None
        if known and (length >= known.length and can_grow if known.is_unlimited else length == known.length):
            return known.address
        group = resolve(self._volume, path[:-1])

        def is_taken(name: str) -> bool:
            return group.links.find(name) is not None or named(self._volume, path, name) is not None

        if not name or "/" in name or is_taken(name):
            name = free_name(f"{marks.variable_name(path[-1])}_dim{axis}", is_taken)
        return self.make_placeholder((*path[:-1], name), length, can_grow and not axis)


def made_up_for(variable: Node, dimensions: Sequence[Dimension | None]) -> list[Path]:
    """The dimensions that `Scales.complete` named after a variable, and that no other uses."""
    return [
        dimension.path
        for dimension in dict.fromkeys(dimensions)
        if dimension
        and dimension.is_placeholder
        and _MADE_UP.fullmatch(dimension.name)
        and {use.variable.node.address for use in dimension.uses} == {variable.address}
    ]


def drop(edit: Transaction, dimensions: Sequence[Path]) -> None:
    for path in dimensions:
        links.delete(edit, path)
    forget_dimensions(edit.volume)
