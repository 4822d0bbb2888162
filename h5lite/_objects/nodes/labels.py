"""Dimension scales and lists of categories: finding them, and telling bookkeeping from a user's data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from h5lite._errors import FormatError, H5Error
from h5lite._format import datatypes as types
from h5lite._format.cursor import Widths
from h5lite._format.dataspace import decode_dataspace
from h5lite._format.dtypes import raw_dtype
from h5lite._format.header import Kind
from h5lite._format.layout import Chunked, Contiguous, decode_layout
from h5lite._format.links import HARD, Link
from h5lite._format.ragged import Ragged
from h5lite._objects.nodes.hint_attribute import HINT, attribute_text, read_hint
from h5lite._objects.nodes.node import Node, resolve
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.references import object_addresses
from h5lite._objects.nodes.source import field_view
from h5lite._objects.nodes.walk import path_of
from h5lite._structures.extension import body_of
from h5lite._structures.global_heap import read_runs

SCALES, OWNERS, SCALE_CLASS = "DIMENSION_LIST", "REFERENCE_LIST", "DIMENSION_SCALE"
LEVELS, LEVELS_OWNER = "_h5lite_levels", "_h5lite_owner"
SEALS = "_h5lite_seals"
RESERVED_ATTRIBUTES = {HINT, LEVELS, LEVELS_OWNER, SEALS, SCALES, OWNERS}
COLUMN_TABLE_ATTRIBUTES = frozenset(
    {"CLASS", "VERSION", "NROWS", "GENERATION", "INDEX_COLUMNS", "column-order", "_index"}
)
_GENERATED_NAME = re.compile(r".+_(names|rownames|colnames|dimnames_\d+|levels)(_\d+)?", re.DOTALL)
_LIKELY_LEVELS = 32  # lists of categories for one frame


class OwnLabel(NamedTuple):
    link: Link  # beside its owner
    suffix: str


def _is_object_reference(stored: types.StoredType) -> bool:
    return isinstance(stored, types.ReferenceType) and stored.kind == types.OBJECT_REFERENCE


def is_scale(node: Node) -> bool:
    return attribute_text(node.attribute("CLASS")) == SCALE_CLASS.encode()


def scale_addresses(node: Node) -> list[list[int]]:
    """For each axis, the scales attached to it. Empty if the dataset has none."""
    attribute = node.attribute(SCALES)
    if (
        attribute is None
        or not isinstance(attribute.type, types.SequenceType)
        or not _is_object_reference(attribute.type.base)
    ):
        return []
    size = attribute.type.base.size
    runs = read_runs(node.volume, attribute.read_raw(), size).to_bytes()
    used = min(size, node.volume.widths.offsets)  # libhdf5 takes 8 bytes even where addresses are narrower
    return [[int.from_bytes(run[at : at + used], "little") for at in range(0, len(run), size)] for run in runs]


def level_addresses(node: Node) -> list[int]:
    attribute = node.attribute(LEVELS)
    return object_addresses(attribute.read_raw()) if attribute and _is_object_reference(attribute.type) else []


def owners(scale: Node) -> list[tuple[int, int]]:
    """The datasets that a scale is attached to, each with the axis."""
    attribute = scale.attribute(OWNERS)
    if attribute is None or not isinstance(attribute.type, types.CompoundType) or len(attribute.type.members) != 2:
        return []
    raw, (owner, axis) = attribute.read_raw().reshape(-1), attribute.type.members
    if not _is_object_reference(owner.type) or raw_dtype(axis.type).kind not in "iu":
        return []
    columns = [field_view(raw, member.offset, raw_dtype(member.type)) for member in (owner, axis)]
    return list(zip(object_addresses(columns[0]), columns[1].tolist()))


def linked_node(near: Node, address: int) -> Node | None:
    """The dataset that a bookkeeping reference names, or None if it is gone."""
    try:
        node = Node(near.volume, address, near.path)
    except FormatError:
        if path_of(near.volume, address) is not None:  # it is damaged, and not gone
            raise
        return None
    return node if node.kind == "dataset" else None


def attached_scales(dataset: Node, axis: int) -> Iterator[Node]:
    """The scales of an axis. In a dataset that h5py copied from another file, the addresses may be another's."""
    axes = scale_addresses(dataset)
    if axis >= len(axes):
        return
    for address in axes[axis]:
        scale = linked_node(dataset, address)
        if scale is None or not is_scale(scale) or is_blank(scale):
            continue
        if scale.attribute(OWNERS) is None or (dataset.address, axis) in owners(scale):
            yield scale


def may_be_label(name: str) -> bool:
    """Whether h5lite could have given this name to another dataset's labels."""
    return _GENERATED_NAME.fullmatch(name) is not None


def is_linked(node: Node) -> bool:
    """Whether what a reference led to is still in the file. Ask before changing it.

    libhdf5 leaves a deleted object's header readable, and the references to it, while its blocks go to others.
    """
    with suppress(H5Error):
        if node.path and any(
            link.kind == HARD and link.address == node.address
            for link in _candidates(resolve(node.volume, node.path[:-1]), node.path[-1], 2, _LIKELY_LEVELS)
        ):
            return True
    return path_of(node.volume, node.address) is not None


def owner_addresses(label: Node) -> set[int]:
    """The datasets that a scale or a list of categories serves."""
    attribute = label.attribute(LEVELS_OWNER)
    if attribute and _is_object_reference(attribute.type):
        return set(object_addresses(attribute.read_raw()))
    return {address for address, _ in owners(label)}


def sole_owner(node: Node, name: str) -> int | None:
    """The address of the dataset whose own label this is, if it is one."""
    if not may_be_label(name) or node.kind != "dataset":
        return None
    addresses = owner_addresses(node)
    return addresses.pop() if len(addresses) == 1 else None


def is_blank(scale: Node) -> bool:
    """Whether it has elements but never had storage for them, and so labels nothing."""
    layout = decode_layout(body_of(scale.volume, scale.header, Kind.LAYOUT) or b"", scale.volume.widths)
    is_unwritten = isinstance(layout, Contiguous | Chunked) and layout.address is None
    return (
        is_unwritten
        and decode_dataspace(body_of(scale.volume, scale.header, Kind.DATASPACE) or b"", scale.volume.widths).size > 0
    )


def is_bookkeeping(node: Node) -> bool:
    """Whether listings and whole-group reads leave this object out."""
    owner = sole_owner(node, node.path[-1])
    if owner is None:
        return False
    # Labels whose dataset another program deleted are all that is left of it, so they show.
    try:
        dataset = linked_node(node, owner)
        return dataset is not None and node.address in _label_addresses(dataset)
    except H5Error:
        return False


def hidden_attributes(node: Node) -> set[str]:
    hidden = set(RESERVED_ATTRIBUTES)
    if not _is_a_callers(node, "DIMENSION_LABELS"):
        hidden.add("DIMENSION_LABELS")
    if is_scale(node) and not _is_a_callers(node, "CLASS"):
        hidden |= {"CLASS", "NAME"}
    return hidden


def _is_a_callers(node: Node, name: str) -> bool:
    """An attribute with a hint was given to `h5_write`, and means no more than its value."""
    return node.attribute(name) is not None and bool(read_hint(node).of_attribute(name))


def _label_addresses(node: Node) -> list[int]:
    return [*(address for axis in scale_addresses(node) for address in axis), *level_addresses(node)]


def own_labels(group: Node, name: str, dataset: Node) -> list[OwnLabel]:
    """The links in `group` to the own labels of the dataset that it holds as `name`."""
    wanted = set(_label_addresses(dataset)) if dataset.kind == "dataset" else set()
    if not wanted:
        return []
    found: list[OwnLabel] = []
    for link in _candidates(group, name, len(scale_addresses(dataset)), len(wanted)):
        match = _GENERATED_NAME.fullmatch(link.name)
        if match and link.kind == HARD and link.address in wanted:
            wanted.remove(link.address)
            if sole_owner(group.follow(link), link.name) == dataset.address:
                found.append(OwnLabel(link, match[1]))
        if not wanted:
            break
    return found


def companions(group: Node, dataset: Node) -> list[tuple[str, int]]:
    """The suffix and address of each own label, even if a link in `group` leads to a dataset that lies elsewhere."""
    if dataset.kind != "dataset":
        return []
    beside = own_labels(group, dataset.path[-1], dataset) if group.volume is dataset.volume else []
    found = {own.link.address: own.suffix for own in beside}
    for address in _label_addresses(dataset):
        label = None if address in found else linked_node(dataset, address)
        if label and owner_addresses(label) == {dataset.address}:
            name = (path_of(dataset.volume, address) or "").rpartition("/")[2]
            if match := _GENERATED_NAME.fullmatch(name):
                found[address] = match[1]
    return [(suffix, address) for address, suffix in found.items()]


def _candidates(group: Node, name: str, rank: int, count: int) -> Iterator[Link]:
    """The likely names first, so that a large group is searched only after another program renamed something."""
    suffixes = ["rownames", "names", "colnames", *(f"dimnames_{axis + 1}" for axis in range(rank)), "levels"]
    suffixes += [f"levels_{number}" for number in range(2, count + 1)]
    yield from filter(None, (group.links.find(f"{name}_{suffix}") for suffix in suffixes))
    yield from group.all_links()


def reference_elements(addresses: list[int], widths: Widths) -> Elements:
    raw = np.frombuffer(b"".join(map(widths.address, addresses)), f"V{widths.offsets}")
    return Elements(types.ReferenceType(widths.offsets), raw.shape, raw)


def scales_elements(axes: list[list[int]], widths: Widths) -> Elements | None:
    """The value of DIMENSION_LIST, or None if it would say nothing."""
    if not any(axes):
        return None
    runs = Ragged.of([b"".join(map(widths.address, axis)) for axis in axes])
    stored = types.SequenceType(widths.offsets + 8, types.ReferenceType(widths.offsets))
    return Elements(stored, runs.shape, runs.with_missing(runs.lengths == 0))


def owners_elements(pairs: list[tuple[int, int]], widths: Widths) -> Elements | None:
    """The value of REFERENCE_LIST, laid out as libhdf5 does, or None if it would say nothing."""
    if not pairs:
        return None
    datasets = reference_elements([address for address, _ in pairs], widths)
    axes = Elements(types.integer(4, signed=False), datasets.shape, np.array([axis for _, axis in pairs]))
    members = types.Member("dataset", 0, datasets.type), types.Member("dimension", max(8, widths.offsets), axes.type)
    return Elements(types.CompoundType(members[1].offset + 8, members), datasets.shape, [datasets, axes])


def unnumbered(name: str) -> str:
    """A generated name without the number that made it unique."""
    match = _GENERATED_NAME.fullmatch(name)
    return name[: match.end(1)] if match else name


def is_column_table(node: Node) -> bool:
    is_marked = node.kind == "group" and (attribute_text(node.attribute("CLASS")) or b"").rstrip() == b"COLUMN_TABLE"
    return is_marked and not _is_a_callers(node, "CLASS")
