"""The count of bytes that a progress bar follows."""

from __future__ import annotations

from contextvars import ContextVar


class Meter:
    """Hears how many bytes a call has to handle, and how many it has handled. This one ignores them."""

    def expect(self, size: int) -> None:
        pass

    def advance(self, size: int) -> None:
        pass


meter: ContextVar[Meter] = ContextVar("meter", default=Meter())  # noqa: B039  (it has no state)
