"""What a reference leads to, and what h5dump calls that."""

from __future__ import annotations

from functools import partial

from h5lite._display.ddl.context import Context
from h5lite._display.ddl.elements import Speller
from h5lite._display.ddl.spelling import quoted
from h5lite._errors import FormatError, UnsupportedError, warn
from h5lite._format.datatypes import OBJECT_REFERENCE, REGION_REFERENCE, ReferenceType
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.references import Referent
from h5lite._structures.volume import Volume

_KINDS = ("group", "dataset", "datatype")


def find_target(volume: Volume, target: Referent) -> Node | None:
    """None if the object or its file is gone."""
    try:
        if target.file is not None:
            volume = volume.others.volume(volume.location.neighbour(target.file, volume.access))
        node = Node(volume, target.address)
    except (FormatError, FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None
    except UnsupportedError as error:
        warn(f"{volume.location.label}: a reference is not followed: {error}")
        return None
    return node if node.kind in _KINDS else None


def full_name(context: Context, volume: Volume, target: Referent, node: Node | None) -> str:
    """The keyword, then the file's name, the path and any attribute's name in one string."""
    file = target.file or (context.label if volume is context.volume else volume.location.label)
    path = (context.catalog(node.volume).path(node.address) if node else None) or ""
    if target.attribute is not None:
        return "ATTRIBUTE " + quoted(f"{file}{path}/{target.attribute}")
    return f"{node.kind.upper() if node else 'UNKNOWN'} {quoted(file + path)}"


def _inner_name(context: Context, volume: Volume, target: Referent | None, stored: ReferenceType) -> str:
    """For a reference inside a compound, an array or a sequence."""
    if target is None:
        return "NULL"
    node = find_target(volume, target)
    if stored.kind > REGION_REFERENCE:
        return full_name(context, volume, target, node)
    if node is None:
        return "<unknown>"
    # h5dump has a memory address here. With as many digits, lines wrap at the same places.
    number = f" {node.address:014}" if stored.kind == OBJECT_REFERENCE else ""
    return f"{node.kind.upper()}{number} {quoted(context.catalog(volume).path(node.address) or '')}"


def speller(context: Context, volume: Volume) -> Speller:
    return Speller(volume, partial(_inner_name, context, volume))
