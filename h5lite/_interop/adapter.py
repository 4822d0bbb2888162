"""Planning another library's value, by the way that suits it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from h5lite._errors import ConversionError, H5Error
from h5lite._interop.containers import is_foreign, is_handle, library_of, to_own
from h5lite._interop.lazy.spool import Spool
from h5lite._interop.lazy.streams import is_stream
from h5lite._objects.nodes.node import MAX_NESTING, Path
from h5lite._objects.nodes.plan import Plan
from h5lite._values.choices import Scope
from h5lite._values.context import Context, Notes
from h5lite._values.groups.writer import plan_own_value, plan_value
from h5lite._values.own_classes import is_own_class, plain_form


class LibraryAdapter:
    def __init__(self, spool: Spool | None) -> None:
        """Without a spool, lazy values are computed in memory."""
        self._spool = spool
        self.before_computing: Callable[[], None] | None = None  # is called once, at the first lazy value or iterator
        self._outcomes: dict[tuple[int, Path], tuple[Any, Plan | H5Error | None]] = {}  # the value keeps its id in use

    def _announce(self) -> None:
        listener, self.before_computing = self.before_computing, None
        if listener:
            listener()

    def in_memory(self, value: Any) -> Any:
        if _is_lazy(value):
            self._announce()
        return to_own(value)

    def takes(self, value: Any) -> bool:
        return is_foreign(value) or is_handle(value) or (self._spool is not None and is_stream(value))

    def plan(self, value: Any, scope: Scope, context: Context, notes: Notes) -> Plan | None:
        """A write may be planned twice. A lazy value is computed once, and an iterator can't be run again."""
        if is_stream(value) and (self._spool is None or context.in_attribute):
            raise ConversionError("an attribute can't be an iterator", "Store it as a dataset")
        if self._spool is None or not (_is_lazy(value) or is_stream(value)):
            return self._plan(value, scope, context, notes)
        self._announce()
        key = id(value), () if is_stream(value) else context.path
        if key not in self._outcomes:
            self._outcomes[key] = value, self._outcome(value, scope, context, notes, self._spool)
        elif scope.rules:
            scope.rules.unused.clear()  # the first planning has checked the keys
        _, outcome = self._outcomes[key]
        if isinstance(outcome, H5Error):
            raise outcome
        return outcome

    def _outcome(self, value: Any, scope: Scope, context: Context, notes: Notes, spool: Spool) -> Plan | H5Error | None:
        if not is_stream(value):
            return self._plan(value, scope, context, notes)
        from h5lite._interop.lazy.writer import plan_stream

        try:
            return plan_stream(value, scope, context, notes, spool)
        except H5Error as error:
            return error

    def _plan(self, value: Any, scope: Scope, context: Context, notes: Notes) -> Plan | None:
        if is_handle(value):
            notes = _with_stored_notes(value, notes)
        if not is_foreign(value):  # a group's handle
            return plan_own_value(value._lazy_value(), scope, context, notes)
        kind: type = type(value)
        if library_of(kind) == "xarray":
            from h5lite._interop.xarray import plan_xarray

            return plan_xarray(value, scope, context, notes.attrs, notes.dimnames)
        if library_of(kind) == "lazy":
            context = context._replace(narrows=False)  # finding the range first would compute it twice
            if self._spool and not context.in_attribute:
                from h5lite._interop.lazy.writer import plan_lazy

                for plan in plan_lazy(value, scope, context, notes, self._spool):
                    return plan
        return plan_value(to_own(value), scope, context, notes)


def _is_lazy(value: Any) -> bool:
    """Whether it is a Dask collection or one of h5lite's handles."""
    kind: type = type(value)
    return library_of(kind) == "lazy" or is_handle(value)


def _with_stored_notes(handle: Any, notes: Notes) -> Notes:
    """The call's attributes and labels, on top of those that a handle's object has and its value doesn't hold."""
    from h5lite._interop.lazy.writer import notes_of

    own, labels = handle._look(notes_of)
    return Notes({**own, **(notes.attrs or {})}, labels if notes.dimnames is None else notes.dimnames)


def pieces_to_append(value: Any, spool: Spool) -> Any:
    """The rows of a lazy value or an iterator, computed now. None for any other value."""
    kind: type = type(value)
    if library_of(kind) != "lazy" and not is_stream(value):
        return None
    from h5lite._interop.lazy.writer import pieces_of, pieces_of_stream

    return pieces_of_stream(value, spool) if is_stream(value) else pieces_of(value, spool)


def rows_in_memory(value: Any, depth: int = 0) -> Any:
    """What is appended or assigned, before the file is locked. A row's cells, and batches, may be tensors too."""
    if type(value) is np.ndarray:
        return value
    if depth > MAX_NESTING:
        raise ConversionError("this dict contains itself, or is nested too deep", "Remove the loop")
    kind: type = type(value)
    if is_own_class(kind) and not isinstance(value, tuple):  # a dataclass is a row, and an enum its value
        value = plain_form(value)
    if type(value) is dict or (is_handle(value) and isinstance(value, Mapping)):
        return {key: rows_in_memory(cell, depth + 1) for key, cell in value.items()}
    if type(value) is list and not depth and all(type(row) is dict or is_dataclass(row) for row in value):
        return [rows_in_memory(row, 1) for row in value]
    own = to_own(value)
    return own[()] if depth and own is not value and isinstance(own, np.ndarray) else own
