"""What a stored type can't say about a value. A hint is advice: another program may have changed the data since."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from h5lite._hints.keys import Key, Keys
from h5lite._hints.specs import DEFAULT_INDEX, IndexHint, InlineIndex, Literal, RecordLayout, Spec, Tagged

VERSION = 1


class StaleHintError(Exception):
    """The stored data contradicts its hint. It is then read as if it had none."""


class Hint(NamedTuple):
    stored: str | None = None  # the fingerprint of the type that it describes
    container: str | None = None  # what holds the elements: "list", "frame" ...
    values: Spec | None = None
    columns: Mapping[int, Spec] = MappingProxyType({})  # of a compound, by member number
    nest: tuple[str, ...] | None = None  # "list" or "tuple" at each depth
    name: Literal = None  # of a Series
    row_index: IndexHint = DEFAULT_INDEX
    column_index: InlineIndex | None = None
    column_text: Spec | None = None  # if the column labels are the members' names
    layout: RecordLayout = RecordLayout()
    blocks: int | None = None  # of a table that is split into several compounds
    width: int | None = None  # members in all of those
    wrapper: Tagged | None = None  # the class that is built around the stored list or dict, and its other parts
    keys: Keys = Keys()
    attrs: Mapping[str, Hint] = MappingProxyType({})
    key: Key | None = None  # of an attribute whose name is not its key

    def __bool__(self) -> bool:
        return self != NO_HINT

    @property
    def is_split_table(self) -> bool:
        return self.blocks is not None

    @property
    def is_plain_mapping(self) -> bool:
        """Whether a group with this hint is read as a mapping."""
        return not self._replace(keys=Keys(), attrs={}, wrapper=None)

    def of_attribute(self, name: str) -> Hint:
        return self.attrs.get(name, NO_HINT)

    def with_attrs(self, changes: Mapping[str, Hint]) -> Hint:
        """With these attributes' hints replaced. NO_HINT removes one."""
        if not self.attrs and not any(changes.values()):
            return self
        return self._replace(attrs={name: own for name, own in {**self.attrs, **changes}.items() if own})


NO_HINT = Hint()
