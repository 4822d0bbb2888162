"""Object headers, versions 1 and 2 (IV.A.1): the prefix, and the framing of the messages inside."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

from h5lite._errors import UnsupportedError, damaged
from h5lite._format.cursor import Cursor, Widths, round_up, size_code, uint


class Kind:
    """Message types (IV.A.2)."""

    NIL, DATASPACE, LINK_INFO, DATATYPE, OLD_FILL, FILL, LINK, EXTERNAL_FILES, LAYOUT = range(9)
    GROUP_INFO, FILTERS, ATTRIBUTE, COMMENT, OLD_TIME, SHARED_TABLE, CONTINUATION, SYMBOL_TABLE = range(10, 18)
    TIME, TREE_RANKS, DRIVER_INFO, ATTRIBUTE_INFO, LINK_COUNT, FILE_SPACE, CACHE_IMAGE = range(18, 25)


# Message flags
CONSTANT, SHARED, DONT_SHARE, NEEDED_TO_WRITE, MARK_IF_UNKNOWN, WAS_UNKNOWN, SHAREABLE, NEEDED_TO_READ = (
    1 << bit for bit in range(8)
)
# Header flags, above the two bits that give the width of the first block's size
TRACKS_ORDER, INDEXES_ORDER, HAS_PHASES, HAS_TIMES = 4, 8, 16, 32

LARGEST_MESSAGE = 65528  # 16 bits, less version 1's padding
_OLD_FRAME = struct.Struct("<HHB3x")
_FRAME = struct.Struct("<BHB")
_ORDERED_FRAME = struct.Struct("<BHBH")
_OLD_PREFIX = struct.Struct("<BxHII4x")


class Message(NamedTuple):
    kind: int
    body: bytes
    flags: int = 0
    order: int = 0  # an attribute's creation order


class Style(NamedTuple):
    """What a header's prefix says about it."""

    version: int = 2
    flags: int = TRACKS_ORDER | INDEXES_ORDER
    extras: bytes = b""  # times and phase-change values, carried over unread

    @property
    def frame(self) -> struct.Struct:
        if self.version == 1:
            return _OLD_FRAME
        return _ORDERED_FRAME if self.flags & TRACKS_ORDER else _FRAME


class Header(NamedTuple):
    address: int
    style: Style
    link_count: int
    messages: tuple[Message, ...]  # without padding, continuations and the link count
    blocks: tuple[tuple[int, int], ...]  # (address, size) of each part, the first one first

    def find(self, kind: int) -> Message | None:
        for message in self.messages:
            if message.kind == kind:
                return message
        return None


def decode_prefix(block: bytes, address: int) -> tuple[Style, int, int, int]:
    """The style, the link count so far, where the messages start, and the size of the first block."""
    if block[:5] == b"OHDR\x02" and len(block) > 6:
        flags = block[5]
        size_at = 6 + (16 if flags & HAS_TIMES else 0) + (4 if flags & HAS_PHASES else 0)
        start = size_at + (1 << (flags & 3))
        size = int.from_bytes(block[size_at:start], "little")
        return _style(flags & ~3, block[6:size_at]), 1, start, start + size + 4
    if len(block) < _OLD_PREFIX.size or block[0] != 1:
        raise damaged("the object header is not where the file says it is", address)
    _, _, link_count, size = _OLD_PREFIX.unpack_from(block)
    return _OLD_STYLE, link_count, _OLD_PREFIX.size, _OLD_PREFIX.size + size


_OLD_STYLE = Style(1, 0)
_style = lru_cache(64)(partial(Style, 2))
_new = tuple.__new__  # a third of the cost of Message(...), and headers come in thousands


def decode_messages(block: bytes, at: int, style: Style, address: int) -> list[Message]:
    messages, frame, end = [], style.frame, len(block)
    frame_size, unpack, has_order = frame.size, frame.unpack_from, frame is _ORDERED_FRAME
    while (start := at + frame_size) <= end:
        fields = unpack(block, at)
        at = start + fields[1]
        if fields[0]:
            messages.append(_new(Message, (fields[0], block[start:at], fields[2], fields[3] if has_order else 0)))
    if at > end:
        raise damaged("a message runs past the end of its object header", address)
    return messages


def _encode_messages(messages: Iterable[Message], style: Style) -> bytes:
    try:
        return _framed(messages, style)
    except struct.error:  # version 1 has 16 bits for a type, and version 2 only 8
        raise UnsupportedError(
            "this object has a message of an unknown type that can't be carried over. Check the file with h5_check"
        ) from None


def _framed(messages: Iterable[Message], style: Style) -> bytes:
    pack = style.frame.pack
    if style.version == 1:
        padded = [(kind, body.ljust(round_up(len(body), 8), b"\0"), flags) for kind, body, flags, _ in messages]
        return b"".join([pack(kind, len(body), flags) + body for kind, body, flags in padded])
    if style.flags & TRACKS_ORDER:
        return b"".join([pack(kind, len(body), flags, order) + body for kind, body, flags, order in messages])
    return b"".join([pack(kind, len(body), flags) + body for kind, body, flags, _ in messages])


def encode_first_block(messages: Iterable[Message], style: Style) -> bytes:
    """A version 2 header that holds these messages, still without its checksum."""
    body = _encode_messages(messages, style)
    width = size_code(len(body))
    return b"OHDR\x02%c%b%b%b" % (style.flags | width, style.extras, uint(len(body), 1 << width), body)


def encode_continuation_block(messages: Iterable[Message], style: Style) -> bytes:
    """Still without the checksum that version 2 needs."""
    return (b"OCHK" if style.version == 2 else b"") + _encode_messages(messages, style)


def encode_stub(style: Style, widths: Widths, block: tuple[int, int], message_count: int, link_count: int) -> bytes:
    """A header's start that only points to a continuation block. Still without the checksum that version 2 needs."""
    pointer = [Message(Kind.CONTINUATION, widths.address(block[0]) + widths.length(block[1]))]
    if style.version == 2:
        return encode_first_block(pointer, style)
    body = _encode_messages(pointer, style)
    return _OLD_PREFIX.pack(1, message_count + 1, link_count, len(body)) + body


@lru_cache(64)
def stub_size(style: Style, widths: Widths) -> int:
    """With the checksum that version 2 needs."""
    return len(encode_stub(style, widths, (0, 0), 0, 0)) + (4 if style.version == 2 else 0)


def link_count_messages(count: int, style: Style) -> list[Message]:
    """Version 2 keeps a link count other than 1 in a message (IV.A.2.w)."""
    return [Message(Kind.LINK_COUNT, b"\0" + uint(count, 4), DONT_SHARE)] if style.version == 2 and count != 1 else []


def decode_shared(body: bytes, widths: Widths) -> int | bytes:
    """Where a shared message really is: another object's header, or an ID in the shared-message heap (IV.A.2)."""
    cursor = Cursor(body, widths, "pointer to a shared message")
    version, place = cursor.version(1, 3), cursor.uint(1)
    if version == 1:
        cursor.take(6 + widths.lengths)
    return cursor.take(8) if version == 3 and place == 1 else cursor.address()


def encode_shared(address: int, widths: Widths) -> bytes:
    return b"\x02\x02" + widths.address(address)
