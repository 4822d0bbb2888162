"""Reading an object header with its continuation blocks."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from operator import itemgetter

from h5lite._errors import H5Error, UnsupportedError, damaged
from h5lite._format.checksum import lookup3_many, verified
from h5lite._format.cursor import Cursor
from h5lite._format.header import NEEDED_TO_READ, Header, Kind, Message, Style, decode_messages, decode_prefix
from h5lite._structures.volume import Volume

_WHAT = "object header"
_USUAL_SIZE = 512
_WIDEST_GAP = 2048  # bytes from one header to the next, on average, that cost less to read than a second call
_ORDINARY = frozenset(range(Kind.CACHE_IMAGE + 1)) - {Kind.CONTINUATION, Kind.LINK_COUNT}
_kind_of = itemgetter(0)
_PARSED_OVERHEAD = 900  # roughly what the records cost beyond their bytes


def read_header(volume: Volume, address: int) -> Header:
    header: Header | None = volume.unwritten_headers.get(address) or volume.cache.get(address)
    if header is None:
        block, start, style, link_count = _first_block(volume, address, b"")
        if style.version == 2:
            verified(block, _WHAT, address)
        header = _assemble(volume, address, block, start, style, link_count)
        remember_header(volume, header)
    return header


def read_headers(volume: Volume, addresses: Iterable[int]) -> Iterator[Header]:
    """Many headers, with their checksums verified together, and without the cache. Damaged ones are left out.

    Each is decoded when it is asked for. Thousands that lived at once would keep the garbage collector busy.
    """
    unwritten, firsts = volume.unwritten_headers, []
    wanted = dict.fromkeys(addresses)
    stored = [address for address in wanted if address not in unwritten]
    yield from [unwritten[address] for address in wanted if address in unwritten]
    volume.prefetch((address, _USUAL_SIZE) for address in stored)
    origin, stretch = _stretch_holding(volume, stored)
    for address in stored:
        try:
            known = stretch[address - origin : address - origin + _USUAL_SIZE]
            firsts.append((address, *_first_block(volume, address, known)))
        except H5Error:
            continue
    checksums = iter(lookup3_many([first[1][:-4] for first in firsts if first[3].version == 2]))
    for address, block, start, style, link_count in firsts:
        try:
            if style.version == 1 or next(checksums) == int.from_bytes(block[-4:], "little"):
                yield _assemble(volume, address, block, start, style, link_count)
        except H5Error:
            continue


def preload_headers(volume: Volume, addresses: Iterable[int]) -> None:
    """Cache many headers. A damaged one is left for `read_header` to report."""
    wanted = [address for address in addresses if volume.cache.get(address) is None]
    for header in read_headers(volume, wanted):
        remember_header(volume, header)


def _stretch_holding(volume: Volume, addresses: Collection[int]) -> tuple[int, bytes]:
    """The address and the bytes of one read for all these headers. It is empty unless they lie close together."""
    first, last = min(addresses, default=0), max(addresses, default=0)
    if volume.location.url is not None or last >= volume.end or last - first >= _WIDEST_GAP * len(addresses):
        return first, b""
    return first, volume.peek(first, last - first + _USUAL_SIZE, _WHAT)


def _first_block(volume: Volume, address: int, known: bytes) -> tuple[bytes, int, Style, int]:
    """`known` is its start, if that has been read."""
    block = known or volume.peek(address, _USUAL_SIZE, _WHAT)
    style, link_count, start, size = decode_prefix(block, address)
    return block[:size] if size <= len(block) else volume.read(address, size, _WHAT), start, style, link_count


def _assemble(volume: Volume, address: int, first: bytes, start: int, style: Style, link_count: int) -> Header:
    found = decode_messages(first[:-4] if style.version == 2 else first, start, style, address)
    if _ORDINARY.issuperset(map(_kind_of, found)):
        return Header(address, style, link_count, tuple(found), ((address, len(first)),))
    blocks, total, messages = {address: len(first)}, len(first), []
    for message in found:  # the list grows as continuations are followed
        if message.kind == Kind.CONTINUATION:
            cursor = Cursor(message.body, volume.widths, _WHAT, address)
            at, size = cursor.address(), cursor.length()
            total += size
            if at in blocks or total > volume.end:
                raise damaged("an object header's continuations overlap or loop", address)
            blocks[at] = size
            found += _continuation(volume, at, size, style)
        elif message.kind == Kind.LINK_COUNT:
            link_count = int.from_bytes(message.body[1:5], "little")
        elif message.kind > Kind.CACHE_IMAGE and message.flags & NEEDED_TO_READ:
            raise UnsupportedError(f"this object needs the unknown message type {message.kind}. Use a newer h5lite")
        else:
            messages.append(message)
    return Header(address, style, link_count, tuple(messages), tuple(blocks.items()))


def remember_header(volume: Volume, header: Header) -> None:
    volume.cache.put(header.address, header, sum([size for _, size in header.blocks]) + _PARSED_OVERHEAD)


def _continuation(volume: Volume, address: int, size: int, style: Style) -> list[Message]:
    if style.version == 1:
        return decode_messages(volume.read(address, size, _WHAT), 0, style, address)
    cursor = volume.checked(address, size, _WHAT)
    cursor.signature(b"OCHK")
    return decode_messages(cursor.data, 4, style, address)
