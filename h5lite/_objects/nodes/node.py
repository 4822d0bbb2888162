"""An object in a file, the attributes on it, and how a path leads to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from math import prod

import numpy as np

from h5lite._errors import About, H5Error, NotAGroupError, NotFoundError, UnsupportedError, damaged
from h5lite._format.attribute import SHARED_SPACE, SHARED_TYPE, AttributeRecord
from h5lite._format.cursor import from_text
from h5lite._format.dataspace import decode_dataspace
from h5lite._format.datatype_message import decode_datatype
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._format.header import SHARED, Header, Kind
from h5lite._format.links import EXTERNAL, HARD, SOFT, Link
from h5lite._objects.nodes.selection import Selection, subscript, take
from h5lite._objects.nodes.source import Field, Source, split_fields
from h5lite._structures.extension import shared_body
from h5lite._structures.headers import preload_headers, read_header
from h5lite._structures.list_forms import ATTRIBUTES, LINKS
from h5lite._structures.lists import NamedList
from h5lite._structures.volume import Volume

Path = tuple[str, ...]
MAX_LINK_DEPTH = 64  # soft and external links in one lookup; libhdf5 allows 16
MAX_NESTING = 200  # groups within groups, in the calls that descend
_PRELOADED = 512
_MOST_COMPARED = 20_000  # names, in looking for a close one
_MOST_SURVEYED = 2048  # bytes of attributes
_NO_INDEX = b"\xff\xff\xff\xff"  # how the undefined address ends
_ATTRIBUTE, _ATTRIBUTE_INFO = int(Kind.ATTRIBUTE), int(Kind.ATTRIBUTE_INFO)  # every message is compared with them
_SIGNS = (
    ("group", (Kind.LINK_INFO, Kind.SYMBOL_TABLE)),
    ("dataset", (Kind.LAYOUT, Kind.DATASPACE)),
    ("datatype", (Kind.DATATYPE,)),
)


class BrokenLinkError(NotFoundError):
    """A soft or external link that leads nowhere."""


def split_path(name: str, start: Path = ()) -> Path:
    parts = [] if name.startswith("/") else list(start)
    for part in name.split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    return tuple(parts)


def join_path(path: Path) -> str:
    return "/" + "/".join(path)


def not_found(what: str, name: str, known: Sequence[str], lister: str) -> NotFoundError:
    from difflib import get_close_matches

    same = [other for other in known if other.lower() == name.lower()]
    close = same or get_close_matches(name, known[:_MOST_COMPARED], 1)
    return NotFoundError(
        f"no such {what}. " + (f"Did you mean {close[0]!r}?" if close else f"{lister} lists what there is")
    )


class Attribute(Source):
    def __init__(self, volume: Volume, record: AttributeRecord) -> None:
        self.volume, self.record, self.name = volume, record, record.name
        datatype, dataspace, self.committed = record.datatype, record.dataspace, None
        if record.flags & SHARED_TYPE:
            datatype, self.committed = shared_body(volume, Kind.DATATYPE, datatype)
        if record.flags & SHARED_SPACE:
            dataspace = shared_body(volume, Kind.DATASPACE, dataspace)[0]
        self.type_message = datatype
        self.type, self.space = decode_datatype(datatype), decode_dataspace(dataspace, volume.widths)

    @property
    def data(self) -> bytes:
        size = self.space.size * self.type.size
        if size > len(self.record.data) or prod(filter(None, self.shape)) >> 56:
            raise damaged(f"the attribute {self.name!r} holds less than its shape and type need")
        return self.record.data[:size]

    def read_fields(self, selection: Selection | None, fields: Sequence[Field]) -> list[Array]:
        raw = np.frombuffer(self.data, raw_dtype(self.type)).reshape((0,) if self.space.shape is None else self.shape)
        return split_fields(raw if selection is None else take(raw, tuple(map(subscript, selection))), fields)


def _survey(header: Header) -> tuple[str, bytes | None]:
    """What kind of object it is, and the bytes of its attributes if they are few and all in the header."""
    kinds, attributes, is_complete = set(), b"", True
    for kind, body, flags, _ in header.messages:
        kinds.add(kind)
        if kind == _ATTRIBUTE:
            if flags & SHARED or len(attributes) >= _MOST_SURVEYED:
                is_complete = False
            else:
                attributes += body
        elif kind == _ATTRIBUTE_INFO and not body.endswith(_NO_INDEX):
            is_complete = False
    return _kind_of(kinds), attributes if is_complete else None


def _kind_of(messages: set[int]) -> str:
    for name, signs in _SIGNS:
        if not messages.isdisjoint(signs):
            return name
    return "unknown object"


class Node:
    """A group, dataset or committed datatype, and the path by which it was reached."""

    __slots__ = ("_attributes", "_links", "compact_attributes", "header", "kind", "link", "path", "volume")

    def __init__(self, volume: Volume, address: int, path: Path = (), link: Link | None = None) -> None:
        self.volume, self.path, self.link = volume, path, link
        self.header: Header = read_header(volume, address)
        self._links: NamedList[Link] | None = None
        self._attributes: NamedList[AttributeRecord] | None = None
        self.kind, self.compact_attributes = _survey(self.header)

    @property
    def address(self) -> int:
        return self.header.address

    @property
    def identity(self) -> tuple[object, int]:
        return self.volume.location.key, self.header.address

    @property
    def about(self) -> About:
        return About(join_path(self.path))

    @property
    def links(self) -> NamedList[Link]:
        if self._links is None:
            self.require_group()
            self._links = NamedList(self.volume, self.header, LINKS)
        return self._links

    def require_group(self) -> None:
        if self.kind != "group":
            more = ". For a frame's column, use columns=" if self.kind == "dataset" else ""
            raise self.about.tell(NotAGroupError(f"this is a {self.kind}, not a group, so it has no members{more}"))

    @property
    def attribute_list(self) -> NamedList[AttributeRecord]:
        if self._attributes is None:
            self._attributes = NamedList(self.volume, self.header, ATTRIBUTES)
        return self._attributes

    def attribute_records(self) -> list[AttributeRecord]:
        return [entry.item for entry in self.attribute_list.entries()]

    def attribute(self, name: str) -> Attribute | None:
        # Every dataset is asked for several conventions' attributes, and usually has none of them.
        if self.compact_attributes is not None and from_text(name) not in self.compact_attributes:
            return None
        record = self.attribute_list.find(name)
        return None if record is None else Attribute(self.volume, record)

    def require_attribute(self, name: str) -> Attribute:
        attribute = self.attribute(name)
        if attribute is None:
            known = [record.name for record in self.attribute_records()]
            raise self.about.tell(not_found(f"attribute as {name!r}", name, known, "h5_attr_names"))
        return attribute

    def all_links(self) -> list[Link]:
        return [entry.item for entry in self.links.entries()]

    def preloaded_links(self, links: list[Link] | None = None) -> Iterator[Link]:
        """The links, with the headers that they lead to read ahead in batches."""
        links = self.all_links() if links is None else links
        for start in range(0, len(links), _PRELOADED):
            batch = links[start : start + _PRELOADED]
            if len(batch) > 2:
                preload_headers(self.volume, [link.address for link in batch if link.kind == HARD])
            yield from batch

    def follow(self, link: Link) -> Node:
        path = (*self.path, link.name)
        try:
            if link.kind == HARD:
                return _node(self.volume, link.address, path, link)
            target = self._follow_symbolic(link, count(1))
        except H5Error as error:
            About(join_path(path)).tell(error)
            raise
        return Node(target.volume, target.address, path, target.link)

    def _follow_symbolic(self, link: Link, hops: Iterator[int]) -> Node:
        if link.kind not in (SOFT, EXTERNAL):
            raise BrokenLinkError(f"this is a user-defined link of class {link.kind}, which only its maker can follow")
        if next(hops) > MAX_LINK_DEPTH:
            raise BrokenLinkError(
                f"this link leads through over {MAX_LINK_DEPTH} others, probably in a loop", "Delete it"
            )
        file, target = link.target
        volume, way_out = self.volume, "Restore its target, or delete the link"
        try:
            if link.kind == EXTERNAL:
                volume = volume.others.volume(volume.location.neighbour(file, volume.access))
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise BrokenLinkError(f"this link leads to the file {file!r}, which is missing", way_out) from None
        node = root(volume) if file or target.startswith("/") else self
        for name in target.split("/"):
            if name not in ("", "."):
                found = node.links.find(name) if node.kind == "group" else None
                if found is None:
                    place = f"{file}:{target}" if file else target
                    raise BrokenLinkError(f"this link leads to {place}, which is missing", way_out)
                if found.kind == HARD:
                    node = Node(node.volume, found.address, (), found)
                else:
                    node = node._follow_symbolic(found, hops)
        return node

    def child(self, name: str) -> Node | None:
        link = self.links.find(name)
        return None if link is None else self.follow(link)

    def missing(self, rest: Path) -> H5Error:
        """The error for a path whose next part is not in this group."""
        known = [link.name for link in self.links.first(_MOST_COMPARED)]
        what = "object" if len(rest) == 1 else f"group, on the way to {join_path((*self.path, *rest))}"
        return About(join_path((*self.path, rest[0]))).tell(not_found(what, rest[0], known, "h5_ls"))


def root(volume: Volume) -> Node:
    return _node(volume, volume.superblock.root, (), None)


def _node(volume: Volume, address: int, path: Path, link: Link | None) -> Node:
    """An edit walks one path several times, so its volume keeps the groups on it for as long as they are unchanged."""
    latest = volume.latest_groups
    if latest is None:
        return Node(volume, address, path, link)
    node: Node | None = latest.get(len(path))
    if node is None or (node.path, node.link) != (path, link) or node.header is not read_header(volume, address):
        node = Node(volume, address, path, link)
        if node.kind == "group":
            latest[len(path)] = node
    return node


def descend(volume: Volume, path: Path) -> tuple[Node, Path]:
    """The last object on the path that exists, and the rest of the path."""
    node = root(volume)
    for depth, name in enumerate(path):
        try:
            child = node.child(name)
        except H5Error as error:
            node.about.tell(error)
            raise
        if child is None:
            return node, path[depth:]
        node = child
    return node, ()


def resolve(volume: Volume, path: Path) -> Node:
    node, rest = descend(volume, path)
    if rest:
        raise node.missing(rest)
    return node


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise UnsupportedError(
            f"groups are nested over {MAX_NESTING} deep, which is h5lite's limit for one call. Start further down"
        )
