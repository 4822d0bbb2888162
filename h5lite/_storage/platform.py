"""The system calls that differ between POSIX and Windows."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable
from functools import cache

# What a file system answers when it has no locks at all.
NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, 524}  # 524: Linux's ENOTSUPP
REPLACES_OPEN_FILES = sys.platform != "win32"
WRITES_WHILE_SYNCING = sys.platform == "linux"  # elsewhere a sync may hold up the writes beside it
_WRITE_WITHOUT_WAITING = 2  # sync_file_range's flags that wait would take a write's error away from the next sync

if sys.platform == "win32":
    import ctypes
    import msvcrt
    from ctypes import wintypes

    import numpy as np

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _INVALID_FUNCTION, _LOCK_VIOLATION, _END_OF_FILE, _NOT_SUPPORTED = 1, 33, 38, 50
    _FAIL_AT_ONCE, _EXCLUSIVE = 1, 2
    _LOCK_BYTE = 0x7FFFFFFF << 32  # locks are mandatory, so it is past any data. libhdf5's whole-file lock covers it

    class _Overlapped(ctypes.Structure):
        _fields_ = (("internal", ctypes.c_size_t * 2), ("offset", ctypes.c_uint64), ("event", wintypes.HANDLE))

    def _handle(descriptor: int) -> wintypes.HANDLE:
        return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))

    def _at(offset: int) -> object:
        return ctypes.byref(_Overlapped(offset=offset))

    def try_lock(descriptor: int, exclusive: bool, byte: int = 0) -> bool:
        flags = _FAIL_AT_ONCE | _EXCLUSIVE if exclusive else _FAIL_AT_ONCE
        if _kernel.LockFileEx(_handle(descriptor), flags, 0, 1, 0, _at(_LOCK_BYTE + byte)):
            return True
        code = ctypes.get_last_error()
        if code == _LOCK_VIOLATION:
            return False
        if code in (_INVALID_FUNCTION, _NOT_SUPPORTED):
            raise OSError(errno.ENOTSUP, ctypes.FormatError(code))
        raise OSError(errno.EIO, ctypes.FormatError(code))  # Python's errno for most codes is EINVAL, as for no locks

    def unlock(descriptor: int, byte: int = 0) -> None:
        _kernel.UnlockFileEx(_handle(descriptor), 0, 1, 0, _at(_LOCK_BYTE + byte))

    def _transfer(call: ctypes._NamedFuncPointer, descriptor: int, data: memoryview, offset: int) -> int:
        """Python has no pread or pwrite here, and seeking first would make threads take turns."""
        address, count = np.frombuffer(data, "u1").ctypes, wintypes.DWORD()
        is_done = call(_handle(descriptor), address, data.nbytes, ctypes.byref(count), _at(offset))
        if not is_done and ctypes.get_last_error() != _END_OF_FILE:
            raise ctypes.WinError(ctypes.get_last_error())
        return count.value

    def read_at(descriptor: int, size: int, offset: int) -> bytes:
        target = memoryview(bytearray(size))
        return bytes(target[: read_into_at(descriptor, target, offset)])

    def read_into_at(descriptor: int, target: memoryview, offset: int) -> int:
        return _transfer(_kernel.ReadFile, descriptor, target, offset)

    def write_at(descriptor: int, data: memoryview, offset: int) -> int:
        return _transfer(_kernel.WriteFile, descriptor, data, offset)

    def sync_folder(folder: str) -> None:
        """NTFS journals names itself, and a folder can't be opened for syncing."""

    def physical_memory() -> int:
        kilobytes = ctypes.c_uint64()
        _kernel.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
        return kilobytes.value * 1024 or sys.maxsize

else:
    import fcntl

    read_at, write_at = os.pread, os.pwrite

    def try_lock(descriptor: int, exclusive: bool) -> bool:
        """Take the lock without waiting."""
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):  # where flock is emulated, as on SMB, a conflict is EACCES
            return False
        return True

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def read_into_at(descriptor: int, target: memoryview, offset: int) -> int:
        if hasattr(os, "preadv"):
            return os.preadv(descriptor, [target], offset)
        data = os.pread(descriptor, len(target), offset)  # macOS before 11
        target[: len(data)] = data
        return len(data)

    def sync_folder(folder: str) -> None:
        try:
            [descriptor] = map(os.open, [folder], [os.O_RDONLY])  # all in C, so Ctrl-C can't lose the descriptor
            try:
                _sync_fully(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:  # a folder may be writable but not readable, and some file systems can't sync one
            if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP, errno.EBADF):
                raise

    def physical_memory() -> int:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def start_writing(descriptor: int) -> None:
    """Hand the file's changed pages to the disk, without waiting. Only Linux can."""
    if sys.platform == "linux" and (sync_file_range := _sync_file_range()):
        sync_file_range(descriptor, 0, 0, _WRITE_WITHOUT_WAITING)


@cache
def _sync_file_range() -> Callable[[int, int, int, int], int] | None:
    try:
        import ctypes

        call = ctypes.CDLL(None).sync_file_range
    except (ImportError, OSError, AttributeError):  # a Python may be built without ctypes, or linked statically
        return None
    call.argtypes = ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint
    return call


def sync_file(descriptor: int) -> None:
    if sys.platform == "linux":
        os.fdatasync(descriptor)  # it covers the file's size, and skips only its times
    else:
        _sync_fully(descriptor)


def _sync_fully(descriptor: int) -> None:
    if sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # there, fsync stops at the drive's cache
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # SMB, FUSE, WebDAV and others
                raise
    os.fsync(descriptor)
