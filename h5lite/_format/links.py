"""The Link message (IV.A.2.g), and the Link Info and Attribute Info messages that say where a list is kept."""

from __future__ import annotations

import struct
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from h5lite._format.cursor import Cursor, Widths, from_text, size_code, to_text, uint

HARD, SOFT, EXTERNAL = 0, 1, 64
GROUP_INFO = b"\0\0"  # all defaults. Without this message libhdf5 can't add a link
LONGEST_NAME = 60_000  # in bytes, with the target: a link or an attribute's name must fit one message
_USUAL_HEAD = struct.Struct("<BBQB")
_ORDER_BIG_ENDIAN = itemgetter(slice(9, 1, -1))  # of a link in the usual form
# By how a hard link with a short ASCII name starts, without and with an order: where the name's length lies.
_LENGTH_AT = {b"\1\0": 2, b"\1\4": 10}


class Link(NamedTuple):
    name: str
    address: int = 0  # of a hard link's object
    kind: int = HARD
    value: bytes = b""  # what any other kind stores
    order: int | None = None
    cache_at: int | None = None  # where a symbol table entry caches the target's own symbol table

    @property
    def target(self) -> tuple[str, str]:
        """The file (empty for a soft link) and the path."""
        if self.kind == SOFT:
            return "", to_text(self.value)
        file, _, path = self.value[1:].partition(b"\0")
        return to_text(file), to_text(path.partition(b"\0")[0])


def symbolic_link(name: str, path: str, file: str | None = None) -> Link:
    if file is None:
        return Link(name, 0, SOFT, from_text(path))
    return Link(name, 0, EXTERNAL, from_text(f"\0{file}\0{path}\0"))


def decode_link(body: bytes, widths: Widths) -> Link:
    if body[:2] == b"\1\4" and len(body) > 11 and 0 < body[10] == len(body) - 11 - widths.offsets:  # the usual form
        end = 11 + body[10]
        return Link(
            to_text(body[11:end]), int.from_bytes(body[end:], "little"), HARD, b"", int.from_bytes(body[2:10], "little")
        )
    cursor = Cursor(body, widths, "link")
    version, flags = cursor.take(2)
    kind = cursor.uint(1) if flags & 8 else HARD
    order = cursor.uint(8) if flags & 4 else None
    cursor.at += flags >> 4 & 1  # the character set
    name = to_text(cursor.take(cursor.uint(1 << (flags & 3))))
    if version != 1 or not name:
        raise cursor.damaged("has no name, or an unknown version")
    if kind == HARD:
        return Link(name, cursor.address(), HARD, b"", order)
    return Link(name, 0, kind, cursor.take(cursor.uint(2)), order)


def hard_addresses(bodies: list[bytes], widths: Widths) -> list[int]:
    """Where the hard ones among these links lead, in the file's order. A body may end in padding."""
    addresses = []
    for body in bodies:
        at = _LENGTH_AT.get(body[:2], len(body))
        if at < len(body) and len(body) == at + 1 + body[at] + widths.offsets:
            addresses.append(int.from_bytes(body[-widths.offsets :], "little"))
        elif (link := decode_link(body, widths)).kind == HARD:
            addresses.append(link.address)
    return sorted(addresses)


def link_names(bodies: list[bytes], widths: Widths, is_tracked: bool) -> list[str]:
    """The names of these links: in creation order if that is tracked, and sorted otherwise."""
    start = b"\1\4" if is_tracked else b"\1\0"
    at, end = _LENGTH_AT[start], -widths.offsets
    rest = at + 1 + widths.offsets
    if all([body[:2] == start and len(body) > rest and len(body) == rest + body[at] for body in bodies]):
        if is_tracked:
            return [to_text(body[at + 1 : end]) for body in sorted(bodies, key=_ORDER_BIG_ENDIAN)]
        return sorted([to_text(body[at + 1 : end]) for body in bodies])
    links = [decode_link(body, widths) for body in bodies]
    if is_tracked:
        return [link.name for link in sorted(links, key=lambda link: link.order or 0)]
    return sorted([link.name for link in links])


def encode_link(link: Link, widths: Widths) -> bytes:
    name = from_text(link.name)
    if link.kind == HARD and link.order is not None and len(name) < 256 and name.isascii():  # the usual form
        return _USUAL_HEAD.pack(1, 4, link.order, len(name)) + name + widths.address(link.address)
    width = size_code(len(name))
    kind = b"" if link.kind == HARD else bytes([link.kind])
    order = b"" if link.order is None else uint(link.order, 8)
    charset = b"" if name.isascii() else b"\1"
    flags = width | (4 if order else 0) | (8 if kind else 0) | (16 if charset else 0)
    target = uint(len(link.value), 2) + link.value if kind else widths.address(link.address)
    return b"\1%c%b%b%b%b%b%b" % (flags, kind, order, charset, uint(len(name), 1 << width), name, target)


class ListInfo(NamedTuple):
    """Link Info (IV.A.2.c) or Attribute Info (IV.A.2.v). They differ only in the width of `next_order`."""

    tracked: bool = True
    indexed: bool = True
    next_order: int = 0
    heap: int | None = None  # None while the list is compact
    by_name: int | None = None
    by_order: int | None = None

    def encode(self, widths: Widths, order_bytes: int) -> bytes:
        return _encode_list_info(self, widths, order_bytes)


@lru_cache(64)  # most new objects have the same few
def _encode_list_info(info: ListInfo, widths: Widths, order_bytes: int) -> bytes:
    order = uint(info.next_order, order_bytes) if info.tracked else b""
    addresses = info[3:] if info.indexed else info[3:5]
    return bytes([0, info.tracked | info.indexed << 1]) + order + b"".join(map(widths.address, addresses))


@lru_cache(64)
def decode_list_info(body: bytes, widths: Widths, order_bytes: int) -> ListInfo:
    cursor = Cursor(body, widths, "link or attribute summary")
    cursor.version(0, 0)
    flags = cursor.uint(1)
    next_order = cursor.uint(order_bytes) if flags & 1 else 0
    heap, by_name = cursor.optional_address(), cursor.optional_address()
    by_order = cursor.optional_address() if flags & 2 else None
    if heap is not None and by_name is None:
        raise cursor.damaged("has a heap and no index")
    return ListInfo(bool(flags & 1), bool(flags & 2), next_order, heap, by_name, by_order)
