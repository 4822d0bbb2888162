"""Reading an object header with its continuation blocks."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from h5lite._errors import H5Error, UnsupportedError, damaged
from h5lite._format.checksum import lookup3_many, verified
from h5lite._format.cursor import Cursor
from h5lite._format.header import NEEDED_TO_READ, Header, Kind, Message, Style, decode_messages, decode_prefix
from h5lite._structures.volume import Volume

_WHAT = "object header"
_USUAL_SIZE = 512
_PARSED_OVERHEAD = 900  # roughly what the records cost beyond their bytes


def read_header(volume: Volume, address: int) -> Header:
    header: Header | None = volume.unwritten_headers.get(address) or volume.cache.get(address)
    if header is None:
        block, start, style, link_count = _first_block(volume, address)
        if style.version == 2:
            verified(block, _WHAT, address)
        header = _assemble(volume, address, block, start, style, link_count)
    return header


def preload_headers(volume: Volume, addresses: Iterable[int]) -> None:
    """Cache many headers, verifying their checksums together. A damaged one is left for `read_header` to report."""
    wanted = [address for address in addresses if volume.cache.get(address) is None]
    volume.prefetch((address, _USUAL_SIZE) for address in wanted)
    firsts = []
    for address in wanted:
        try:
            firsts.append((address, *_first_block(volume, address)))
        except H5Error:
            continue
    sealed = [first for first in firsts if first[3].version == 2]
    for first, checksum in zip(sealed, lookup3_many([first[1][:-4] for first in sealed])):
        if checksum == int.from_bytes(first[1][-4:], "little"):
            with suppress(H5Error):
                _assemble(volume, *first)


def _first_block(volume: Volume, address: int) -> tuple[bytes, int, Style, int]:
    block = volume.peek(address, _USUAL_SIZE, _WHAT)
    cursor = Cursor(block, volume.widths, _WHAT, address)
    style, link_count, size = decode_prefix(cursor)
    size += cursor.at + (4 if style.version == 2 else 0)
    return block[:size] if size <= len(block) else volume.read(address, size, _WHAT), cursor.at, style, link_count


def _assemble(volume: Volume, address: int, first: bytes, start: int, style: Style, link_count: int) -> Header:
    blocks, total, messages = {address: len(first)}, len(first), []
    found = decode_messages(first[:-4] if style.version == 2 else first, start, style, address)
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
    header = Header(address, style, link_count, tuple(messages), tuple(blocks.items()))
    remember_header(volume, header)
    return header


def remember_header(volume: Volume, header: Header) -> None:
    volume.cache.put(header.address, header, sum([size for _, size in header.blocks]) + _PARSED_OVERHEAD)


def _continuation(volume: Volume, address: int, size: int, style: Style) -> list[Message]:
    if style.version == 1:
        return decode_messages(volume.read(address, size, _WHAT), 0, style, address)
    cursor = volume.checked(address, size, _WHAT)
    cursor.signature(b"OCHK")
    return decode_messages(cursor.data, 4, style, address)
