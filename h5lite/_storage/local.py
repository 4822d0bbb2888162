"""Files on a local or mounted disk: existing ones under their lock, and new ones that appear whole."""

from __future__ import annotations

import errno
import os
import stat
import sys
import zlib
from contextlib import suppress
from io import FileIO

from h5lite._errors import LockError
from h5lite._runtime.interrupts import with_clean_up
from h5lite._storage import permissions, platform
from h5lite._storage.access import Access, locking_policy
from h5lite._storage.locks import Claim, NoLocksError
from h5lite._storage.paths import have_same_number, real_name
from h5lite._storage.store import Bytes, Store
from h5lite._storage.syncing import Syncer
from h5lite._storage.waiting_flag import WaitingFlag

_LARGEST_TRANSFER = 1 << 30
_LARGEST_FILLED = 1 << 15  # bytes that a file grows by. More is left sparse
_PRIVATE, _ORDINARY = 0o600, 0o666


class _DiskStore(Store):
    """A FileIO, unlike a bare descriptor, can be closed twice, and never comes to mean another file."""

    _file: FileIO
    _syncer: Syncer
    path: str
    access: Access

    def size(self) -> int:
        """By seeking. After a stat, Linux gives the next write a new time, which the next sync must store too."""
        return self._file.seek(0, os.SEEK_END)

    def read(self, offset: int, size: int) -> bytes:
        data = platform.read_at(self._file.fileno(), min(size, _LARGEST_TRANSFER), offset)
        if 0 < len(data) < size:
            return data + self.read(offset + len(data), size - len(data))
        return data

    def read_into(self, offset: int, target: memoryview) -> int:
        done = 0
        while done < len(target):
            count = platform.read_into_at(self._file.fileno(), target[done : done + _LARGEST_TRANSFER], offset + done)
            if not count:
                break
            done += count
        return done

    def write(self, offset: int, data: Bytes) -> None:
        descriptor, view, done = self._file.fileno(), memoryview(data), 0
        try:
            while done < len(view):
                done += platform.write_at(descriptor, view[done : done + _LARGEST_TRANSFER], offset + done)
        except OSError as error:
            raise self._named(error) from None
        if platform.WRITES_WHILE_SYNCING and self.access.sync == "always":
            self._syncer.note_write(done)

    def truncate(self, size: int) -> None:
        if 0 < (growth := size - self.size()) <= _LARGEST_FILLED:  # or each later sync would wait for an allocation
            self.write(size - growth, bytes(growth))
            return
        try:
            os.ftruncate(self._file.fileno(), size)
        except OSError as error:
            raise self._named(error) from None

    def expect_sync(self) -> None:
        if self.access.sync == "always":
            platform.start_writing(self._file.fileno())

    def sync(self) -> None:
        try:
            self._syncer.sync()
        except OSError as error:
            raise self._named(error) from None

    def _named(self, error: OSError) -> OSError:
        error.filename = self.path
        return error


class LocalStore(_DiskStore):
    """An existing file. The lock that a call takes is held until the store is closed."""

    def __init__(self, path: str, writable: bool, access: Access) -> None:
        named = _regular_file(path)
        self.path, self.access = path, access
        self._file = FileIO(path, "r+" if writable else "r")
        self._syncer = Syncer(self._file)
        self._status = status = os.fstat(self._file.fileno())
        # The second look is for a file that was replaced just before it was opened.
        self._is_numbered = have_same_number(status, named) or have_same_number(status, os.stat(path))
        key = (status.st_dev, status.st_ino) if self._is_numbered else real_name(path)
        flag = WaitingFlag(path, self._file)
        self.claim = Claim(key, self._file, locking_policy(access), access.lock_timeout, flag)

    def begin_call(self, exclusive: bool) -> int:
        changes = super().begin_call(exclusive)
        if exclusive and not platform.REPLACES_OPEN_FILES:
            with suppress(OSError):
                os.unlink(_replacement_of(self.path))
        return changes

    def is_current(self) -> bool:
        try:
            if self._is_numbered:
                return have_same_number(os.stat(self.path), self._status)
            with FileIO(self.path) as named:
                return _stamp(named) == _stamp(self._file)
        except FileNotFoundError:
            return False

    def close(self) -> None:
        self._syncer.stop()
        super().close()


def _regular_file(path: str) -> os.stat_result:
    try:
        status = os.stat(path)
    except FileNotFoundError:  # Windows has several wordings
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path) from None
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENAMETOOLONG):  # a link may come from a system with other rules
            raise
        raise FileNotFoundError(errno.ENOENT, "No file can have this name here", path) from None
    if not stat.S_ISREG(status.st_mode):  # opening a named pipe would hang
        code = errno.EISDIR if stat.S_ISDIR(status.st_mode) else errno.ESPIPE
        raise OSError(code, "This is not a regular file. Give the path of an HDF5 file", path)
    return status


def _stamp(file: FileIO) -> tuple[int, ...]:
    """What tells files apart where their numbers don't."""
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _replacement_of(path: str) -> str:
    """Windows replaces only a closed file, so a writer could slip in before a repack's rename, and be lost.

    So there the new file has a name that every writer knows. One that gets the lock deletes it, and the rename fails.
    """
    folder, name = os.path.split(real_name(path))
    return os.path.join(folder, f".h5lite-{zlib.crc32(os.fsencode(name)):08x}.tmp")


def _create(path: str, flags: int, mode: int) -> FileIO:
    [file] = map(FileIO, map(os.open, [path], [os.O_RDWR | flags], [mode]), ["r+"])  # all in C, or Ctrl-C could leak it
    return file


class DraftStore(_DiskStore):
    """A file that has no name, or a hidden one, until it is complete. Nothing is made before `open`."""

    def __init__(self, path: str, access: Access) -> None:
        self._given, self.path, self.access = path, os.path.realpath(path), access
        self._folder = os.path.dirname(self.path)
        self._hidden = os.path.join(self._folder, f".h5lite-{os.urandom(8).hex()}.tmp")
        self._is_open = self._is_nameless = self._is_replacing = False

    def open(self, *, replacing: bool) -> None:
        """A file that is replacing another gets its permissions, and is at no moment open to more people."""
        self._is_replacing = replacing
        if replacing and not platform.REPLACES_OPEN_FILES:
            self._hidden = _replacement_of(self.path)
        if replacing and os.stat(self.path).st_nlink > 1:
            raise permissions.cannot_keep("other names (hard links)")
        try:
            os.stat(os.path.dirname(self._given))  # realpath passes over what is missing in `missing/../a.h5`
            self._file = self._open_nameless() or self._open_hidden()
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "The file's folder does not exist. Create it", self._given) from None
        except OSError as error:
            raise self._named(error) from None
        self._syncer = Syncer(self._file)
        self._is_open = True
        if sys.platform != "win32" and replacing:
            permissions.copy_permissions(self.path, self._file.fileno())

    @property
    def _mode(self) -> int:
        return _PRIVATE if self._is_replacing else _ORDINARY

    def _open_nameless(self) -> FileIO | None:
        """Where the system allows, a killed writer leaves no litter."""
        if sys.platform == "linux" and os.path.isdir("/proc/self/fd"):
            with suppress(OSError):
                file = _create(self._folder, os.O_TMPFILE, self._mode)
                self._is_nameless = True
                return file
        return None

    def _open_hidden(self) -> FileIO:
        if sys.platform == "win32" and self._is_replacing:
            permissions.create_like(self.path, self._hidden)
            return FileIO(self._hidden, "r+")
        return _create(self._hidden, os.O_CREAT | os.O_EXCL, self._mode)

    def publish(self) -> None:
        """Give the file its name. Unless it is replacing one, FileExistsError means that another writer was first."""
        is_durable = self.access.sync != "never"
        if is_durable:
            self.sync()
        if self._is_nameless:  # src_dir_fd makes Python call linkat, which alone can follow the link in /proc
            descriptor = self._file.fileno()
            name = self._hidden if self._is_replacing else self.path
            os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor)
        self._syncer.stop()
        self._file.close()
        if self._is_replacing:
            self._replace()
        elif not self._is_nameless:
            self._name_without_replacing()
        if is_durable:
            platform.sync_folder(self._folder)

    def _replace(self) -> None:
        try:
            os.replace(self._hidden, self.path)
        except (PermissionError, FileNotFoundError) as error:
            if platform.REPLACES_OPEN_FILES:
                raise
            raise LockError(
                "the file is or was just open elsewhere, so Windows can't replace it. Close it there, or give `to_file`"
            ) from error

    def _name_without_replacing(self) -> None:
        if sys.platform == "win32":
            os.rename(self._hidden, self.path)  # there, this never replaces
            return
        try:
            os.link(self._hidden, self.path)
        except OSError:  # FAT and some network shares have no hard links
            self._replace_placeholder()
        else:
            os.unlink(self._hidden)

    def _replace_placeholder(self) -> None:
        """Take the name with an empty file, and replace that unless another writer has filled it meanwhile."""
        FileIO(self.path, "x").close()
        placeholder = LocalStore(self.path, True, self.access)

        def replace() -> None:
            with suppress(NoLocksError):  # then no other writer can fill it either
                placeholder.begin_call(True)
            if placeholder.size() or not placeholder.is_current():
                raise FileExistsError(self.path)
            os.replace(self._hidden, self.path)

        with_clean_up(replace, placeholder.close)

    def close(self) -> None:
        if self._is_open:
            self._syncer.stop()
            self._file.close()
        with suppress(OSError):  # it has been named, or was never made
            os.unlink(self._hidden)
