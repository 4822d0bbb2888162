"""JSON to records. A file may hold anything, so all is checked here, once, and code past this trusts its types."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from h5lite._hints.hint import NO_HINT, VERSION, Hint, StaleHintError
from h5lite._hints.keys import Key, Keys
from h5lite._hints.specs import (
    SPELLED_TYPES,
    ArrowType,
    IndexHint,
    InlineCells,
    InlineIndex,
    LevelHint,
    Literal,
    RecordLayout,
    Spec,
    Tagged,
    Zone,
    is_tag,
)

Item = TypeVar("Item")
Json = dict[str, Any]

DEEPEST = 120  # lists and objects within each other
_NUMBER = re.compile(r"bool|u?int(8|16|32|64)|bfloat16|float(16|32|64|96|128)|complex(64|128|192|256)")
_UNIT = re.compile(r"|([1-9]\d{0,8})?([YMWDhms]|[munpfa]s)")
_PLAIN = (type(None), bool, int, float, str)
_CONTAINERS = ("scalar", "ndarray", "matrix", "recarray", "list", "tuple", "bytes", "bytearray", "array", "index")
_CONTAINERS_OF_LABELS = ("series", "frame", "sparse", "column", "labels", "json")
_NUMBER_HOLDERS = (None, "object", "scalars", "nullable", "masked", "sparse", "arrow")
_HOLDERS: dict[str, Collection[str | None]] = {
    "text": (None, "object", "scalars", "masked", "str", "string", "unicode", "strings", "arrow"),
    **dict.fromkeys(("datetime", "timedelta"), (None, "object", "scalars", "pandas", "masked", "arrow")),
    **dict.fromkeys(("period", "interval"), (None, "pandas")),
    **dict.fromkeys((*SPELLED_TYPES, "sequence", "none"), ("object", "arrow")),
    "mixed": ("object", "masked", "arrow", "extension"),
    "category": (None, "arrow"),
    **dict.fromkeys(("bytes", "void", "record", "foreign", "object"), (None, "scalars")),
}
_NEEDED = {
    "datetime": ("unit",),
    "timedelta": ("unit",),
    "period": ("freq",),
    "interval": ("closed", "of"),
    "sequence": ("cell", "of"),
    "record": ("fields",),
}


def _require(condition: object) -> None:
    if not condition:
        raise StaleHintError


def _typed(value: object, kind: type[Item]) -> Item:
    if type(value) is not kind:
        raise StaleHintError
    return value


def _text(value: object) -> str:
    return _typed(value, str)


def _integer(value: object) -> int:
    _require(-(1 << 63) <= _typed(value, int) < 1 << 64)
    return _typed(value, int)


def _size(value: object) -> int:
    _require(0 <= _integer(value) < 1 << 62)
    return _integer(value)


def _each(parse: Callable[[Any], Item]) -> Callable[[object], tuple[Item, ...]]:
    return lambda items: tuple(map(parse, _typed(items, list)))


def _one_of(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        _require(_text(value) in choices)
        return _text(value)

    return parse


def _optional(fields: Json, key: str, parse: Callable[[Any], Item]) -> Item | None:
    return parse(fields[key]) if key in fields else None


def _leniently(parse: Callable[[Any], Item], value: object) -> Item | None:
    """For a part that the rest can do without."""
    try:
        return parse(value)
    except StaleHintError:
        return None


def _load(text: bytes | str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        raise StaleHintError from None
    level = [value] if len(text) > 2 * DEEPEST else []
    for _ in range(DEEPEST):
        level = [part for item in level if type(item) in (list, dict) for part in _parts(item)]
        if not level:
            return value
    raise StaleHintError


def _parts(item: list[Any] | Json) -> Collection[Any]:
    return item.values() if isinstance(item, dict) else item


def parse_hint(text: bytes) -> Hint:
    """NO_HINT if it is no hint of this version."""
    fields = _leniently(_load, text)
    if not isinstance(fields, dict) or fields.get("v") != VERSION:
        return NO_HINT
    attrs = fields.get("attrs")
    own = {name: _attribute(entry) for name, entry in attrs.items()} if isinstance(attrs, dict) else {}
    hint = _leniently(_value_hint, fields) or NO_HINT
    return hint._replace(keys=_leniently(_keys, fields) or Keys()).with_attrs(own)


def parse_literal(text: str) -> Literal:
    """Raises StaleHintError if it is none."""
    return _literal(_load(text))


def _attribute(fields: object) -> Hint:
    if not isinstance(fields, dict):
        return NO_HINT
    hint = _leniently(_value_hint, fields) or NO_HINT
    return hint._replace(key=_leniently(_key, [fields["key"]])) if "key" in fields else hint


def _key(boxed: object) -> Key:
    literals = _each(_literal)(boxed)
    _require(len(literals) == 1)
    return Key(literals[0])


def _keys(fields: Json) -> Keys:
    listed = {name: _key(boxed).literal for name, boxed in _typed(fields.get("keys", {}), dict).items()}
    return Keys(listed, fields.get("integer_keys") is True)


def _value_hint(fields: Json) -> Hint:
    columns = {key: _leniently(_spec, spec) for key, spec in _typed(fields.get("columns", {}), dict).items()}
    return Hint(
        stored=_optional(fields, "stored", _text),
        container=_optional(fields, "class", _one_of(*_CONTAINERS, *_CONTAINERS_OF_LABELS)),
        values=_leniently(_spec, fields["values"]) if "values" in fields else None,
        columns={int(key): spec for key, spec in columns.items() if spec and re.fullmatch("[0-9]{1,9}", key)},
        nest=_optional(fields, "nest", _each(_one_of("list", "tuple"))),
        name=_literal(fields.get("name")),
        row_index=_index(fields.get("index", {})),
        column_index=_optional(fields, "labels", _inline_index),
        column_text=_optional(fields, "labels_of", _text_spec),
        layout=_layout(fields.get("record", {})),
        wrapper=_typed(_literal(fields["python"]), Tagged) if "python" in fields else None,
        blocks=_optional(fields, "blocks", _size),
        width=_optional(fields, "width", _size),
    )


def _spec(value: object) -> Spec:
    fields = _typed(value, dict)
    name = _text(fields.get("type"))
    spec = Spec(
        name,
        holder=_optional(fields, "in", _text),
        fixed=fields.get("fixed") is True,
        na=_optional(fields, "na", _text),
        has_ints=fields.get("ints") is True,
        dtype=_literal(fields.get("dtype")),
        mark=_optional(fields, "mark", _integer),
        fill=_optional(fields, "fill", _text),
        width=_optional(fields, "width", _size),
        storage=_optional(fields, "storage", _one_of("python", "pyarrow", "pyarrow_numpy")),
        arrow=_optional(fields, "arrow", _arrow_type),
        unit=_optional(fields, "unit", _text),
        digits=_optional(fields, "digits", _size),
        zone=_optional(fields, "zone", _zone),
        freq=_optional(fields, "freq", _text),
        closed=_optional(fields, "closed", _one_of("right", "left", "both", "neither")),
        cell=_optional(fields, "cell", _one_of("list", "tuple", "ndarray", "bytes", "bytearray")),
        of=_optional(fields, "of", _spec),
        ordered=fields.get("ordered") is True,
        categories=_optional(fields, "labels", _inline_index),
        levels=_optional(fields, "levels", _size),
        level_count=_optional(fields, "count", _size),
        fields=_each(_spec)(fields.get("fields", [])),
        layout=_layout(fields),
    )
    _require(all(key in fields for key in _NEEDED.get(name, ())))
    _check_spec(spec)
    return spec


def _check_spec(spec: Spec) -> None:
    _require(spec.holder in (_NUMBER_HOLDERS if _NUMBER.fullmatch(spec.type) else _HOLDERS.get(spec.type, ())))
    _require(_UNIT.fullmatch(spec.unit or ""))
    _require(spec.holder != "sparse" or spec.fill is not None)
    _require(spec.levels is None or spec.level_count is not None)
    _require(not spec.has_ints or spec.type == "float64")
    _require(spec.zone is None or spec.type == "datetime")
    if spec.of is None:
        return
    if spec.type == "category":
        _require(spec.of.type == "text")
    else:
        is_time = spec.type == "interval" and spec.of.type in ("datetime", "timedelta")
        _require(spec.of.holder is None and (is_time or _NUMBER.fullmatch(spec.of.type)))


def _text_spec(value: object) -> Spec:
    spec = _spec(value)
    _require(spec.type == "text")
    return spec


def _arrow_type(value: object) -> ArrowType:
    if value is None or isinstance(value, str | int):
        return value
    return _each(_arrow_type)(value)


def _zone(value: object) -> Zone:
    if isinstance(value, str):
        return Zone("zoneinfo", value)
    _require(len(_typed(value, list)) in (2, 3))
    library, place, *names = _typed(value, list)
    _require(library in ("offset", "pytz", "dateutil") and type(place) in (str, int))
    if library == "dateutil" and not names and isinstance(place, int):
        return Zone("dateutil_utc", 0)
    return Zone(library, place, _text(names[0]) if names and names[0] is not None else None)


def _layout(value: object) -> RecordLayout:
    fields = _typed(value, dict)
    _require(("offsets" in fields) == ("itemsize" in fields))
    return RecordLayout(
        _optional(fields, "names", _each(_text)),
        _optional(fields, "offsets", _each(_size)),
        _optional(fields, "itemsize", _size),
    )


def _step(value: object) -> int:
    _require(_integer(value) != 0)
    return _integer(value)


def _numbering(value: object) -> tuple[int, int]:
    numbers = _each(_integer)(value)
    _require(len(numbers) == 2)
    return numbers[0], _step(numbers[1])


def _index(value: object) -> IndexHint:
    fields = _typed(value, dict)
    return IndexHint(
        numbering=_optional(fields, "range", _numbering),
        is_scale=fields.get("scale") is True,
        columns=_size(fields.get("columns", 0)),
        names=_optional(fields, "names", _each(_literal)),
        is_multi=fields.get("multi") is True,
        freq=_literal(fields.get("freq")),
        step=_optional(fields, "step", _step),
        levels=_each(_level)(fields.get("level_orders", [])),
    )


def _level(value: object) -> LevelHint:
    fields = _typed(value, dict)
    level = LevelHint(freq=_literal(fields.get("freq")), is_range=fields.get("range") is True)
    if fields.get("order") == "rows":
        return level._replace(is_in_row_order=True)
    return level._replace(order=_optional(fields, "order", _inline_index))


def _inline_index(value: object) -> InlineIndex:
    fields = _typed(value, dict)
    described = _index({key: field for key, field in fields.items() if key != "range"})
    if "range" in fields:
        numbers = _each(_integer)(fields["range"])
        _require(len(numbers) == 3 and max(map(abs, numbers)) < 1 << 62)
        return InlineIndex(described, range(numbers[0], numbers[1], _step(numbers[2])))
    levels = _each(_inline_level)(fields.get("levels"))
    _require(levels)
    return InlineIndex(described, levels)


def _inline_level(value: object) -> InlineCells | tuple[Literal, ...]:
    return _each(_literal)(value) if isinstance(value, list) else _inline_cells(value)


def _inline_cells(value: object) -> InlineCells:
    items = _typed(_typed(value, dict).get("data"), list)
    _require(all(map(_is_plain, items)))
    return InlineCells(_spec(value), tuple(items))


def _is_plain(value: Any) -> bool:
    return type(value) in _PLAIN and (type(value) is not float or math.isfinite(value))


def _literal(value: Any) -> Literal:
    if _is_plain(value):
        plain: Literal = value
        return plain
    if isinstance(value, list):
        return Tagged("list", tuple(map(_literal, value)))
    if len(_typed(value, dict)) == 1 and is_tag(*value):
        return _tagged(*next(iter(value.items())))
    return Tagged("dict", tuple([part for key, item in value.items() for part in (key, _literal(item))]))


def _tagged(tag: str, body: object) -> Literal:
    if tag == "bytes":
        _require(len(_text(body)) % 2 == 0 and re.fullmatch("[0-9a-f]*", _text(body)))
        return bytes.fromhex(_text(body))
    if tag == "scalar":
        cells = _inline_cells(body)
        _require(len(cells.items) == 1)
        return Tagged("scalar", (cells,))
    _require(tag != "$scalar")
    return Tagged(tag.removeprefix("$"), tuple(map(_literal, _typed(body, list))))
