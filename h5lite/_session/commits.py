"""Running a change as one transaction: on a file as it is, on one with no bytes, or on one yet to be named."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext, suppress

from h5lite._edit.commit import Commit
from h5lite._edit.file_state import write_empty_file
from h5lite._edit.transaction import Transaction
from h5lite._errors import FormatError, UnsupportedError
from h5lite._format.superblock import SWMR_MARK
from h5lite._runtime.interrupts import with_clean_up
from h5lite._session.connection import Connection
from h5lite._storage import platform
from h5lite._storage.access import Access
from h5lite._storage.local import DraftStore
from h5lite._storage.location import Location
from h5lite._storage.store import Store
from h5lite._structures.volume import Volume, find_superblock

Work = Callable[[Transaction], object]


def build(location: Location, access: Access, change: Work, user_block: bytes, replacing: Connection | None) -> None:
    """Make a file out of sight, and then name it. FileExistsError means that another writer was first."""
    assert location.path is not None
    draft = DraftStore(location.path, access)

    def work() -> None:
        draft.open(replacing=replacing is not None)
        write_empty_file(draft, _no_barrier, user_block)
        volume = Volume(draft, *find_superblock(draft), location, access, _NO_OTHERS)
        _run(Commit(Transaction(volume), _no_barrier), change)
        if replacing and not platform.REPLACES_OPEN_FILES:
            draft.sync()  # now, so that the file is without its lock only for an instant
            replacing.let_go()
        draft.publish()

    with_clean_up(work, draft.close)


def make_empty(connection: Connection, user_block: bytes) -> None:
    """Make it an empty HDF5 file, whatever it holds, unless a writer that the lock doesn't keep out is at work."""
    connection.check_no_live_writer()
    with suppress(FormatError, UnsupportedError):
        if connection.unchecked_volume().superblock.marks & SWMR_MARK:
            connection.writable_volume()
    connection.note_change()
    write_empty_file(connection.view, connection.barrier, user_block)


def fill_blank(connection: Connection, change: Work, user_block: bytes = b"") -> None:
    """Make a file of no bytes an HDF5 file, and change that. If the change fails, it has no bytes again."""
    try:
        connection.note_change()
        write_empty_file(connection.view, connection.barrier, user_block)
        run_in_place(connection, change)
    except BaseException:
        if not connection.marks:
            connection.view.truncate(0)
        raise


def run_in_place(connection: Connection, change: Work) -> Commit:
    commit = begin_commit(connection, spans_calls=False)
    _run(commit, change)
    connection.note_change()  # the change may have read the file through this connection
    return commit


def begin_commit(connection: Connection, spans_calls: bool) -> Commit:
    connection.raise_marks()
    volume = connection.mended_volume()
    connection.note_change()
    return Commit(Transaction(volume, spans_calls), connection.barrier)


def _run(commit: Commit, change: Work) -> None:
    try:
        change(commit.edit)
        commit.run()
    except BaseException:
        commit.abandon()
        raise
    finally:
        commit.edit.close()


class _NoOtherFiles:
    """A file that is still being built is only written to."""

    def store(self, location: Location) -> Store:
        raise FileNotFoundError(location.label)

    def volume(self, location: Location) -> Volume:
        raise FileNotFoundError(location.label)

    def scope(self) -> nullcontext[None]:
        return nullcontext()


_NO_OTHERS = _NoOtherFiles()


def _no_barrier() -> None:
    pass
