"""Telling which conventions an object or a file is under.

A mark that came from a caller of `h5_write` has a hint, and marks nothing: such a value is read as it was given.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from h5lite._errors import ConversionError, H5Error
from h5lite._filters.compression import Compression
from h5lite._format.cursor import from_text
from h5lite._format.header import Header, Kind
from h5lite._format.links import HARD
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.lineage import child_of
from h5lite._objects.nodes.node import Attribute, Node, Path, root
from h5lite._structures.volume import Volume
from h5lite._values.convention import Convention, Library

_MOST_KEPT = 1000
_LARGEST_COPIED = 10_000  # members, of a group that may have come out of a netCDF file
_MOST_ASKED = 32  # of those

_libraries: list[Library] = []


def use_libraries(libraries: Iterable[Library]) -> None:
    """The verbs hand them in, since they lie above this layer. Where two apply, the first is asked first."""
    _libraries[:] = libraries


@cache
def _convention(library: Library) -> Convention:
    return library.load()


@cache
def _any_mark() -> re.Pattern[bytes]:
    names = [from_text(name) for library in _libraries for name in library.marks + library.file_marks]
    types = [library.type_mark for library in _libraries if library.type_mark]
    classes = [f'"{library.container}"'.encode() for library in _libraries if library.container]
    return re.compile(b"|".join(map(re.escape, names + types + classes)))


def _may_have_marks(node: Node) -> bool:
    """One search of the header, which is all that an object of no library's pays."""
    search, attributes = _any_mark().search, node.compact_attributes
    if attributes is None or search(attributes):
        return True
    datatype = node.header.find(Kind.DATATYPE)
    return datatype is not None and search(datatype.body) is not None


def has_mark(node: Node, name: str) -> bool:
    return node.attribute(name) is not None and not (is_mark(name) and read_hint(node).of_attribute(name))


def _is_marked(node: Node, library: Library) -> bool:
    if any(has_mark(node, name) for name in library.marks):
        return True
    if library.container is not None:
        return read_hint(node).container == library.container
    types = (message.body for message in node.header.messages if message.kind == Kind.DATATYPE)
    return library.type_mark is not None and any(library.type_mark in body for body in types)


def _marking(node: Node) -> list[Library]:
    """Kept for as long as its header is the same: an object may have thousands of attributes that each ask."""
    known: dict[int, tuple[Header, list[Library]]] = node.volume.memo.setdefault("marks", {})
    if node.address not in known or known[node.address][0] is not node.header:
        if len(known) > _MOST_KEPT:
            known.clear()
        known[node.address] = node.header, [library for library in _libraries if _is_marked(node, library)]
    return known[node.address][1]


def _claiming(volume: Volume) -> list[Library]:
    found: list[Library] | None = volume.memo.get("libraries")
    if found is None:
        top = root(volume)
        may_have_marks = _may_have_marks(top)
        found = volume.memo["libraries"] = [
            library
            for library in _libraries
            if (may_have_marks and any(has_mark(top, name) for name in library.file_marks))
            or (library.claims and library.claims(volume))
        ]
    return found


def conventions_of(*nodes: Node) -> list[Convention]:
    """Those of the first object's file, and those whose marks any of the objects has."""
    found = _claiming(nodes[0].volume)
    for node in filter(_may_have_marks, nodes):
        found = found + _marking(node)
    return [_convention(library) for library in _libraries if library in found] if found else []


def is_plain(group: Node) -> bool:
    """Whether no convention has a say in its listing. Outside a library's own files, a few members tell."""
    return not (conventions_of(group) or any(map(conventions_of, _telling_members(group))))


def _telling_members(group: Node) -> Iterator[Node]:
    """netCDF marks no group, but all its arrays. So those up to the first array tell whether one was copied from it."""
    if not group.path:
        yield from filter(None, [child_of(group, library.store) for library in _libraries if library.store])
    if not group.links.tracks_order or len(group.links) > _LARGEST_COPIED:
        return
    with suppress(H5Error):
        for link in group.links.first(_MOST_ASKED):
            if link.kind == HARD:
                yield (member := group.follow(link))
                if member.kind == "dataset" and StoredDataset(member).shape:
                    return


def conventions_of_attribute(node: Node, attribute: Attribute) -> list[Convention]:
    by_type = [library for library in _libraries if library.type_mark and library.type_mark in attribute.type_message]
    return conventions_of(node) + list(map(_convention, by_type))


def stored_path(volume: Volume, path: Path) -> Path:
    """The path by the links' own names, where a library shows others."""
    conventions = list(map(_convention, _claiming(volume))) if path else []
    if not conventions:
        return path
    node: Node | None = root(volume)
    names = list(path)
    for depth in range(len(names)):
        if node is None or node.kind != "group":
            break
        for convention in conventions:
            names[depth] = convention.stored_name(node, names[depth])
        node = child_of(node, names[depth])
    return tuple(names)


def check_codec(volume: Volume, compression: Compression) -> None:
    for library in _claiming(volume):
        if library.codecs and not compression.compress.startswith(("none", *library.codecs)):
            cause = f"this is a file of {library.name}, which can't read {compression.compress}"
            raise ConversionError(cause, f"Compress with {' or '.join(library.codecs)}")


@cache
def formats() -> tuple[str, ...]:
    return tuple(library.format for library in _libraries if library.format)


def convention_named(format: str | None) -> Convention | None:
    if format is None:
        return None
    return next((_convention(library) for library in _libraries if library.format == format), None)


@lru_cache(16)
def format_of_new_file(name: str) -> str | None:
    return next((library.format for library in _libraries if name.lower().endswith(library.suffixes)), None)


def user_block_of_new_file(name: str) -> bytes:
    convention = convention_named(format_of_new_file(name))
    return convention.user_block if convention else b""


def is_mark(name: str) -> bool:
    """Whether an attribute of this name needs a hint, lest it be taken for another library's."""
    return name in _mark_names()


@cache
def _mark_names() -> frozenset[str]:
    return frozenset(name for library in _libraries for name in library.marks + library.file_marks + library.heeded)


@cache
def _typed_attributes() -> frozenset[str]:
    return frozenset(name for library in _libraries for name in library.typed_attributes)


def fixes_stored_type(attrs: Mapping[Any, Any]) -> bool:
    return not _typed_attributes().isdisjoint(attrs)


def is_local_attribute(name: str) -> bool:
    return any(name.startswith(library.local_attributes) for library in _libraries)
