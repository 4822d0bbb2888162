"""Names that HDF5 allows, for keys and labels that it may not. The hint keeps whatever a name doesn't say."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from h5lite._errors import ConversionError
from h5lite._format.links import LONGEST_NAME
from h5lite._values.cells import brief

_NOT_IN_A_LINK = re.compile("[/\0\ud800-\udfff]")
_NOT_IN_A_NAME = re.compile("[\0\ud800-\udfff]")
_SPECIAL = {"": "%", ".": "%2E", "..": "%2E%2E"}
_LONGEST_MEMBER = 500  # characters; a longer label would crowd the 64 KiB that describe all members


def _percent(match: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in match[0].encode(errors="surrogatepass"))


def _text(key: Any) -> str:
    if type(key) is str:
        return key
    if isinstance(key, tuple):
        return "_".join(map(_text, key))
    return hex(key) if isinstance(key, int) and key.bit_length() > 1000 else str(key)


def check_length(name: str) -> str:
    if len(name) > LONGEST_NAME // 4 and len(name.encode(errors="replace")) > LONGEST_NAME:
        raise ConversionError(f"the name {brief(name)} has over {LONGEST_NAME:,} bytes. Use a shorter one")
    return name


def link_name(key: Any) -> str:
    text = _text(key)
    return _SPECIAL.get(text) or check_length(_NOT_IN_A_LINK.sub(_percent, text))


def attribute_name(key: Any) -> str:
    return check_length(_NOT_IN_A_NAME.sub(_percent, _text(key)) or "%")


def unique(keys: list[Any], wanted: list[str], taken: Iterable[str] = ()) -> list[str]:
    """The wanted names, numbered where they clash. A key that is its own name is served first."""
    if len({*wanted, *taken}) == len(wanted) and not taken:
        return wanted
    used, names, numbers = set(taken), list(wanted), dict[str, int]()
    for at in sorted(range(len(keys)), key=lambda at: not (type(keys[at]) is str and keys[at] == wanted[at])):
        while names[at] in used:
            numbers[wanted[at]] = numbers.get(wanted[at], 1) + 1
            names[at] = f"{wanted[at]}_{numbers[wanted[at]]}"
        used.add(names[at])
    return names


def member_names(labels: list[Any], taken: Iterable[str] = ()) -> list[str]:
    return unique(labels, [attribute_name(_text(label)[:_LONGEST_MEMBER]) for label in labels], taken)
