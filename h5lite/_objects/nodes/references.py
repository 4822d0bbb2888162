"""References to objects, regions and attributes, in the old forms and in HDF5 1.12's."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from h5lite._edit.free_space import FreeSpace, read_list
from h5lite._errors import FormatError, NotFoundError
from h5lite._format.cursor import Cursor, to_text
from h5lite._format.dataspace import Region, decode_region
from h5lite._format.datatypes import OBJECT_REFERENCE, REGION_REFERENCE, ReferenceType
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.selection import around, is_grid, region_bounds, region_points, region_stripes
from h5lite._objects.nodes.walk import path_of
from h5lite._structures.global_heap import read_object
from h5lite._structures.volume import Volume

NEW_OBJECT, NEW_REGION, NEW_ATTRIBUTE = 2, 3, 4
_IS_EXTERNAL = 1


@dataclass(frozen=True)
class Reference:
    """A stored pointer to an object, or to a region of a dataset. Pass it as `name` to read what it points to.

    `path` is None if the reference is null, which also makes it false, or if no link leads to its object.

    >>> reference = h5_read("example.h5", "cars", "DIMENSION_LIST")[0][0]
    >>> reference.path
    '/cars_rownames'
    >>> h5_read("example.h5", reference).tolist()
    ['Beetle', 'Mini', 'Panda']
    """

    path: str | None = None
    _target: Referent | None = field(default=None, repr=False)
    _file: object = field(default=None, repr=False, compare=False)  # the key of the one that it was read from

    def __bool__(self) -> bool:
        return self._target is not None

    @property
    def selection(self) -> tuple[Any, ...] | None:
        """A numpy index for the region within its dataset, or None if the whole object is meant."""
        region = self._target.region if self._target else None
        if region is None or region.kind == "all":
            return None if region is None else (...,)
        stripes = region_stripes(region, ()) or ()
        if stripes and all(1 in stripe[2:] and None not in stripe for stripe in stripes):
            steps = [
                (start, stride if repeats != 1 else 1, (repeats or 0) * (block or 0))
                for start, stride, repeats, block in stripes
            ]
            return tuple(slice(start, start + (size - 1) * step + 1, step) for start, step, size in steps)
        rank = len(stripes) or len(region_bounds(region, ())[1])
        if not rank:
            return (np.empty(0, np.int64),)
        points = region_points(region, (0,) * rank)
        box = around(points)[0]
        return np.ix_(*box) if stripes or is_grid(region, points, box) else tuple(points.T)


class Referent(NamedTuple):
    address: int
    region: Region | None = None
    attribute: str | None = None
    file: str | None = None  # if it is another one


def heap_object(volume: Volume, element: bytes, stored: ReferenceType) -> tuple[int, int] | None:
    """The collection and index of the reference's body, if that is in the global heap."""
    cursor = Cursor(element, volume.widths, "reference")
    if stored.kind > REGION_REFERENCE:
        kind, flags = cursor.take(2)
        if kind == 0 or (kind == NEW_OBJECT and not flags & _IS_EXTERNAL):
            return None
        cursor.take(4)
    address = cursor.optional_address() if stored.kind != OBJECT_REFERENCE else None
    return (address, cursor.uint(4)) if address else None


def decode_target(volume: Volume, element: bytes, stored: ReferenceType) -> Referent | None:
    place = heap_object(volume, element, stored)
    if stored.kind == OBJECT_REFERENCE:
        address = Cursor(element, volume.widths, "reference").optional_address()
        return Referent(address) if address else None
    if place is None and (stored.kind == REGION_REFERENCE or element[0] != NEW_OBJECT):
        return None
    cursor = Cursor(read_object(volume, *place) if place else element[2:], volume.widths, "reference")
    if stored.kind == REGION_REFERENCE:
        return Referent(cursor.uint(volume.widths.offsets), decode_region(cursor))
    address = cursor.uint(cursor.uint(1))
    file = to_text(cursor.take(cursor.uint(2))) if element[1] & _IS_EXTERNAL else None
    if element[0] == NEW_REGION:
        cursor.take(8)  # the selection's size and rank
        return Referent(address, decode_region(cursor), file=file)
    return Referent(address, None, to_text(cursor.take(cursor.uint(2))) if element[0] == NEW_ATTRIBUTE else None, file)


def decode_targets(volume: Volume, raw: Array, stored: ReferenceType) -> list[Referent | None]:
    return [decode_target(volume, element, stored) for element in raw.reshape(-1).tolist()]


def decode_references(volume: Volume, raw: Array, stored: ReferenceType) -> Array:
    targets = decode_targets(volume, raw, stored)
    file = volume.location.key
    references = [Reference(path_of(volume, to.address) if to and not to.file else None, to, file) for to in targets]
    return object_array(references, raw.shape)


def unlinked_node(volume: Volume, reference: Reference) -> Node:
    """The object that a reference with no path leads to. A file can keep one that no link names."""
    target, end = reference._target, volume.superblock.end
    assert target is not None
    if target.file or reference._file != volume.location.key:
        raise NotFoundError("this reference leads into another file, where it has no path", "Read it from that file")
    space = FreeSpace(read_list(volume.store, volume.base, end), end, None, reuse=False)
    if not space.was_free(target.address) and path_of(volume, target.address) is None:
        with suppress(FormatError):
            node = Node(volume, target.address, (f"<object at {target.address}>",))
            if node.header.link_count:
                return node
    raise NotFoundError("the object that this reference led to has been deleted", "Check its .path first")


def object_addresses(raw: Array) -> list[int]:
    """The addresses in old-style object references."""
    return [int.from_bytes(element, "little") for element in raw.reshape(-1).tolist()]
