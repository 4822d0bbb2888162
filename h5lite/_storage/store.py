"""The interface to a file's bytes, and its form for a caller's binary file object."""

from __future__ import annotations

import errno
import io
import os
import threading
from collections.abc import Callable, Sequence
from typing import IO, TypeAlias, TypeVar

from h5lite._errors import UnsupportedError
from h5lite._storage import platform
from h5lite._storage.access import DEFAULT_ACCESS, Access
from h5lite._storage.locks import Claim, nested_write_error

Bytes: TypeAlias = bytes | bytearray | memoryview
Result = TypeVar("Result")


def pages_of(offset: int, size: int, page_size: int) -> range:
    """The numbers of the pages that hold these bytes."""
    if size <= 0:
        return range(0)
    last = offset + size - 1
    return range(offset // page_size, last // page_size + 1)


class Store:
    """Positioned reads and writes. Reads may come from several threads, and are short only at the end."""

    claim: Claim | None = None  # how its calls take turns, if anybody can change the file
    is_write_only = False

    def size(self) -> int:
        raise NotImplementedError

    def read(self, offset: int, size: int) -> bytes:
        raise NotImplementedError

    def read_into(self, offset: int, target: memoryview) -> int:
        data = self.read(offset, len(target))
        target[: len(data)] = data
        return len(data)

    def prefetch(self, ranges: Sequence[tuple[int, int]]) -> None:
        """Announce (offset, size) ranges that are about to be read. It pays where each request is slow."""

    def write(self, offset: int, data: Bytes) -> None:
        raise NotImplementedError

    def truncate(self, size: int) -> None:
        """Cut or extend the file."""
        raise NotImplementedError

    def expect_sync(self) -> None:
        """Let the disk start on the writes so far. It makes the next sync shorter, and promises nothing."""

    def sync(self) -> None:
        """Make every write so far durable."""

    def begin_call(self, exclusive: bool) -> int:
        """Wait for this call's turn. The result equals the last one only if nobody else changed the file since."""
        if self.claim is None:
            return 0
        self.claim.begin_call(exclusive)
        return self.claim.changes

    def is_current(self) -> bool:
        """Whether the name that was opened still leads to this file."""
        return True

    def close(self) -> None:
        """It may be closed again."""
        if self.claim:
            self.claim.release()


class StoreWrapper(Store):
    """A store that changes how another is read and written."""

    def __init__(self, inner: Store) -> None:
        self.inner = inner

    def size(self) -> int:
        return self.inner.size()

    def expect_sync(self) -> None:
        self.inner.expect_sync()

    def sync(self) -> None:
        self.inner.sync()


class _SoleClaim(Claim):
    """A file object has one position, so even readers take turns. Each call leaves it where it was."""

    readers_share = False

    def __init__(self, file: IO[bytes], timeout: float) -> None:
        super().__init__(id(file), None, "disabled", timeout)
        self._object = file
        self._position: int | None = None

    def begin_call(self, exclusive: bool) -> None:
        super().begin_call(exclusive)
        self._position = self._object.tell()

    def _go_back(self) -> None:
        position, self._position = self._position, None
        if position is not None:
            self._object.seek(position)

    def end_call(self) -> None:
        self._go_back()
        super().end_call()

    def release(self) -> None:
        self._go_back()
        super().release()


def _can(file: IO[bytes], question: str, method: str) -> bool:
    """Not every file object is an IOBase, which can be asked."""
    return bool(getattr(file, question)()) if hasattr(file, question) else hasattr(file, method)


def _misbehaved(what: str) -> OSError:
    """No H5Error, since readers pass over those as damage to one object."""
    return OSError(errno.EIO, f"The file object {what}. Give a path, or a file that was opened with mode 'r+b'")


class FileObjectStore(Store):
    """A seekable binary file object, whose every answer is checked. It stays open, and threads take turns on it."""

    def __init__(self, file: IO[bytes], writable: bool, access: Access = DEFAULT_ACCESS) -> None:
        mode = getattr(file, "mode", "")
        if isinstance(file, io.TextIOBase) or not _can(file, "seekable", "seek"):
            raise UnsupportedError("a file object must be binary and seekable. Open it with mode 'rb' or 'r+b'")
        if writable and (not _can(file, "writable", "write") or (isinstance(mode, str) and "a" in mode)):
            raise UnsupportedError("this file object can't be written in place. Open it with mode 'r+b' or 'w+b'")
        self.file = file
        self.claim = _SoleClaim(file, access.lock_timeout)
        self.is_write_only = not _can(file, "readable", "read")
        self._seeking, self._is_seeking = threading.RLock(), False

    def _alone(self, work: Callable[..., Result], *arguments: object) -> Result:
        with self._seeking:
            if self._is_seeking:  # a signal handler would move the position under the call that it interrupted
                raise nested_write_error()
            try:
                self._is_seeking = True
                return work(*arguments)
            finally:
                self._is_seeking = False

    def size(self) -> int:
        return self._alone(self._size)

    def read(self, offset: int, size: int) -> bytes:
        if self.is_write_only:
            raise UnsupportedError("this file object can't be read. Open it with mode 'rb', 'r+b' or 'w+b'")
        return self._alone(self._read, offset, size)

    def write(self, offset: int, data: Bytes) -> None:
        if len(data):
            self._alone(self._write, offset, memoryview(data))

    def truncate(self, size: int) -> None:
        self._alone(self._truncate, size)

    def _size(self) -> int:
        self.file.seek(0, os.SEEK_END)
        return self.file.tell()

    def _read(self, offset: int, size: int) -> bytes:
        self.file.seek(offset)
        parts, done = [], 0
        while done < size and (part := self.file.read(size - done)):
            if isinstance(part, str):
                raise UnsupportedError("a file object must be binary. Open it with mode 'rb' or 'r+b'")
            parts.append(bytes(part))
            done += len(part)
        if done > size or (done and self.file.tell() != offset + done):
            raise _misbehaved("gave other bytes than were asked for")
        if done < size and offset + done < self._size():
            raise _misbehaved("stopped giving bytes before its end")
        return b"".join(parts)

    def _write(self, offset: int, data: memoryview) -> None:
        old_size, end = self._size(), offset + len(data)
        self.file.seek(offset)
        position = self.file.tell()
        if position != offset:
            raise _misbehaved("did not seek to where it was asked to")
        while position < end:
            self.file.write(data[position - offset :])  # what this returns differs from class to class
            before, position = position, self.file.tell()
            if position <= before:
                raise OSError(errno.ENOSPC, "The file object takes no more bytes. Give one that has room")
        self.file.flush()
        if position != end or self._size() != max(old_size, end):
            self.file.truncate(old_size)
            raise _misbehaved("put the bytes in another place, as one that was opened for appending does")

    def _truncate(self, size: int) -> None:
        if size > self._size():  # BytesIO.truncate never extends
            self._write(size - 1, memoryview(b"\0"))
            return
        self.file.truncate(size)
        if self._size() != size:
            raise _misbehaved("kept its size when it was truncated")

    def sync(self) -> None:
        file = getattr(self.file, "file", self.file)  # NamedTemporaryFile wraps the real one
        if isinstance(getattr(file, "raw", file), io.FileIO):
            platform.sync_file(file.fileno())
