"""The order in which h5dump visits a file, and the path by which it therefore knows each object."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from h5lite._errors import H5Error
from h5lite._format.attribute import AttributeRecord
from h5lite._format.cursor import from_text
from h5lite._format.header import SHARED, Kind
from h5lite._format.links import HARD, Link
from h5lite._objects.nodes.node import Node, Path, join_path, root
from h5lite._structures.extension import shared_body
from h5lite._structures.volume import Volume


def sorted_links(group: Node) -> Iterator[Link]:
    return group.preloaded_links(sorted(group.all_links(), key=lambda link: from_text(link.name)))


def sorted_attributes(node: Node) -> list[AttributeRecord]:
    return sorted(node.attribute_records(), key=lambda record: from_text(record.name))


class Visit(NamedTuple):
    path: Path
    link: Link
    node: Node | None = None  # for the first hard link to an object
    error: H5Error | None = None


def walk(volume: Volume) -> Iterator[Visit]:
    """Every link, depth first and by name, after one that stands for the root."""
    top = root(volume)
    pending: list[tuple[Node | None, Iterator[Link]]] = [(None, iter([Link("", top.address)]))]
    seen = set()
    while pending:
        group, links = pending[-1]
        link = next(links, None)
        if link is None:
            pending.pop()
            continue
        visit = Visit((*group.path, link.name) if group else (), link)
        if link.kind == HARD and link.address not in seen:
            seen.add(link.address)
            try:
                node = group.follow(link) if group else top
                visit = visit._replace(node=node)
                if node.kind == "group":
                    pending.append((node, sorted_links(node)))
            except H5Error as error:
                visit = visit._replace(error=error)
        yield visit


class Catalog:
    """Walks the file at most once, and only as far as a question needs. Damage is left for the dump to report."""

    def __init__(self, volume: Volume) -> None:
        self._volume, self._walk = volume, walk(volume)
        self._paths: dict[int, str] = {}
        self._used_types: dict[int, None] = {}

    def path(self, address: int | None) -> str | None:
        """None if no link leads to the object."""
        while address not in self._paths and (visit := next(self._walk, None)):
            if visit.node:
                self._paths[visit.link.address] = join_path(visit.path)
                self._note_type(visit.node)
        return None if address is None else self._paths.get(address)

    def _note_type(self, node: Node) -> None:
        message = node.header.find(Kind.DATATYPE)
        if message and message.flags & SHARED:
            with suppress(H5Error):
                if address := shared_body(self._volume, Kind.DATATYPE, message.body)[1]:
                    self._used_types[address] = None

    def unnamed_types(self) -> list[int]:
        """The committed datatypes that a dataset uses and no link leads to."""
        self.path(None)
        return [address for address in self._used_types if address not in self._paths]

    def type_path(self, address: int) -> str | None:
        return self.path(address) or (f"/#{address}" if address in self._used_types else None)
