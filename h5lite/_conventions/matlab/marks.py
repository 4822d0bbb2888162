"""What marks a file and its objects as MATLAB's: the header, two groups of its own, and a few attributes."""

from __future__ import annotations

from typing import TypeVar

from h5lite._conventions import errors
from h5lite._errors import FormatError
from h5lite._format import datatypes as types
from h5lite._format.cursor import to_text
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import attribute_text
from h5lite._objects.nodes.node import Node, root
from h5lite._objects.nodes.plain_values import read_text
from h5lite._objects.nodes.references import decode_targets
from h5lite._objects.nodes.source import Source
from h5lite._structures.global_heap import read_runs
from h5lite._structures.volume import Volume

LIBRARY = "MATLAB"
CLASS, FIELDS, EMPTY, SPARSE = "MATLAB_class", "MATLAB_fields", "MATLAB_empty", "MATLAB_sparse"
INT_DECODE, OBJECT_DECODE = "MATLAB_int_decode", "MATLAB_object_decode"
FORM = "_h5lite_matlab"  # ours: see forms.py
BOOKKEEPING = frozenset({CLASS, FIELDS, EMPTY, SPARSE, INT_DECODE, OBJECT_DECODE, FORM, "H5PATH"})

ITEMS = "#refs#"  # holds the items of cells and struct arrays
SUBSYSTEM = "#subsystem#"  # leads to the properties of objects

NUMBERS = {"double": "f8", "single": "f4", "logical": "?", "canonical empty": "f8"}
NUMBERS |= {f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}

DEEPEST = 64  # of nested values. A level takes about ten of Python's thousand frames

_SIGNATURE = b"MATLAB 7."  # the first releases of the format say 7.0
# Text, the offset of a subsystem that version 7.3 doesn't use, the version 0x0200, and a little-endian mark.
HEADER = (b"MATLAB 7.3 MAT-file, Platform: h5lite HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM").ljust(
    512, b"\0"
)

Member = TypeVar("Member")


def malformed(cause: str) -> FormatError:
    return errors.malformed(LIBRARY, cause)


def has_header(volume: Volume) -> bool:
    if volume.base and "MATLAB header" not in volume.memo:
        volume.memo["MATLAB header"] = volume.store.read(0, len(_SIGNATURE)) == _SIGNATURE
    return bool(volume.memo.get("MATLAB header"))


def is_store(node: Node) -> bool:
    """Whether it is one of MATLAB's two groups. One of a user's with such a name differs in that it tracks order."""
    if node.path not in ((ITEMS,), (SUBSYSTEM,)) or node.kind != "group":
        return False
    return has_header(node.volume) or not node.links.tracks_order or node.attribute(FORM) is not None


def is_matlabs(volume: Volume) -> bool:
    """Some programs leave the header out. Their root is of the old kind, which spares h5lite's files the search."""
    if volume.base and has_header(volume):
        return True
    top = root(volume)
    return top.header.style.version == 1 and top.links.find(ITEMS) is not None


def class_of(node: Node) -> str | None:
    name = attribute_text(node.attribute(CLASS))
    return None if name is None or node.kind == "datatype" else to_text(name)


def is_enumeration(group: Node) -> bool:
    return group.links.find("EnumerationInstanceTag") is not None


def number_in(node: Node, name: str) -> int | None:
    """The value of an attribute that is one integer."""
    attribute = node.attribute(name)
    if attribute is None:
        return None
    raw = attribute.read_raw()
    if raw.size != 1 or raw.dtype.kind not in "iu":
        raise malformed(f"{name} is not one integer")
    return int(raw.item())


def field_names(struct: Node) -> list[str]:
    """Empty if they aren't listed. MATLAB moves a long list into a dataset, and refers to that."""
    listed: Source | None = struct.attribute(FIELDS)
    if listed is not None and isinstance(listed.type, types.ReferenceType):
        targets = decode_targets(struct.volume, listed.read_raw(), listed.type)
        listed = StoredDataset(Node(struct.volume, targets[0].address)) if targets and targets[0] else None
    if listed is None:
        return []
    if isinstance(listed.type, types.StringType):
        return read_text(struct.volume, listed.read_raw(), listed.type).to_texts()
    if isinstance(listed.type, types.SequenceType) and listed.type.base.size == 1:
        return read_runs(struct.volume, listed.read_raw(), 1).to_texts()
    return []


def in_field_order(struct: Node, members: dict[str, Member]) -> dict[str, Member]:
    return {name: members[name] for name in (*field_names(struct), *members) if name in members}


def fields_of(struct: Node) -> dict[str, Node]:
    return in_field_order(struct, {link.name: struct.follow(link) for link in struct.preloaded_links()})
