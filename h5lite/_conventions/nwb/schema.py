"""The schema that an NWB file carries in /specifications, and where an object departs from it."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from h5lite._conventions.parts import read_plain, text_of
from h5lite._errors import H5Error
from h5lite._format import datatypes as types
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.lineage import child_of, existing
from h5lite._objects.nodes.node import Node, join_path
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._objects.nodes.source import Source
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._structures.volume import Volume

TYPE = "neurodata_type"
_TIMES = ("isodatetime", "datetime")
_TEXT = ("text", "utf", "utf8", "utf-8", "ascii", "bytes", *_TIMES)
_ALIASES = {
    "float": "float32",
    "double": "float64",
    "int": "int32",
    "long": "int64",
    "short": "int16",
    "uint": "uint32",
}
_NUMBERS = {f"{name}{8 * size}": (name[0], size) for name in ("int", "uint", "float") for size in (1, 2, 4, 8)}
_MOST_BASES = 50


@dataclass(frozen=True)
class Rule:
    """What the schema says of an object or an attribute. None is where it leaves that to the type's base."""

    base: str | None = None
    is_required: bool | None = None
    dtype: Any = None
    shapes: Any = None
    members: dict[str, Rule] = field(default_factory=dict)
    attributes: dict[str, Rule] = field(default_factory=dict)

    def over(self, base: Rule) -> Rule:
        return Rule(
            self.base or base.base,
            base.is_required if self.is_required is None else self.is_required,
            self.dtype or base.dtype,
            self.shapes or base.shapes,
            _each_over(self.members, base.members),
            _each_over(self.attributes, base.attributes),
        )


def _each_over(own: dict[str, Rule], base: dict[str, Rule]) -> dict[str, Rule]:
    return base | {name: rule.over(base[name]) if name in base else rule for name, rule in own.items()}


def _entries(entry: dict[str, Any], *keys: str) -> list[dict[str, Any]]:
    lists = [entry[key] for key in keys if isinstance(entry.get(key), list)]
    return [inner for inners in lists for inner in inners if isinstance(inner, dict)]


def _type_name(entry: dict[str, Any], suffix: str) -> str | None:
    name = entry.get(f"neurodata_type_{suffix}") or entry.get(f"data_type_{suffix}")
    return name if isinstance(name, str) else None


def _is_required(entry: dict[str, Any]) -> bool | None:
    if "quantity" in entry:
        return entry["quantity"] not in ("?", "*", "zero_or_one", "zero_or_many")
    return bool(entry["required"]) if "required" in entry else None


class Schema:
    def __init__(self, volume: Volume) -> None:
        self._types: dict[str, Rule] = {}
        home = existing(volume, ("specifications",))
        if home is None:
            return
        for node in walk_hard_links(home):
            with suppress(H5Error, ValueError, TypeError, RecursionError):  # it is no part of a schema
                self._rule(dict(json.loads(read_plain(StoredDataset(node)).item())))

    def __bool__(self) -> bool:
        return bool(self._types)

    def _rule(self, entry: dict[str, Any]) -> Rule:
        """Also notes each type that the entry defines."""
        members, attributes = (
            {inner.get("name"): self._rule(inner) for inner in _entries(entry, *keys)}
            for keys in (("groups", "datasets", "links"), ("attributes",))
        )
        rule = Rule(
            _type_name(entry, "inc"),
            _is_required(entry),
            entry.get("dtype"),
            entry.get("shape"),
            {name: own for name, own in members.items() if isinstance(name, str)},
            {name: own for name, own in attributes.items() if isinstance(name, str)},
        )
        if name := _type_name(entry, "def"):
            self._types[name] = rule
        return rule

    def _with_type(self, rule: Rule, name: str | None) -> Rule:
        for _ in range(_MOST_BASES):
            if name not in self._types:
                break
            rule, name = rule.over(self._types[name]), self._types[name].base
        return rule

    def faults(self, nodes: list[Node]) -> Iterator[str]:
        """Of each object on a path, the root first, with its attributes and its named members."""
        rule = Rule()
        for node in nodes:
            rule = self._with_type(rule.members.get(node.path[-1], Rule()) if node.path else rule, text_of(node, TYPE))
            yield from _node_faults(node, rule)
        yield from self._inner_faults(nodes[-1], rule)

    def _inner_faults(self, node: Node, rule: Rule) -> Iterator[str]:
        for name, own in rule.members.items():
            if member := child_of(node, name):
                yield from _node_faults(member, self._with_type(own, text_of(member, TYPE)))
                yield from self._inner_faults(member, own)


def _node_faults(node: Node, rule: Rule) -> Iterator[str]:
    place = join_path(node.path)
    if rule.base and not node.attribute(TYPE):
        yield f"{place} must be a {rule.base}"
    for name, own in rule.members.items():
        if own.is_required is not False and child_of(node, name) is None:
            yield f"{place} must have the member {name!r}"
    for name, own in rule.attributes.items():
        if attribute := node.attribute(name):
            yield from _value_faults(attribute, own, f"the attribute {name!r} of {place}")
        elif own.is_required is not False:
            yield f"{place} must have the attribute {name!r}"
    if node.kind == "dataset":
        yield from _value_faults(StoredDataset(node), rule, place)
    elif rule.dtype or rule.shapes:
        yield f"{place} must be a dataset"


def _value_faults(source: Source, rule: Rule, place: str) -> Iterator[str]:
    if rule.dtype and source.space.size and not _is_of_dtype(source.type, rule.dtype):
        yield f"{place} must hold {rule.dtype if isinstance(rule.dtype, str) else 'references or records'}"
    elif rule.dtype in _TIMES and not all(map(_is_time, read_plain(source).flat)):
        yield f"{place} must hold times in ISO 8601"
    if isinstance(rule.shapes, list) and rule.shapes:
        shapes = rule.shapes if isinstance(rule.shapes[0], list) else [rule.shapes]
        if not any(_is_of_shape(source.shape, shape) for shape in shapes):
            yield f"{place} must have the shape {' or '.join(map(str, shapes)).replace('None', 'any')}"
    elif rule.dtype and not rule.base and source.space.size > 1:
        yield f"{place} must be a single value"


def _is_time(text: Any) -> bool:
    try:
        dt.datetime.fromisoformat(text.decode() if isinstance(text, bytes) else text)
    except (ValueError, TypeError):
        return False
    return True


def _is_of_shape(shape: tuple[int, ...], wanted: Any) -> bool:
    return isinstance(wanted, list) and len(shape) == len(wanted) and all(b in (a, None) for a, b in zip(shape, wanted))


def _is_of_dtype(stored: types.StoredType, wanted: Any) -> bool:
    """A number may be wider than the schema says."""
    if not isinstance(wanted, str):
        return isinstance(stored, types.CompoundType if isinstance(wanted, list) else types.ReferenceType)
    if wanted in _TEXT:
        return isinstance(stored, types.StringType)
    dtype = value_dtype(stored)
    if wanted in ("numeric", "bool"):
        return dtype.kind in ("b" if wanted == "bool" else "iuf")
    kind, size = _NUMBERS.get(_ALIASES.get(wanted, wanted), (dtype.kind, 0))
    return dtype.kind == kind and dtype.itemsize >= size
