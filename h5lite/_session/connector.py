"""Which connection a call gets: one of its own, or the one that a `with` block keeps."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TypeVar

from h5lite._session.connection import Connection
from h5lite._storage.access import Access
from h5lite._storage.location import Location

Result = TypeVar("Result")


class _Block:
    """A `with` block, and those nested in it. Threads that share it use its connection one at a time."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.depth = connection, 0
        self.borrower: object = None  # the transaction that has its connection
        self.guard, self.process = threading.RLock(), os.getpid()


class Connector:
    def __init__(self, location: Location, access: Access, one_call: Access) -> None:
        """`one_call` is `access` without the settings that need a block."""
        self._location, self._access, self._one_call = location, access, one_call
        self._block: _Block | None = None

    @property
    def is_in_block(self) -> bool:
        return self._block is not None

    def _own_block(self) -> _Block | None:
        """A forked child is not in its parent's block, and mustn't write out its buffers."""
        block = self._block
        return block if block and block.process == os.getpid() else None

    def for_one_call(self) -> Connection:
        return Connection(self._location, self._one_call)

    def _with_connection(self, use: Callable[[_Block | None], Result]) -> Result:
        """Use the block, in this thread's turn, or else none."""
        while block := self._own_block():
            with block.guard:
                if not block.depth:
                    break
                if block.borrower is None:
                    return use(block)
            self.for_one_call().call(False, lambda connection: None)  # wait for the transaction, as for any writer
        return use(None)

    def call(self, exclusive: bool, use: Callable[[Connection], Result]) -> Result:
        return self._with_connection(
            lambda block: (block.connection if block else self.for_one_call()).call(exclusive, use)
        )

    def lend(self, borrower: object) -> Connection:
        """A connection for a transaction. `take_back` must follow, even if this fails."""

        def lend(block: _Block | None) -> Connection:
            if block is None:
                return self.for_one_call()
            block.connection.check_idle()
            block.borrower = borrower
            return block.connection

        return self._with_connection(lend)

    def take_back(self, borrower: object) -> None:
        block = self._own_block()
        if block and block.borrower is borrower:
            block.borrower = None
        if block and not block.depth:  # the handle was closed meanwhile
            self.leave_block()

    def enter_block(self, prepare: Callable[[], None]) -> None:
        block = self._block = self._own_block() or _Block(Connection(self._location, self._access, is_kept=True))
        try:
            block.depth += 1
            prepare()
        except BaseException:
            self.leave_block()
            raise

    def leave_block(self, every: bool = False) -> None:
        """With `every`, this can be repeated if it was interrupted."""
        block = self._block
        if block is None:
            return
        block.depth = 0 if every else max(0, block.depth - 1)
        if block.depth:
            return
        if self._own_block():
            if block.borrower is not None:
                return
            with block.guard:
                block.connection.close()
        self._block = None
