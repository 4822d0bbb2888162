"""Syncing a file, partly in the background while a large write goes on, so that the closing sync is short.

Asking the system to start writing is not enough: a virtual disk keeps what it gets in a cache until it is flushed.
"""

from __future__ import annotations

import threading
from contextlib import suppress
from io import FileIO

from h5lite._storage import platform

_EARLY_SYNC_BYTES = 2 << 20


class Syncer:
    """One sync runs at a time. The system reports a lost write only once, so an early sync's error is kept."""

    def __init__(self, file: FileIO) -> None:
        self._file = file
        self._turn = threading.RLock()
        self._thread: threading.Thread | None = None
        self._failure: OSError | None = None
        self._unsynced_bytes = 0
        self._is_stopped = False

    def note_write(self, size: int) -> None:
        """Start an early sync when enough has been written. On a slow disk they are few, since none is queued."""
        self._unsynced_bytes += size
        if self._unsynced_bytes >= _EARLY_SYNC_BYTES and not self._is_under_way():
            self._unsynced_bytes = 0
            self._thread = threading.Thread(target=self._sync_early, name="h5lite-sync")
            with suppress(RuntimeError):  # no thread can start, as at exit. The closing sync does it all
                self._thread.start()

    def sync(self) -> None:
        with self._turn:
            self._unsynced_bytes = 0
            failure, self._failure = self._failure, None
            if failure:
                raise failure
            platform.sync_file(self._file.fileno())

    def stop(self) -> None:
        """After this, no early sync uses the file, so it may be closed."""
        self._is_stopped = True
        if self._is_under_way():  # never in a forked child, where nobody would give up the turn
            with self._turn:
                pass

    def _is_under_way(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _sync_early(self) -> None:
        with self._turn:
            try:
                if not self._is_stopped:
                    platform.sync_file(self._file.fileno())
            except OSError as error:
                self._failure = error
