"""Records to JSON, leaving out what has its default."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from h5lite._hints.hint import VERSION, Hint
from h5lite._hints.specs import (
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

Json = dict[str, Any]

_to_text = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


_to_readable_text = json.JSONEncoder(
    separators=(",", ":"), allow_nan=False, check_circular=False, ensure_ascii=False
).encode


def encode_literal(literal: Literal) -> str:
    return _to_readable_text(_literal(literal))


def encode_hint(hint: Hint) -> str:
    return _to_text({"v": VERSION, **_hint(hint)})


def _given(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def _hint(hint: Hint) -> Json:
    fields = {
        "stored": hint.stored,
        "class": hint.container,
        "values": hint.values and _spec(hint.values),
        "columns": {str(at): _spec(spec) for at, spec in hint.columns.items()} or None,
        "nest": hint.nest,
        "name": _literal(hint.name),
        "index": _index(hint.row_index) or None,
        "labels": hint.column_index and _inline_index(hint.column_index),
        "labels_of": hint.column_text and _spec(hint.column_text),
        "record": _layout(hint.layout) or None,
        "blocks": hint.blocks,
        "width": hint.width,
        "python": _literal(hint.wrapper),
        "integer_keys": hint.keys.are_integers or None,
        "keys": {name: [_literal(key)] for name, key in hint.keys.listed.items()} or None,
        "attrs": {name: _hint(own) for name, own in hint.attrs.items()} or None,
    }
    return _given(fields) | ({"key": _literal(hint.key.literal)} if hint.key else {})


def _spec(spec: Spec) -> Json:
    fields = {
        "type": spec.type,
        "unit": spec.unit,
        "digits": spec.digits,
        "zone": spec.zone and _zone(spec.zone),
        "freq": spec.freq,
        "closed": spec.closed,
        "cell": spec.cell,
        "ordered": spec.ordered or None,
        "of": spec.of and _spec(spec.of),
        "in": spec.holder,
        "width": spec.width,
        "storage": spec.storage,
        "arrow": spec.arrow,
        "fill": spec.fill,
        "na": spec.na,
        "ints": spec.has_ints or None,
        "dtype": _literal(spec.dtype),
        "mark": spec.mark,
        "count": spec.level_count,
        "labels": spec.categories and _inline_index(spec.categories),
        "fields": list(map(_spec, spec.fields)) or None,
        "fixed": spec.fixed or None,
        "levels": spec.levels,
    }
    return _given(fields) | _layout(spec.layout)


def _zone(zone: Zone) -> object:
    if zone.library == "zoneinfo":
        return zone.place
    if zone.library == "dateutil_utc":
        return ["dateutil", 0]
    has_name = zone.name is not None or (zone.library == "dateutil" and isinstance(zone.place, int))
    return list(zone) if has_name else [zone.library, zone.place]


@lru_cache(16)
def _layout(layout: RecordLayout) -> Json:
    return _given(layout._asdict())


def _index(index: IndexHint) -> Json:
    fields = {
        "multi": index.is_multi or None,
        "names": index.names and _literals(index.names),
        "freq": _literal(index.freq),
        "level_orders": list(map(_level, index.levels)) or None,
        "range": index.numbering,
        "scale": index.is_scale or None,
        "columns": index.columns or None,
        "step": index.step,
    }
    return _given(fields)


def _level(level: LevelHint) -> Json:
    order = level.order and _inline_index(level.order)
    return _given(
        {
            "order": "rows" if level.is_in_row_order else order,
            "freq": _literal(level.freq),
            "range": level.is_range or None,
        }
    )


def _inline_index(index: InlineIndex) -> Json:
    described, levels = index
    if isinstance(levels, range):
        return _index(described) | {"range": [levels.start, levels.stop, levels.step]}
    encoded = [_inline_cells(level) if isinstance(level, InlineCells) else _literals(level) for level in levels]
    return _index(described) | {"levels": encoded}


def _inline_cells(cells: InlineCells) -> Json:
    return _spec(cells.spec) | {"data": cells.items}


def _literals(literals: Iterable[Literal]) -> list[object]:
    return list(map(_literal, literals))


def _literal(literal: Literal) -> object:
    if isinstance(literal, bytes):
        return {"bytes": literal.hex()}
    if isinstance(literal, InlineCells):
        return _inline_cells(literal)
    if not isinstance(literal, Tagged):
        return literal
    if literal.tag == "scalar":
        return {"scalar": _literal(literal.parts[0])}
    parts = _literals(literal.parts)
    if literal.tag == "list":
        return parts
    if literal.tag == "dict" and _makes_json_object(parts[::2]):
        return dict(zip(parts[::2], parts[1::2]))
    return {"tuple" if literal.tag == "tuple" else f"${literal.tag}": parts}


def _makes_json_object(keys: list[object]) -> bool:
    if not all(type(key) is str for key in keys):
        return False
    return len(keys) != 1 or not is_tag(str(keys[0]))
