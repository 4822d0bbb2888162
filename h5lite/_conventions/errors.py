"""The errors of every convention: an object that breaks its library's rules, and an edit that would."""

from __future__ import annotations

from h5lite._errors import ConversionError, FormatError, UnsupportedError

_WAY_OUT = 'Pass as_="stored" to read its groups, arrays and attributes as they are'

WRITE_ANEW = "Read it, change the value, and write that anew"


def malformed(library: str, cause: str) -> FormatError:
    return FormatError(f"this is marked as written by {library}, but is malformed: {cause}", _WAY_OUT)


def unsupported(library: str, what: str) -> UnsupportedError:
    return UnsupportedError(f"{library} stored {what} here, which h5lite doesn't decode", _WAY_OUT)


def refusal(library: str, cause: str, way_out: str) -> ConversionError:
    return ConversionError(f"this edit would break the file for {library}: {cause}", way_out)


def inside_a_value(library: str) -> ConversionError:
    return refusal(library, "this lies inside one of its values, which changes only as a whole", WRITE_ANEW)


def own_attribute(library: str, name: str | None) -> ConversionError:
    return refusal(library, f"it keeps the attribute {name!r} itself", "Choose another name")
