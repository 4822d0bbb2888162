"""Python objects that are stored as their standard text."""

from __future__ import annotations

import datetime as dt
import pathlib
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, MixedError, Text, brief, class_name
from h5lite._values.stored_types.text import from_strings

_WAYS_OUT = {
    "set": "Use a sorted list",
    "frozenset": "Use a sorted list",
    "range": "Use a list or np.arange",
    "Reference": "Store its .path, or use h5_copy, which keeps references",
    "dict": "Store its fields as columns, or the whole as a list of dicts",
}


class _Spelling(NamedTuple):
    kind: type
    parse: Callable[[str], Any]
    spell: Callable[[Any], str] = str


@cache
def _spellings() -> dict[str, _Spelling]:
    from decimal import Decimal
    from uuid import UUID

    def integer(text: str) -> int:  # through Decimal, since int() refuses over 4,300 digits
        return int(Decimal(text)) if re.fullmatch(r"-?\d+", text) else int(text)

    return {
        "time": _Spelling(dt.time, dt.time.fromisoformat),
        "decimal": _Spelling(Decimal, Decimal),
        "uuid": _Spelling(UUID, UUID),
        "integer": _Spelling(int, integer, lambda value: format(Decimal(value), "f")),
        "path": _Spelling(type(pathlib.Path()), pathlib.Path, pathlib.Path.as_posix),  # which every system reads
        "posix_path": _Spelling(pathlib.PurePosixPath, pathlib.PurePosixPath),
        "windows_path": _Spelling(pathlib.PureWindowsPath, pathlib.PureWindowsPath),
    }


def unsupported(kind: type) -> MixedError:
    way_out = _WAYS_OUT.get(kind.__name__, "Convert it to a dict, list, array, DataFrame, number or text first")
    if hasattr(kind, "_asdict") or hasattr(kind, "__dataclass_fields__"):
        way_out = f"Convert it with {'._asdict()' if hasattr(kind, '_asdict') else 'dataclasses.asdict'} first"
    return MixedError(f"this {class_name(kind)} can't be stored here, since h5lite never pickles. {way_out}")


def unpack(kind: type, items: list[Any]) -> Cells:
    name = next((name for name, spelling in _spellings().items() if spelling.kind is kind), None)
    if name is None:
        raise unsupported(kind)
    texts = list(map(_spellings()[name].spell, items))
    for item, text in zip(items, texts) if kind is dt.time else ():
        if repr(dt.time.fromisoformat(text)) != repr(item):
            raise ConversionError(f"ISO 8601 can't say all of {brief(item)}. Give it a fixed offset, or no zone")
    return Cells(Spec(name), from_strings(texts))


def pack(spec: Spec, data: Text) -> Array:
    spelling, texts = _spellings()[spec.type], data.to_list()
    present = set(texts) if data.missing is None else set(texts) - {""}
    try:
        parsed = {text: spelling.parse(text) for text in present}
    except (ValueError, ArithmeticError) as error:  # the parsers' ways to refuse a text
        raise StaleHintError from error
    if any(spelling.spell(item) != text for text, item in parsed.items()) and spec.type != "path":
        raise StaleHintError
    return object_array(list(map(parsed.get, texts)), data.values.shape)
