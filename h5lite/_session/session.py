"""How calls reach a file: each under the lock, and each edit as one transaction.

Outside a `with` block a session holds nothing between calls. Inside one it keeps its connection.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TypeVar

from h5lite._edit.file_state import clear_dead_marks
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ExistsError, FormatError, SettingError, UnsupportedError
from h5lite._session.commits import Change, build, fill_blank, make_empty, run_in_place
from h5lite._session.connection import Connection
from h5lite._storage.access import DEFAULT_ACCESS, Access, for_one_call, setting_that_needs_a_block
from h5lite._storage.location import Location
from h5lite._structures.volume import Volume

Result = TypeVar("Result")

_SWMR_ATTEMPTS = 10  # a reader that takes no turns with the writer can catch a header halfway


class Session:
    def __init__(self, location: Location, access: Access = DEFAULT_ACCESS, read_only: bool = False) -> None:
        self.location, self.access, self.read_only = location, access, read_only
        self._needs_block = None if access is DEFAULT_ACCESS else setting_that_needs_a_block(access, read_only)
        self._one_call = for_one_call(access, read_only) if self._needs_block else access
        self._block: _Block | None = None
        self._has_written = False

    def beside(self, location: Location) -> Session:
        """For a second file that one call on this one writes to. It gets the same settings."""
        return Session(location, for_one_call(self.access, False))

    def _call(self, exclusive: bool, use: Callable[[Connection], Result]) -> Result:
        with About(file=self.location.label):
            if exclusive:
                self._begin_writing()
            try:
                block = self._block
                if block and block.process == os.getpid():  # a forked child is not in its parent's block
                    with block.guard:
                        if block.depth:
                            return block.connection.call(exclusive, use)
                return Connection(self.location, self._one_call).call(exclusive, use)
            except MemoryError as error:
                raise _out_of_memory() from error

    def _begin_writing(self) -> None:
        if self.read_only:
            raise UnsupportedError("the file is open for reading only. Open a local file with mode 'r+' to change it")
        self._has_written = True

    def _check_block(self) -> None:
        if self._needs_block and not self._block:
            error = SettingError(f"{self._needs_block} keeps state between calls. Use the handle in a `with` block")
            raise About(file=self.location.label).tell(error)

    def read(self, look: Callable[[Volume], Result]) -> Result:
        """Look at the file under the shared lock. A SWMR reader may have to look again."""
        self._check_block()
        return self._patiently(lambda connection: look(connection.own_volume()))

    def read_once(self, look: Callable[[Volume], Result]) -> Result:
        """Like `read`, for a look that can't be repeated."""
        self._check_block()
        return self._call(False, lambda connection: look(connection.own_volume()))

    def _patiently(self, use: Callable[[Connection], Result]) -> Result:
        for attempt in range(_SWMR_ATTEMPTS - 1 if self.access.swmr and self.read_only else 0):
            with suppress(FormatError):
                return self._call(False, use)
            time.sleep(0.001 * 2**attempt)
        return self._call(False, use)

    @contextmanager
    def reading(self) -> Iterator[Volume]:
        """For a command, which ends with its process. It ignores a block, and Ctrl-C may leave the lock held."""
        with About(file=self.location.label), closing(Connection(self.location, self._one_call)) as connection:
            connection.begin_call(False)
            yield connection.own_volume()

    def edit(
        self, change: Change, *, create: bool = True, settle: Callable[[Transaction, int], None] | None = None
    ) -> None:
        """Make one atomic change. It may be run twice, if another writer creates the file meanwhile.

        If the change's own new blocks alone keep free space from being cut off, `settle` is asked to move them.
        """

        def edit(connection: Connection) -> None:
            if create and not connection.view.size():
                fill_blank(connection, change)
                return
            done = run_in_place(connection, change)
            if settle and (stranded := done.stranded_bytes):
                with suppress(OSError):
                    run_in_place(connection, lambda edit: settle(edit, stranded))

        self._check_block()
        if not (create and self._create(change)):
            self._call(True, edit)

    def _create(self, change: Change) -> bool:
        """False if the file exists."""
        if not self.is_yet_to_be_created:
            return False
        try:
            self._build(change)
        except FileExistsError:
            return False
        if self._block:
            self._call(True, Connection.raise_marks)
        return True

    def _build(self, change: Change, user_block: bytes = b"", replacing: Connection | None = None) -> None:
        with About(file=self.location.label):
            self._begin_writing()
            try:
                build(self.location, self.access, change, user_block, replacing)
            except MemoryError as error:
                raise _out_of_memory() from error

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
        self._call(is_in_place, rebuild)
        if is_in_place and self._block:
            self._call(True, lambda connection: None)  # lock the new file

    def _create_new(self, change: Change, user_block: bytes = b"") -> bool:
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

    def open_as(self, mode: str) -> None:
        """Do what one of h5py's modes does at opening."""

        def check(connection: Connection) -> bool:
            if not connection.view.size():
                return False
            connection.writable_volume()
            self.location.open(True, self.access).close()  # fail now if writing isn't allowed
            return True

        def start(connection: Connection) -> None:
            if mode == "w" or not connection.view.size():
                make_empty(connection)

        if mode == "r":
            self._patiently(Connection.own_volume)
        elif mode == "x":
            if not self._create_new(_no_change):
                error = _FileExistsError("the file exists, and mode 'x' only creates. Use mode 'a' to add to it")
                raise About(file=self.location.label).tell(error)
        elif not (mode != "r+" and self._create(_no_change)) and (mode == "w" or not self._call(False, check)):
            self._call(True, start)

    def clear_marks(self) -> None:
        def clear(connection: Connection) -> None:
            connection.check_no_live_writer()
            volume = connection.unchecked_volume()
            if volume.superblock.marks:
                clear_dead_marks(volume)

        self._call(True, clear)

    def sync(self) -> None:
        if self._has_written and not self.is_yet_to_be_created:
            self._call(True, Connection.sync)

    def enter_block(self, will_write: bool) -> None:
        needs_marks = will_write and bool(self.access.swmr or self.access.page_buffer)
        if not (self._block and self._block.process == os.getpid()):
            self._block = _Block(Connection(self.location, self.access, is_kept=True))
        block = self._block
        try:
            block.depth += 1
            if not self.is_yet_to_be_created:
                self._call(needs_marks, Connection.raise_marks if needs_marks else lambda connection: None)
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
        if block.process == os.getpid():  # a forked child mustn't write out its parent's buffers
            with block.guard, About(file=self.location.label):
                block.connection.close()
        self._block = None

    @property
    def is_in_block(self) -> bool:
        return self._block is not None

    @property
    def is_yet_to_be_created(self) -> bool:
        return not self.read_only and self.location.path is not None and not os.path.exists(self.location.path)


class _Block:
    """A `with` block, and those nested in it. Threads that share it use its connection one at a time."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.depth = connection, 0
        self.guard, self.process = threading.RLock(), os.getpid()


class _FileExistsError(ExistsError, FileExistsError):
    """h5py's mode "x" raises FileExistsError."""


def _no_change(edit: Transaction) -> None:
    pass


def _out_of_memory() -> UnsupportedError:
    return UnsupportedError("there is not enough memory for this, within max_read_bytes. Work on a part at a time")
