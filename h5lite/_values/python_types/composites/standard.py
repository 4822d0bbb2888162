"""The standard library's data types."""

from __future__ import annotations

import argparse
import array
import builtins
import collections
import datetime as dt
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Zone
from h5lite._values.cells import class_name
from h5lite._values.own_classes import plain_keys
from h5lite._values.python_types import spelled
from h5lite._values.python_types.composites.composite import Composite, constant
from h5lite._values.python_types.zones import build_zone, describe_zone

_BUILT_INS = ("bool", "int", "float", "complex", "str", "bytes", "list", "tuple", "dict", "set", "frozenset", "object")
_CLASSES: dict[str, type] = {
    **{name: getattr(builtins, name) for name in _BUILT_INS},
    **{name: getattr(collections, name) for name in ("Counter", "OrderedDict", "deque")},
    **{f"numpy.{kind.__name__}": kind for kind in np.sctypeDict.values()},
}
_CLASS_NAMES = {kind: name for name, kind in _CLASSES.items()}


def _split_class(kind: type) -> tuple[str]:
    if kind not in _CLASS_NAMES:
        raise ConversionError(f"the class {class_name(kind)} is code, and h5lite never pickles", "Store its __name__")
    return (_CLASS_NAMES[kind],)


def _split_set(members: set[Any] | frozenset[Any]) -> tuple[list[Any]]:
    """Sorted, so that the same set gives the same bytes."""
    items = plain_keys(members)
    kinds = set(map(type, items))
    is_comparable = kinds in ({int}, {float}, {str}, {bytes})
    return (sorted(items) if is_comparable else sorted(items, key=repr),)


def _split_defaultdict(value: collections.defaultdict[Any, Any]) -> tuple[Any, ...]:
    if value.default_factory is not None and value.default_factory not in _CLASS_NAMES:
        raise ConversionError("this defaultdict's factory is code, and h5lite never pickles", "Store dict(value)")
    return dict(value), value.default_factory


def _build_defaultdict(members: dict[Any, Any], factory: type | None) -> Any:
    return collections.defaultdict(factory, members)


def _build_deque(items: list[Any], longest: int | None) -> Any:
    if longest is not None and len(items) > longest:
        raise StaleHintError
    return collections.deque(items, longest)


def _namespace(kind: type, tag: str) -> Composite:
    return Composite(tag, kind, lambda value: (dict(vars(value)),), lambda members: kind(**members), has_body=True)


def _mapping(kind: type) -> Composite:
    return Composite(
        kind.__name__, kind, lambda value: (dict(value),), lambda members: kind(dict(members)), has_body=True
    )


def _clock(kind: type[dt.datetime] | type[dt.time]) -> Composite:
    def split(value: dt.datetime | dt.time) -> tuple[Any, ...]:
        local = value.replace(tzinfo=None).isoformat()
        return (local, value.tzinfo, value.fold) if value.tzinfo or value.fold else (local,)

    def build(local: str, zone: dt.tzinfo | None = None, fold: int = 0) -> dt.datetime | dt.time:
        return kind.fromisoformat(local).replace(tzinfo=zone, fold=fold)

    return Composite(kind.__name__, kind, split, build)


def _spelled(name: str, spelling: spelled.Spelling) -> Composite:
    return Composite(name, spelling.kind, lambda value: (spelling.spell(value),), spelling.parse)


def _build_float(text: str) -> float:
    """Containers compare by identity first, so those that held numpy's NaN are equal again."""
    return np.nan if text == "nan" else float(text)


def _bounds(value: range | slice) -> tuple[Any, ...]:
    return value.start, value.stop, value.step


COMPOSITES = (
    Composite("list", list, iter, lambda *items: list(items)),
    Composite("tuple", tuple, iter, lambda *items: items),
    Composite(
        "dict",
        dict,
        lambda value: chain.from_iterable(zip(plain_keys(value), value.values())),
        lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    ),
    Composite("set", set, _split_set, set, has_body=True),
    Composite("frozenset", frozenset, _split_set, frozenset, has_body=True),
    Composite("deque", collections.deque, lambda value: (list(value), value.maxlen), _build_deque, has_body=True),
    Composite(
        "array",
        array.array,
        lambda value: (value.tolist(), value.typecode),
        lambda items, code: array.array(code, items),
        has_body=True,
    ),
    _mapping(collections.Counter),
    _mapping(collections.OrderedDict),
    Composite("defaultdict", collections.defaultdict, _split_defaultdict, _build_defaultdict, has_body=True),
    _namespace(argparse.Namespace, "Namespace"),
    _namespace(SimpleNamespace, "SimpleNamespace"),
    Composite("range", range, _bounds, range),
    Composite("slice", slice, _bounds, slice),
    constant("Ellipsis", ...),
    Composite("class", type, _split_class, _CLASSES.__getitem__, has_subclasses=True),
    # Only the floats and texts that JSON has no form for come here.
    Composite("float", float, lambda value: (repr(value),), _build_float),
    Composite(
        "str",
        str,
        lambda value: (value.encode(errors="surrogatepass"),),
        lambda data: data.decode(errors="surrogatepass"),
    ),
    Composite("complex", complex, lambda value: (value.real, value.imag), complex),
    Composite("bytearray", bytearray, lambda value: (bytes(value),), lambda data: bytearray(memoryview(data))),
    Composite("date", dt.date, lambda value: (value.isoformat(),), dt.date.fromisoformat),
    _clock(dt.datetime),
    _clock(dt.time),
    Composite("timedelta", dt.timedelta, lambda value: (value.days, value.seconds, value.microseconds), dt.timedelta),
    Composite("zone", dt.tzinfo, describe_zone, lambda *parts: build_zone(Zone(*parts)), has_subclasses=True),
    *(_spelled(name, spelling) for name, spelling in spelled.spellings().items() if name != "time"),
)
