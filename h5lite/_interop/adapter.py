"""Planning another library's value, by the way that suits it."""

from __future__ import annotations

from typing import Any

from h5lite._interop.containers import is_foreign, is_handle, library_of, to_own
from h5lite._interop.lazy.spool import Spool
from h5lite._objects.nodes.plan import Plan
from h5lite._values.choices import Scope
from h5lite._values.context import Context, Notes
from h5lite._values.groups.writer import plan_own_value, plan_value


class LibraryAdapter:
    def __init__(self, spool: Spool | None) -> None:
        """Without a spool, lazy values are computed in memory."""
        self._spool = spool

    def takes(self, value: Any) -> bool:
        return is_foreign(value) or is_handle(value)

    def plan(self, value: Any, scope: Scope, context: Context, notes: Notes) -> Plan | None:
        if is_handle(value):
            notes = _with_stored_notes(value, notes)
        if not is_foreign(value):  # a group's handle, which is a mapping
            return plan_own_value(value, scope, context, notes)
        kind: type = type(value)
        if library_of(kind) == "xarray":
            from h5lite._interop.xarray import plan_xarray

            return plan_xarray(value, scope, context, notes.attrs, notes.dimnames)
        if library_of(kind) == "lazy":
            from h5lite._interop.lazy.writer import plan_lazy

            context = context._replace(narrows=False)  # finding the range first would compute it twice
            if self._spool and not context.in_attribute:
                for plan in plan_lazy(value, scope, context, notes, self._spool):
                    return plan
        return plan_value(to_own(value), scope, context, notes)


def _with_stored_notes(handle: Any, notes: Notes) -> Notes:
    """The call's attributes and labels, on top of those that a handle's object has and its value doesn't hold."""
    from h5lite._interop.lazy.writer import notes_of

    own, labels = handle._look(notes_of)
    return Notes({**own, **(notes.attrs or {})}, labels if notes.dimnames is None else notes.dimnames)


def pieces_to_append(value: Any, spool: Spool) -> Any:
    """A lazy value's rows, computed now. None for any other value."""
    kind: type = type(value)
    if library_of(kind) != "lazy":
        return None
    from h5lite._interop.lazy.writer import pieces_of

    return pieces_of(value, spool)
