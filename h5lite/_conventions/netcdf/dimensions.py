"""netCDF's dimensions. Each is a dimension scale, in the group of its variables or in one above."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from h5lite._conventions.netcdf.marks import AXES, NUMBER, is_placeholder, malformed
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.lineage import child_of, lineage
from h5lite._objects.nodes.node import Node, Path, split_path
from h5lite._objects.nodes.walk import path_of
from h5lite._structures.headers import preload_headers
from h5lite._structures.volume import Volume


def numbers_in(node: Node, name: str) -> list[int]:
    attribute = node.attribute(name)
    raw = attribute.read_raw() if attribute else None
    return list(raw.reshape(-1).tolist()) if raw is not None and raw.dtype.kind in "iu" else []


@dataclass(frozen=True)
class Use:
    """An axis of a variable."""

    variable: StoredDataset
    axis: int


class Dimension:
    def __init__(self, scale: Node) -> None:
        self.scale, self.address = StoredDataset(scale), scale.address
        self.is_placeholder = is_placeholder(scale)
        self.number = next(iter(numbers_in(scale, NUMBER)), None)
        self.is_unlimited = self.scale.space.limits[:1] == (None,)

    @cached_property
    def path(self) -> Path:
        return self.scale.node.path or split_path(path_of(self.scale.volume, self.address) or "")

    @property
    def name(self) -> str:
        if not self.path:
            raise malformed("a variable's dimension has been deleted")
        return self.path[-1]

    @cached_property
    def uses(self) -> list[Use]:
        """All but its own coordinate variable. Another program may have left entries that are no longer true."""
        found, owners = [], dict.fromkeys(labels.owners(self.scale.node))
        preload_headers(self.scale.volume, [address for address, _ in owners])
        for address, axis in owners:
            node = labels.linked_node(self.scale.node, address)
            axes = labels.scale_addresses(node) if node else []
            if node and 0 <= axis < len(axes) and self.address in axes[axis]:
                found.append(Use(StoredDataset(node), axis))
        return [use for use in found if use.axis < len(use.variable.shape)]

    @cached_property
    def length(self) -> int:
        """An unlimited dimension is as long as the longest of its variables."""
        own = self.scale.shape[0] if self.scale.shape else 1
        if not self.is_unlimited:
            return own
        return max([0 if self.is_placeholder else own, *(use.variable.shape[use.axis] for use in self.uses)])


def dimensions_in(group: Node) -> list[Dimension]:
    members = (group.follow(link) for link in group.preloaded_links())
    return [_dimension(node) for node in members if node.kind == "dataset" and labels.is_scale(node)]


def groups_around(volume: Volume, path: Path) -> Iterator[Node]:
    """The groups whose dimensions an object at this path may use, the nearest first."""
    return (node for node in reversed(lineage(volume, path[:-1])) if node.kind == "group")


def named(volume: Volume, path: Path, name: str) -> Dimension | None:
    """The dimension that a variable at this path knows by this name."""
    found = (child_of(group, name) for group in groups_around(volume, path))
    return next((_dimension(node) for node in found if node and node.kind == "dataset" and labels.is_scale(node)), None)


def forget_dimensions(volume: Volume) -> None:
    """After an edit has changed them."""
    volume.memo.pop("netCDF dimensions", None)


def _dimension(scale: Node) -> Dimension:
    """One record for each, since finding a length means looking at every variable."""
    known: dict[int, Dimension] = scale.volume.memo.setdefault("netCDF dimensions", {})
    if scale.address not in known:
        known[scale.address] = Dimension(scale)
    if scale.path:  # which spares a walk over the file
        known[scale.address].path = scale.path
    return known[scale.address]


def _at_address(variable: Node, address: int) -> Dimension | None:
    scale = labels.linked_node(variable, address)
    return _dimension(Node(variable.volume, address)) if scale and labels.is_scale(scale) else None


def _with_number(variable: Node, number: int) -> Dimension | None:
    for group in groups_around(variable.volume, variable.path):
        for dimension in dimensions_in(group):
            if dimension.number == number:
                return dimension
    return None


def dimensions_of(variable: StoredDataset) -> list[Dimension | None]:
    """One for each axis. None where a program other than netCDF has left an axis without."""
    node, rank = variable.node, len(variable.shape)
    if labels.is_scale(node):  # HDF5 lets no scale have scales, so its further axes go by number
        found = [_dimension(node), *(_with_number(node, number) for number in numbers_in(node, AXES)[1:])]
    else:
        found = [_at_address(node, axis[-1]) if axis else None for axis in labels.scale_addresses(node)]
    return [*found, *[None] * rank][:rank]
