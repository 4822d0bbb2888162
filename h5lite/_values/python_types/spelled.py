"""Python objects that are stored as their standard text."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, MixedError, Text, brief, class_name
from h5lite._values.stored_types.text import from_strings


class Spelling(NamedTuple):
    kind: type
    parse: Callable[[str], Any]
    spell: Callable[[Any], str] = str


@cache
def spellings() -> dict[str, Spelling]:
    import pathlib
    from decimal import Decimal
    from fractions import Fraction
    from uuid import UUID

    def integer(text: str) -> int:  # through Decimal, since int() refuses over 4,300 digits
        return int(Decimal(text)) if re.fullmatch(r"-?\d+", text) else int(text)

    def spell_integer(value: int) -> str:
        return format(Decimal(value), "f")

    def spell_fraction(value: Fraction) -> str:
        return f"{spell_integer(value.numerator)}/{spell_integer(value.denominator)}"

    return {
        "time": Spelling(dt.time, dt.time.fromisoformat),
        "decimal": Spelling(Decimal, Decimal),
        "fraction": Spelling(Fraction, lambda text: Fraction(*map(integer, text.split("/", 1))), spell_fraction),
        "uuid": Spelling(UUID, UUID),
        "integer": Spelling(int, integer, spell_integer),
        "path": Spelling(type(pathlib.Path()), pathlib.Path, pathlib.Path.as_posix),  # which every system reads
        "posix_path": Spelling(pathlib.PurePosixPath, pathlib.PurePosixPath),
        "windows_path": Spelling(pathlib.PureWindowsPath, pathlib.PureWindowsPath),
    }


def unpack(kind: type, items: list[Any]) -> Cells:
    name = next((name for name, spelling in spellings().items() if spelling.kind is kind), None)
    if name is None:
        raise MixedError(f"each {class_name(kind)} has parts of its own, so these make no array of one type")
    texts = list(map(spellings()[name].spell, items))
    if kind is dt.time:
        for item, text in zip(items, texts):
            if repr(dt.time.fromisoformat(text)) != repr(item):
                raise MixedError(f"ISO 8601 can't say all of {brief(item)}")
    return Cells(Spec(name), from_strings(texts))


def pack(spec: Spec, data: Text) -> Array:
    spelling, texts = spellings()[spec.type], data.to_list()
    present = set(texts) if data.missing is None else set(texts) - {""}
    try:
        parsed = {text: spelling.parse(text) for text in present}
    except (ValueError, ArithmeticError) as error:  # the parsers' ways to refuse a text
        raise StaleHintError from error
    if any(spelling.spell(item) != text for text, item in parsed.items()) and spec.type != "path":
        raise StaleHintError
    return object_array(list(map(parsed.get, texts)), data.values.shape)
