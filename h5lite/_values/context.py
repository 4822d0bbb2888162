"""Where a value is going, and the settings that hold on its way down."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from h5lite._filters.compression import Compression
from h5lite._objects.nodes.node import Path
from h5lite._objects.nodes.plan import Plan
from h5lite._values.choices import AUTO, GROW, KEEP, Choice, Scope


class Notes(NamedTuple):
    """What a call attaches to a value."""

    attrs: Mapping[Any, Any] | None = None
    dimnames: Any = None


NO_NOTES = Notes()


class Adapter(Protocol):
    """Takes other libraries' values, which this layer doesn't know. The verbs hand one in."""

    def takes(self, value: Any) -> bool: ...

    def in_memory(self, value: Any) -> Any: ...

    def plan(self, value: Any, scope: Scope, context: Context, notes: Notes) -> Plan | None: ...


class Context(NamedTuple):
    compression: Compression
    path: Path = ()
    ancestors: frozenset[int] = frozenset()  # the containers around it
    adapter: Adapter | None = None
    in_attribute: bool = False
    keeps_numpy: bool = False  # whether numpy values keep their own type
    narrows: bool = True
    like_h5py: bool = False  # under as_="keep", which also reaches attributes, the index and labels
    growing: bool = False  # whether rows will be appended
    by_column: bool = False  # whether frames are stored one dataset to a column
    joins_pieces: bool = False  # whether appended rows are the next piece of a value that is being written

    def inside(self, container: object) -> Context:
        """For the members of a mapping or a list."""
        return self._replace(ancestors=self.ancestors | {id(container)}, narrows=True, growing=False)

    def for_attribute(self) -> Context:
        own = Context(self.compression, self.path, adapter=self.adapter, like_h5py=self.like_h5py)
        return own._replace(in_attribute=True, keeps_numpy=True)

    def choice(self, picked: Choice) -> Choice:
        """What `as_` picked, as it applies here."""
        if picked.word not in ("auto", "keep"):
            return picked
        like_h5py = picked.word == "keep" if picked.is_asked else self.like_h5py
        if like_h5py:
            return Choice("grow" if self.growing else "keep", like_h5py=True, has_variable_text=self.in_attribute)
        if self.growing:
            return GROW
        return AUTO if self.narrows and picked.word == "auto" else KEEP
