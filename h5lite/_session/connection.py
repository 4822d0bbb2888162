"""One use of a file, from taking the lock to letting it go, with the buffers and marks that its settings ask for."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeVar

from h5lite._edit.commit import finish_interrupted
from h5lite._edit.file_state import set_marks
from h5lite._errors import About, FileMarkedInUseError, FormatError, SettingError
from h5lite._format.superblock import SWMR_MARK, WRITE_MARK
from h5lite._runtime.interrupts import with_clean_up
from h5lite._storage import platform
from h5lite._storage.access import Access
from h5lite._storage.buffers import Mirror, PageBuffer
from h5lite._storage.linked import Shelf
from h5lite._storage.location import Location
from h5lite._storage.locks import nested_write_error
from h5lite._storage.store import Store
from h5lite._structures.cache_image import with_cache_image
from h5lite._structures.extension import file_space
from h5lite._structures.redo import with_redo
from h5lite._structures.volume import Volume, find_superblock

Result = TypeVar("Result")

_CLOSED = Store()
_NOTHING = -1  # less than False, for reading, and True, for writing


class Connection:
    """It lasts for one call or, if it is kept, until it is closed. It also opens the files that this one leads to."""

    def __init__(self, location: Location, access: Access, is_kept: bool = False) -> None:
        self.location, self.access, self._is_kept = location, access, is_kept
        self._raw = self.view = _CLOSED  # the file, and the file through the buffers
        self._mirror: Mirror | None = None
        self._volume: Volume | None = None
        self._changes: int | None = None  # the store's count when the caches were last known to be good
        self._others: dict[object, Connection] = {}
        self._root: Connection | None = None
        self._opened_for: int = _NOTHING
        self._is_in_call = self._is_exclusive = self._is_unsynced = False
        self.marks = 0  # the ones that this connection has raised

    def call(self, exclusive: bool, use: Callable[[Connection], Result]) -> Result:
        """Use the file in this thread's turn, under the lock."""
        if exclusive:
            self.check_idle()
        if self._is_in_call:  # as when a handle's dataset is written through the same handle
            return use(self)

        def work() -> Result:
            self.begin_call(exclusive)
            return use(self)

        return with_clean_up(work, self.end_call)

    def check_idle(self) -> None:
        if self._is_in_call:
            raise nested_write_error()

    def begin_call(self, exclusive: bool) -> None:
        if self._is_exclusive or (self.access.swmr and not self.marks):
            self._volume = None
        self._is_in_call, self._is_exclusive = True, exclusive
        if exclusive > self._opened_for:
            self._open(exclusive)
        changes = self._raw.begin_call(exclusive)
        while not self._raw.is_current():  # a repack has renamed another file into place
            self._open(exclusive)
            changes = self._raw.begin_call(exclusive)
        if changes != self._changes or (self._mirror and not self._mirror.is_faithful):
            self._volume = None
            if self._mirror:
                self._mirror.load()
            self._changes = changes

    def _open(self, writable: bool) -> None:
        # First, so that a refusal costs a block nothing.
        if self._root:
            store = self._root._shelf.open(self.location, self.access)
        else:
            store = self.location.open(writable, self.access)
        if self._raw is not _CLOSED:
            self.let_go()
        is_mirrored = self.access.memory == "mirrored" or store.is_write_only
        self._mirror = Mirror(store) if is_mirrored else None
        self._raw, self.view, self._opened_for = store, self._mirror or store, writable

    def end_call(self) -> None:
        if not self._is_kept:
            self.close()
            return
        self._close_others()
        if self._raw.claim:
            self._raw.claim.end_call()
        self._is_in_call = False

    def close(self) -> None:
        self._close_others()
        self.let_go()

    def let_go(self) -> None:
        """Close the file. A kept connection opens it again at its next call."""
        try:
            if self.marks or self._is_unsynced:
                self._finish_writing()
        except Exception:  # the mark stays up. After Ctrl-C, on the other hand, a second attempt finishes the job
            self._release()
            raise
        self._release()

    def _finish_writing(self) -> None:
        if isinstance(self.view, PageBuffer):
            self.view.flush()
        if self._is_unsynced and self.access.sync == "on_close":
            self.sync()
        if self.marks:
            self.view = self._raw
            if (volume := self.unchecked_volume()).superblock.marks:
                set_marks(volume, 0)

    def _release(self) -> None:
        self._opened_for, self.marks, self._is_unsynced = _NOTHING, 0, False
        self._changes = self._volume = self._mirror = None
        self._raw.close()
        self._raw = self.view = _CLOSED

    def remove_file(self) -> None:
        """Under the lock, so that a writer that waits finds it gone."""
        assert self.location.path is not None
        if not platform.REPLACES_OPEN_FILES:
            self.let_go()
        os.unlink(os.path.realpath(self.location.path))
        self.let_go()

    @cached_property
    def _shelf(self) -> Shelf:
        return Shelf()

    def barrier(self) -> None:
        if self.access.sync == "always":
            self.view.sync()

    def sync(self) -> None:
        self.view.sync()
        if self.location.path and self.access.sync == "never":  # the file's name may be new
            platform.sync_folder(os.path.dirname(os.path.realpath(self.location.path)))
        self._is_unsynced = False

    def unchecked_volume(self) -> Volume:
        return Volume(self.view, *find_superblock(self.view), self.location, self.access, self._root or self)

    def own_volume(self) -> Volume:
        """The file, for reading."""
        if self._volume is None:
            volume = self.unchecked_volume()
            superblock = volume.superblock
            if superblock.marks and not self.marks:
                _check_marks(superblock.marks, self.access)
            if not 0 < superblock.end <= volume.end and not superblock.marks:
                raise FormatError(
                    f"the file is truncated: it has {volume.end + volume.base:,} of its "
                    f"{superblock.end + volume.base:,} bytes. Copy or download it again"
                )
            volume = with_cache_image(with_redo(volume))
            volume.chunk_caches = {} if self._is_kept else None
            self._volume = volume
        return self._volume

    def writable_volume(self) -> Volume:
        """The file, unless another writer has marked it."""
        volume = self.own_volume()
        if volume.superblock.marks and not self.marks:
            raise _marked(volume.superblock.marks)
        return volume

    def mended_volume(self) -> Volume:
        """The file, once any commit that a crash interrupted is finished. Needs an exclusive call."""
        if self.writable_volume().has_redo_record:
            self.finish_interrupted_commit()
        return self.writable_volume()

    def finish_interrupted_commit(self) -> None:
        self.note_change()
        finish_interrupted(self.unchecked_volume(), self.barrier)

    def note_change(self) -> None:
        self._volume, self._is_unsynced = None, True

    def check_no_live_writer(self) -> None:
        """The lock keeps out other processes' writers, but not this one's."""
        if self.marks or (self._raw.claim and self._raw.claim.is_marked_by_another):
            raise FileMarkedInUseError("this program has marked the file, and is writing it. Leave that `with` block")

    def raise_marks(self) -> None:
        """Become the SWMR writer, or start the page buffer, if the settings ask for it. Needs an exclusive call."""
        access, claim = self.access, self._raw.claim
        if not (access.swmr or access.page_buffer):
            return
        assert claim is not None
        volume = self.mended_volume()
        if not volume.superblock.marks:
            space = file_space(volume)
            if space.is_paged and 0 < access.page_buffer < space.page_size:
                raise SettingError(
                    f"page_buffer can't hold one of this file's pages. Give at least {space.page_size} bytes"
                )
            marks = WRITE_MARK | SWMR_MARK if access.swmr else WRITE_MARK
            self.marks, claim.has_marked, self._volume = marks, True, None
            try:
                set_marks(volume, self.marks)
            except SettingError:
                self.marks, claim.has_marked = 0, False
                raise
        if access.swmr:
            claim.stop_locking()
        elif not isinstance(self.view, PageBuffer):
            self._volume, self.view = None, PageBuffer(self.view, access.page_buffer)

    def _other(self, location: Location) -> Connection:
        other = self._others.get(location.key)
        if other is None:
            other = self._others[location.key] = Connection(location, self.access)
            other._root = self
            try:
                other.begin_call(False)
            except Exception:
                self._close_others(len(self._others) - 1)
                raise
        return other

    def store(self, location: Location) -> Store:
        return self._other(location).view

    def volume(self, location: Location) -> Volume:
        with About(file=f"{self.location.label}: the linked file {location.label}"):
            return (self if location.is_same(self.location) else self._other(location)).own_volume()

    def scope(self) -> _Scope:
        return _Scope(self, len(self._others))

    def _close_others(self, kept: int = 0) -> None:
        while len(self._others) > kept:
            last = next(reversed(self._others))
            self._others[last].close()
            del self._others[last]


class _Scope(NamedTuple):
    """Closes the files that were opened in it."""

    connection: Connection
    kept: int

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        self.connection._close_others(self.kept)


def _check_marks(marks: int, access: Access) -> None:
    if not (access.swmr if marks & SWMR_MARK else access.write_mark == "snapshot"):
        raise _marked(marks)


def _marked(marks: int) -> FileMarkedInUseError:
    clear = "if the writer is dead, remove the mark with h5_clear or `h5lite clear`"
    if marks & SWMR_MARK:
        return FileMarkedInUseError(
            "a SWMR writer has marked this file. Follow it with h5_open(file, 'r', access=Access(swmr=True)), "
            f'since write_mark="snapshot" does not apply; or, {clear}'
        )
    return FileMarkedInUseError(
        "a writer has marked this file as open, so its last changes may be incomplete. "
        f'Read it as it stands with Access(write_mark="snapshot"); or, {clear}'
    )
