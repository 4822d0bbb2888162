"""The files that links lead to. One call may reach more of them than a process may have open."""

from __future__ import annotations

import errno
import os
import threading

from h5lite._storage.access import Access
from h5lite._storage.local import LocalStore
from h5lite._storage.location import Location
from h5lite._storage.store import Store

_MOST_OPEN = 16


class Shelf:
    """Keeps open the linked files that were used last. A file is read under `guard`, so none is closed meanwhile."""

    def __init__(self) -> None:
        self.guard = threading.RLock()
        self._open: dict[_ShelvedStore, None] = {}  # the least recently used comes first

    def open(self, location: Location, access: Access) -> Store:
        """A store for reading, for one call."""
        if location.path is None:
            return location.open(False, access)
        return _ShelvedStore(self, location.path, access)

    def note_use(self, store: _ShelvedStore) -> None:
        self.remove(store)
        if len(self._open) >= _MOST_OPEN:
            next(iter(self._open)).close()
        self._open[store] = None

    def remove(self, store: _ShelvedStore) -> None:
        self._open.pop(store, None)


class _ShelvedStore(Store):
    """It opens its file whenever it needs to. Closing drops the lock, so it then checks that nothing has changed."""

    def __init__(self, shelf: Shelf, path: str, access: Access) -> None:
        self._shelf, self._path, self._access = shelf, path, access
        self._inner: LocalStore | None = None
        self._stamp: tuple[int, int] | None = None

    def _opened(self) -> LocalStore:
        self._shelf.note_use(self)
        if self._inner is not None:
            return self._inner
        try:
            inner = self._lock()
            self._check_unchanged()
        except Exception:
            self.close()
            raise
        return inner

    def _lock(self) -> LocalStore:
        while True:
            self._inner = LocalStore(self._path, False, self._access)
            self._inner.begin_call(False)
            if self._inner.is_current():
                return self._inner
            self._inner.close()

    def _check_unchanged(self) -> None:
        status = os.stat(self._path)
        stamp = status.st_size, status.st_mtime_ns
        if self._stamp not in (None, stamp):
            raise OSError(errno.EBUSY, "This linked file changed while it was being read. Try again", self._path)
        self._stamp = stamp

    def begin_call(self, exclusive: bool) -> int:
        with self._shelf.guard:
            self._opened()
        return 0

    def size(self) -> int:
        with self._shelf.guard:
            return self._opened().size()

    def read(self, offset: int, size: int) -> bytes:
        with self._shelf.guard:
            return self._opened().read(offset, size)

    def read_into(self, offset: int, target: memoryview) -> int:
        with self._shelf.guard:
            return self._opened().read_into(offset, target)

    def close(self) -> None:
        with self._shelf.guard:
            if self._inner is not None:
                self._inner.close()
            self._inner = None
            self._shelf.remove(self)
