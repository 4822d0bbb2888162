"""Bounds-checked reading of little-endian fields, at the file's own address and length widths."""

from __future__ import annotations

from functools import lru_cache
from struct import Struct
from typing import Any, NamedTuple

from h5lite._errors import FormatError, damaged


class Widths(NamedTuple):
    """How many bytes this file spends on an address and on a length."""

    offsets: int = 8
    lengths: int = 8

    def address(self, value: int | None) -> bytes:
        """None is the undefined address: all ones."""
        return b"\xff" * self.offsets if value is None else value.to_bytes(self.offsets, "little")

    def length(self, value: int | None) -> bytes:
        """None is "unlimited": all ones."""
        return b"\xff" * self.lengths if value is None else value.to_bytes(self.lengths, "little")


STANDARD_WIDTHS = Widths()


def uint(value: int, size: int) -> bytes:
    return value.to_bytes(size, "little")


def bytes_for(value: int) -> int:
    """The fewest bytes that hold `value`."""
    return max(1, (value.bit_length() + 7) // 8)


def size_code(value: int) -> int:
    """0, 1, 2 or 3: the flag bits for a field of 1, 2, 4 or 8 bytes that holds `value`."""
    return 0 if value < 256 else (bytes_for(value) - 1).bit_length()


def steps_to_cover(size: int, step: int) -> int:
    """Division that rounds up."""
    return -(-size // step)


def round_up(value: int, step: int) -> int:
    return steps_to_cover(value, step) * step


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def from_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


@lru_cache(64)
def field_sizes(fields: str, widths: Widths) -> list[int]:
    """Each character is a field: a digit for its bytes, O for an address that may be undefined, or L for a length."""
    return [{"O": widths.offsets, "L": widths.lengths}.get(size) or int(size) for size in fields]


@lru_cache(64)
def _layout(fields: str, widths: Widths) -> tuple[Struct, list[int], int]:
    """With which fields are addresses, and the undefined one. No file is so large as to use more than 8 bytes."""
    codes = [{1: "B", 2: "H", 4: "I"}.get(size) or f"Q{size - 8}x" for size in field_sizes(fields, widths)]
    addresses = [at for at, size in enumerate(fields) if size == "O"]
    return Struct("<" + "".join(codes)), addresses, (1 << 8 * min(8, widths.offsets)) - 1


class Cursor:
    """Reads one structure. Running past its end is a FormatError that names it."""

    __slots__ = ("at", "data", "origin", "what", "widths")

    def __init__(self, data: bytes, widths: Widths, what: str, origin: int | None = None) -> None:
        self.data, self.widths, self.what, self.origin, self.at = data, widths, what, origin, 0

    def damaged(self, fault: str) -> FormatError:
        return damaged(f"the {self.what} {fault}", self.origin)

    def take(self, size: int) -> bytes:
        start = self.at
        self.at = end = start + size
        if size < 0 or end > len(self.data):
            raise self.damaged("ends too early")
        return self.data[start:end]

    def uint(self, size: int) -> int:
        start = self.at
        self.at = end = start + size
        if end > len(self.data):
            raise self.damaged("ends too early")
        return int.from_bytes(self.data[start:end], "little")

    def uints(self, count: int, size: int) -> tuple[int, ...]:
        data = self.take(count * size)
        return tuple([int.from_bytes(data[at : at + size], "little") for at in range(0, len(data), size)])

    def unpack(self, layout: Struct) -> tuple[Any, ...]:
        start = self.at
        self.at = end = start + layout.size
        if end > len(self.data):
            raise self.damaged("ends too early")
        return layout.unpack_from(self.data, start)

    def fields(self, fields: str) -> list[Any]:
        """Many numbers at once, spelled as for `field_sizes`."""
        layout, addresses, undefined = _layout(fields, self.widths)
        values = list(self.unpack(layout))
        for at in addresses:
            if values[at] == undefined:
                values[at] = None
        return values

    def length(self) -> int:
        return self.uint(self.widths.lengths)

    def optional_address(self) -> int | None:
        size = self.widths.offsets
        value = self.uint(size)
        return None if value == (1 << 8 * size) - 1 else value

    def address(self) -> int:
        value = self.optional_address()
        if value is None:
            raise self.damaged("lacks an address")
        return value

    def name(self, pad_to: int = 1) -> str:
        """A NUL-terminated name, padded to a multiple of `pad_to`."""
        end = self.data.find(b"\0", self.at)
        if end < 0:
            raise self.damaged("has a name with no end")
        size = end - self.at
        return to_text(self.take(round_up(size + 1, pad_to))[:size])

    def signature(self, expected: bytes) -> None:
        if not self.data.startswith(expected, self.at):
            raise self.damaged("is not where the file says it is")
        self.at += len(expected)

    def version(self, lowest: int, highest: int) -> int:
        version = self.uint(1)
        if not lowest <= version <= highest:
            raise self.damaged(f"has the unknown version {version}")
        return version
