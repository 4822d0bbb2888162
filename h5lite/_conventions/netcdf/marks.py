"""What marks a file and its objects as netCDF-4's. The netCDF User's Guide describes them under "File Format"."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

from h5lite._conventions import errors
from h5lite._errors import ConversionError, FormatError, H5Error
from h5lite._format.cursor import from_text
from h5lite._format.header import HAS_TIMES, TRACKS_ORDER
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import attribute_text
from h5lite._objects.nodes.node import Node, root
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._structures.volume import Volume

LIBRARY = "netCDF"
NUMBER = "_Netcdf4Dimid"  # of a dimension, unique in the file
AXES = "_Netcdf4Coordinates"  # a variable's dimensions again, by number
OF_THE_FILE = ("_NCProperties", "_nc3_strict")
BOOKKEEPING = frozenset({NUMBER, AXES, *OF_THE_FILE, labels.SCALES, labels.OWNERS})
OF_A_DIMENSION = frozenset({"CLASS", "NAME"})

PLACEHOLDER = "This is a netCDF dimension but not a netCDF variable."
ASIDE = "_nc4_non_coord_"  # before the name of a variable, where a dimension that is not its own has that name
_MOST_SURVEYED = 256  # objects, of an old file


def malformed(cause: str) -> FormatError:
    return errors.malformed(LIBRARY, cause)


def refusal(cause: str, way_out: str) -> ConversionError:
    return errors.refusal(LIBRARY, cause, way_out)


def is_placeholder(node: Node) -> bool:
    """Whether it is a dimension that has no coordinate variable."""
    return (attribute_text(node.attribute("NAME")) or b"").startswith(PLACEHOLDER.encode()) and labels.is_scale(node)


def is_old_netcdf(volume: Volume) -> bool:
    """Before 4.4.1 nothing marked the file. Its root has times and ordered attributes, and its dimensions tell."""
    top = root(volume)
    if top.header.style.flags & (HAS_TIMES | TRACKS_ORDER) != HAS_TIMES | TRACKS_ORDER:
        return False
    return any(map(_is_dimension, islice(walk_hard_links(top), _MOST_SURVEYED)))


def is_netcdf(volume: Volume) -> bool:
    return any(root(volume).attribute(name) for name in OF_THE_FILE) or is_old_netcdf(volume)


def _is_dimension(node: Node) -> bool:
    with suppress(H5Error):  # a damaged object must not make the rest of its file unreadable
        if node.kind == "dataset" and labels.is_scale(node):
            return is_placeholder(node) or attribute_text(node.attribute("NAME")) == from_text(node.path[-1])
    return False


def variable_name(stored: str) -> str:
    return stored.removeprefix(ASIDE) or stored
