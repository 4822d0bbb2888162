"""How calls reach a file: each under the lock, and each edit as one transaction.

Outside a `with` block a session holds nothing between calls. Inside one it keeps its connection.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from types import TracebackType
from typing import TypeVar

from h5lite._edit.file_state import clear_dead_marks
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ExistsError, FormatError, SettingError, UnsupportedError
from h5lite._session.commits import Work, build, fill_blank, make_empty, run_in_place
from h5lite._session.connection import Connection
from h5lite._session.connector import Connector
from h5lite._session.open_transaction import open_transaction
from h5lite._session.transaction_block import TransactionBlock
from h5lite._storage.access import DEFAULT_ACCESS, Access, for_one_call, setting_that_needs_a_block
from h5lite._storage.location import Location
from h5lite._structures.volume import Volume

Result = TypeVar("Result")

_SWMR_ATTEMPTS = 10  # a reader that takes no turns with the writer can catch a header halfway


class Session:
    def __init__(self, location: Location, access: Access = DEFAULT_ACCESS, read_only: bool = False) -> None:
        self.location, self.access, self.read_only = location, access, read_only
        self._needs_block = None if access is DEFAULT_ACCESS else setting_that_needs_a_block(access, read_only)
        one_call = for_one_call(access, read_only) if self._needs_block else access
        self._connector = Connector(location, access, one_call)
        self._has_written = self._must_exist = False

    def beside(self, location: Location) -> Session:
        """For a second file that one call on this one writes to. It gets the same settings."""
        return Session(location, for_one_call(self.access, False))

    def _call(self, exclusive: bool, use: Callable[[Connection], Result]) -> Result:
        with _Telling(file=self.location.label):
            if exclusive:
                self._begin_writing()
            if not open_transaction(self.location):
                return self._connector.call(exclusive, use)
            if exclusive:
                raise UnsupportedError("this can't be part of a transaction. Do it before or after the transaction")
            return self._connector.for_one_call().call(False, use)

    def _begin_writing(self) -> None:
        if self.read_only:
            raise UnsupportedError("the file is open for reading only. Open a local file with mode 'r+' to change it")
        self._has_written = True

    def _check_block(self) -> None:
        if self._needs_block and not self.is_in_block:
            error = SettingError(f"{self._needs_block} keeps state between calls. Use the handle in a `with` block")
            raise About(file=self.location.label).tell(error)

    def read(self, look: Callable[[Volume], Result]) -> Result:
        """Look at the file under the shared lock. A SWMR reader may have to look again."""
        if self.access.swmr and self.read_only and not open_transaction(self.location):
            self._check_block()
            return self._patiently(lambda connection: look(connection.own_volume()))
        return self.read_once(look)

    def read_once(self, look: Callable[[Volume], Result]) -> Result:
        """Like `read`, for a look that can't be repeated."""
        self._check_block()
        if transaction := open_transaction(self.location):
            with _Telling(file=self.location.label):
                return transaction.read(look)
        return self._call(False, lambda connection: look(connection.own_volume()))

    def _patiently(self, use: Callable[[Connection], Result]) -> Result:
        retries = _SWMR_ATTEMPTS - 1 if self.access.swmr and self.read_only else 0
        for attempt in range(retries):
            with suppress(FormatError):
                return self._call(False, use)
            time.sleep(0.001 * 2**attempt)
        return self._call(False, use)

    @contextmanager
    def reading(self) -> Iterator[Volume]:
        """For a command, which ends with its process. It ignores a block, and Ctrl-C may leave the lock held."""
        with About(file=self.location.label), closing(self._connector.for_one_call()) as connection:
            connection.begin_call(False)
            yield connection.own_volume()

    def edit(
        self,
        change: Work,
        *,
        create: bool = True,
        user_block: bytes = b"",
        settle: Callable[[Transaction, int], None] | None = None,
    ) -> None:
        """Make one atomic change. It may be run twice, if another writer creates the file meanwhile.

        `user_block` starts the file if this creates it. If the change's own new blocks alone keep free space from being
        cut off, `settle` is asked to move them.
        """

        def edit(connection: Connection) -> None:
            if create and not connection.view.size():
                fill_blank(connection, change, user_block)
                return
            commit = run_in_place(connection, change)
            if settle and (stranded := commit.stranded_bytes):
                with suppress(OSError):
                    run_in_place(connection, lambda edit: settle(edit, stranded))

        self._check_block()
        if transaction := open_transaction(self.location):
            with _Telling(file=self.location.label):
                self._begin_writing()
                transaction.change(change)
            return
        while not (create and self._create(change, user_block)):
            try:
                self._call(True, edit)
                return
            except FileNotFoundError:  # a failed transaction removes the file that it made
                if not (create and self.is_yet_to_be_created):
                    raise

    def transaction(self, user_block: bytes = b"") -> AbstractContextManager[None]:
        """Make one commit of all that this thread does to the file meanwhile. Within another, it is a savepoint."""
        self._check_block()
        with About(file=self.location.label):
            self._begin_writing()
        return TransactionBlock(
            self.location,
            self._connector,
            user_block,
            create=lambda: self._create(_no_change, user_block),
            is_missing=lambda: self.is_yet_to_be_created,
        )

    def _create(self, change: Work, user_block: bytes = b"") -> bool:
        """False if the file exists."""
        if not self.is_yet_to_be_created:
            return False
        try:
            self._build(change, user_block)
        except FileExistsError:
            return False
        if self.is_in_block:
            self._call(True, Connection.raise_marks)
        return True

    def _build(self, change: Work, user_block: bytes = b"", replacing: Connection | None = None) -> None:
        with _Telling(file=self.location.label):
            self._begin_writing()
            build(self.location, self.access, change, user_block, replacing)

    def rebuild(self, target: Session, fill: Callable[[Volume, Transaction], None]) -> None:
        """Make `target` a new file with this one's user block, filled from this one. It may be this one."""
        is_in_place = target.location.is_same(self.location)

        def rebuild(connection: Connection) -> None:
            if is_in_place:
                connection.check_no_live_writer()
                if self.location.path is None:
                    raise UnsupportedError("a file is repacked in place by renaming. Give a path, or `to_file`")
            source = connection.writable_volume() if is_in_place else connection.own_volume()
            user_block = source.store.read(0, source.base)
            if is_in_place:
                target._build(lambda edit: fill(source, edit), user_block, connection)
            elif not target._create_new(lambda edit: fill(source, edit), user_block):
                raise ExistsError(f"{target.location.label} exists. Remove it, or choose another name for `to_file`")

        self._check_block()
        if open_transaction(self.location):
            error = UnsupportedError("a file can't be repacked in a transaction. Repack it after the transaction")
            raise About(file=self.location.label).tell(error)
        self._call(is_in_place, rebuild)
        if is_in_place and self.is_in_block:
            self._call(True, lambda connection: None)  # lock the new file

    def _create_new(self, change: Work, user_block: bytes = b"") -> bool:
        """False, without waiting for any lock, if the file exists. A file object counts as missing while empty."""

        def fill(connection: Connection) -> bool:
            is_blank = not connection.view.size()
            if is_blank:
                fill_blank(connection, change, user_block)
            return is_blank

        if self.location.path is None:
            return self._call(True, fill)
        with suppress(FileExistsError):
            if not os.path.exists(self.location.path):
                self._build(change, user_block)
                return True
        return False

    def open_as(self, mode: str, user_block: bytes = b"") -> None:
        """Do what one of h5py's modes does at opening. `user_block` starts the file if this creates or empties it."""

        def start(connection: Connection) -> None:
            if mode == "w" or not connection.view.size():
                make_empty(connection, user_block)

        self._must_exist = mode == "r+"
        if mode == "r":
            self._patiently(Connection.own_volume)
        elif mode == "x":
            if not self._create_new(_no_change, user_block):
                error = _FileExistsError("the file exists, and mode 'x' only creates. Use mode 'a' to add to it")
                raise About(file=self.location.label).tell(error)
        elif not self._create(_no_change, user_block) and (mode == "w" or not self._call(False, self._is_ready)):
            self._call(True, start)

    def _is_ready(self, connection: Connection) -> bool:
        """Whether it is an HDF5 file already. It fails now if that can't be written."""
        if not connection.view.size():
            return False
        connection.writable_volume()
        self.location.open(True, self.access).close()
        return True

    def clear_marks(self) -> None:
        def clear(connection: Connection) -> None:
            connection.check_no_live_writer()
            if connection.unchecked_volume().superblock.marks:
                connection.finish_interrupted_commit()
                clear_dead_marks(connection.unchecked_volume())

        self._call(True, clear)

    def sync(self) -> None:
        if self._has_written and not self.is_yet_to_be_created:
            self._call(True, Connection.sync)

    def enter_block(self, will_write: bool) -> None:
        def take_lock() -> None:
            if self.is_yet_to_be_created or open_transaction(self.location):
                return
            if will_write and (self.access.swmr or self.access.page_buffer):
                self._call(True, Connection.raise_marks)
            else:
                self._call(False, lambda connection: None)

        self._connector.enter_block(take_lock)

    def leave_block(self, every: bool = False) -> None:
        """With `every`, this can be repeated if it was interrupted."""
        with About(file=self.location.label):
            self._connector.leave_block(every)

    @property
    def is_in_block(self) -> bool:
        return self._connector.is_in_block

    @property
    def is_yet_to_be_created(self) -> bool:
        if self.read_only or self._must_exist:
            return False
        return self.location.path is not None and not os.path.exists(self.location.path)


class _FileExistsError(ExistsError, FileExistsError):
    """h5py's mode "x" raises FileExistsError."""


def _no_change(edit: Transaction) -> None:
    pass


class _Telling(About):
    """Also turns a lack of memory into an error that names the file."""

    __slots__ = ()

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, MemoryError):
            cause = "there is not enough memory for this, within max_read_bytes. Work on a part at a time"
            raise self.tell(UnsupportedError(cause)) from error
        super().__exit__(kind, error, traceback)
