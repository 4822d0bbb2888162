"""An object's attributes as Python values."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._errors import About, UnsupportedError
from h5lite._format.attribute import AttributeRecord
from h5lite._hints.fingerprint import if_current
from h5lite._hints.hint import Hint, StaleHintError
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import Attribute, Node
from h5lite._values.cells import is_pandas
from h5lite._values.choices import NO_CHOICES, Scope
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import as_list
from h5lite._values.lookup import hidden_attributes, use_attribute
from h5lite._values.view import SKIPPED


def attribute_names(node: Node) -> list[str]:
    records = node.attribute_records()
    hidden = hidden_attributes(node) if records else set()
    return [record.name for record in records if record.name not in hidden]


def read_attributes(node: Node, scope: Scope, for_pandas: bool = False) -> dict[Any, Any]:
    """For a frame's `.attrs`, arrays with no hint become lists: pandas can't compare arrays there."""
    records, values = node.attribute_records(), dict[Any, Any]()
    hidden, hints = hidden_attributes(node, scope.overall.word == "stored") if records else set(), read_hint(node)
    for record in records:
        if record.name in hidden:
            continue
        key = _key_of(record.name, hints.of_attribute(record.name))
        own = scope.attribute(key) if for_pandas else scope.member(key, f"@{key}")
        with About(part=f"attribute {record.name!r}"):
            value = _read(node, record, hints.of_attribute(record.name), own, for_pandas)
            if value is not SKIPPED:
                values[record.name if key in values else key] = own.built(value)
    return values


def _key_of(name: str, hint: Hint) -> Any:
    try:
        return literals.from_literal(hint.key.literal) if hint.key else name
    except StaleHintError:
        return name


def _read(node: Node, record: AttributeRecord, hint: Hint, scope: Scope, for_pandas: bool) -> Any:
    if scope.named is not None and scope.named.word == "skip":
        return SKIPPED
    source = Attribute(node.volume, record)
    hint = if_current(hint, source.type, len(source.shape))
    try:
        value = use_attribute(node, source, lambda view: view.read(None, scope), scope.overall.word == "stored")
    except UnsupportedError:
        if not for_pandas:
            raise
        # A note that can't be decoded, such as a pickled object, mustn't keep a table's data from being read.
        return use_attribute(node, source, lambda view: view.read(None, NO_CHOICES), as_stored=True)
    return _as_lists(value) if for_pandas and not hint and scope.overall.word == "auto" else value


def _as_lists(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return [_as_lists(item) for item in value] if value.dtype == object else value.tolist()
    return as_list(value) if is_pandas(value, "Categorical") else value
