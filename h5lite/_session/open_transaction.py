"""A transaction that spans calls. Whatever its thread does to the file joins it, through any handle or verb."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from h5lite._edit.transaction import Transaction
from h5lite._storage.location import Location
from h5lite._storage.locks import nested_write_error
from h5lite._structures.volume import Volume

Result = TypeVar("Result")


class _OnThisThread(threading.local):
    transactions: tuple[OpenTransaction, ...] = ()


_open = _OnThisThread()


def open_transaction(location: Location) -> OpenTransaction | None:
    """The one that this thread has on the file, if any. A forked child is not in its parent's."""
    for transaction in _open.transactions:
        own = transaction.edit.volume.location
        if transaction.process == os.getpid() and (own is location or own.is_same(location)):
            return transaction
    return None


def is_in_transaction() -> bool:
    """Whether this thread has one open on any file."""
    return any(transaction.process == os.getpid() for transaction in _open.transactions)


class OpenTransaction:
    def __init__(self, edit: Transaction) -> None:
        self.edit, self.process = edit, os.getpid()
        self._is_in_call = False

    def let_calls_join(self) -> None:
        _open.transactions += (self,)

    def close(self) -> None:
        _open.transactions = tuple(other for other in _open.transactions if other is not self)

    def read(self, look: Callable[[Volume], Result]) -> Result:
        volume, was_in_call = self.edit.volume, self._is_in_call
        try:
            self._is_in_call = True
            if was_in_call:
                return look(volume)
            with volume.others.scope():
                return look(volume)
        finally:
            self._is_in_call = was_in_call

    def change(self, change: Callable[[Transaction], object]) -> None:
        def call(volume: Volume) -> None:
            with self.edit.savepoint():
                change(self.edit)

        self._check_idle()
        self.read(call)

    def savepoint(self) -> AbstractContextManager[None]:
        self._check_idle()
        return self.edit.savepoint()

    def _check_idle(self) -> None:
        if self._is_in_call:
            raise nested_write_error()
