"""Spelling text from a file so that it can't drive a terminal. h5dump has one way for each of three uses."""

from __future__ import annotations

import re

from h5lite._format.cursor import from_text

# C0 and C1 controls, line separators, bidirectional overrides, and the bytes of invalid UTF-8.
_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\udc80-\udcff]")
_LETTERS = dict(zip("\a\b\t\n\v\f\r", "abtnvfr"))
_LABEL_MARK = re.compile(r"""['"\\?].?""", re.DOTALL)

_IN_STRINGS = {"\b": "\\b", "\t": "\t", "\n": "\n" + " " * 11, "\f": "\\f", "\r": "\\r"}


def _string_byte(byte: int) -> str:
    if 32 <= byte < 127:
        return chr(byte)
    widened = byte if byte < 128 else 0xFFFFFF00 | byte  # h5dump prints a signed char as an int
    return _IN_STRINGS.get(chr(byte), f"\\{widened:03o}")


_BYTES = [_string_byte(byte) for byte in range(256)]


def _escape(found: re.Match[str]) -> str:
    letter = _LETTERS.get(found[0])
    return f"\\{letter}" if letter else "".join(f"\\{byte:03o}" for byte in from_text(found[0]))


def plain(name: str) -> str:
    return _CONTROL.sub(_escape, name)


def quoted(name: str) -> str:
    return f'"{plain(name)}"'


def label_value(label: str) -> str:
    """An enum's label among the data. Like h5dump, this passes over the character after each that it marks."""
    return plain(_LABEL_MARK.sub(r"\\\g<0>", label))


def string_value(data: bytes) -> str:
    text = data.decode("latin-1")
    return f'"{text if text.isascii() and text.isprintable() else text.translate(_BYTES)}"'
