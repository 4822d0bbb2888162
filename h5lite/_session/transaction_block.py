"""The `with` block of a transaction: it takes the lock, and commits or drops the changes at its end.

A transaction that Ctrl-C left open would swallow every later write of its thread. So this is no generator, and each
step of closing it can be repeated.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from types import TracebackType

from h5lite._edit.commit import Commit
from h5lite._edit.file_state import EMPTY_FILE_SIZE
from h5lite._errors import About
from h5lite._runtime.interrupts import with_clean_up
from h5lite._session.commits import begin_commit, make_empty
from h5lite._session.connection import Connection
from h5lite._session.connector import Connector
from h5lite._session.open_transaction import OpenTransaction, open_transaction
from h5lite._storage.location import Location


class TransactionBlock:
    def __init__(
        self,
        location: Location,
        connector: Connector,
        user_block: bytes,
        create: Callable[[], bool],
        is_missing: Callable[[], bool],
    ) -> None:
        """`create` makes the file, and says whether it had to."""
        self._location, self._connector, self._user_block = location, connector, user_block
        self._create, self._is_missing = create, is_missing
        self._savepoint: AbstractContextManager[None] | None = None  # if it is nested in another
        self._connection: Connection | None = None
        self._commit: Commit | None = None
        self._open: OpenTransaction | None = None
        self._was_blank = self._was_missing = False

    def __enter__(self) -> None:
        with About(file=self._location.label):
            if outer := open_transaction(self._location):
                self._savepoint = outer.savepoint()
                return self._savepoint.__enter__()
        try:
            with About(file=self._location.label):
                self._begin()
        except BaseException:
            self._close()
            raise

    def _begin(self) -> None:
        connection, is_new = self._lock()
        size = connection.view.size()
        self._was_blank = not size
        self._was_missing = is_new and size == len(self._user_block) + EMPTY_FILE_SIZE  # nobody else has written
        if self._was_blank:
            make_empty(connection, self._user_block)
        self._commit = begin_commit(connection, spans_calls=True)
        self._open = OpenTransaction(self._commit.edit)
        self._open.let_calls_join()

    def _lock(self) -> tuple[Connection, bool]:
        """Also says whether the file had to be created."""
        while True:
            is_new = self._create()
            try:
                self._connection = self._connector.lend(self)
                self._connection.begin_call(True)
                return self._connection, is_new
            except FileNotFoundError:  # a failed transaction removes the file that it made
                self._close()
                if not self._is_missing():
                    raise

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if self._savepoint:
                self._savepoint.__exit__(kind, error, traceback)
            elif self._open and self._open.process != os.getpid():  # a forked child has no say in its parent's
                self._connection = None
            elif self._open and self._commit and error is None:
                self._open.close()
                with About(file=self._location.label):
                    self._commit.run()
                self._was_blank = self._was_missing = False
        finally:
            try:
                self._close()
            except BaseException:
                self._close()
                raise

    def _close(self) -> None:
        if self._open:
            self._open.close()
        if connection := self._connection:
            with_clean_up(lambda: self._drop_changes(connection), connection.end_call)
            self._connection = None
        self._connector.take_back(self)

    def _drop_changes(self, connection: Connection) -> None:
        """Unless they are committed. This needs the lock, so it is tried only once."""
        commit, was_blank, was_missing = self._commit, self._was_blank, self._was_missing
        self._commit, self._was_blank, self._was_missing = None, False, False
        connection.note_change()
        if commit:
            commit.abandon()
            commit.edit.close()
        if commit and commit.is_decided:
            return
        with suppress(OSError):
            if was_blank and not connection.marks:
                connection.view.truncate(0)
            elif was_missing:
                connection.remove_file()
