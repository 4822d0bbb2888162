"""The system calls that differ between POSIX and Windows."""

from __future__ import annotations

import errno
import os
import sys

# What a file system answers when it has no locks at all.
NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, 524}  # 524: Linux's ENOTSUPP
REPLACES_OPEN_FILES = sys.platform != "win32"

if sys.platform == "win32":
    import ctypes
    import msvcrt
    import threading

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _seeking = threading.Lock()
    _LOCK_VIOLATION = 33

    def _on_lock_byte(call: ctypes._NamedFuncPointer, descriptor: int, *flags: int) -> bool:
        # Windows locks are mandatory, so lock one byte past any data. libhdf5's whole-file lock covers it.
        overlapped = (ctypes.c_uint32 * 8)()
        overlapped[ctypes.sizeof(ctypes.c_void_p) // 2 + 1] = 0x7FFFFFFF  # OffsetHigh
        return bool(call(ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)), *flags, 0, 1, 0, overlapped))

    def try_lock(descriptor: int, exclusive: bool) -> bool:
        if _on_lock_byte(_kernel.LockFileEx, descriptor, 3 if exclusive else 1):
            return True
        if ctypes.get_last_error() == _LOCK_VIOLATION:
            return False
        raise ctypes.WinError(ctypes.get_last_error())

    def unlock(descriptor: int) -> None:
        _on_lock_byte(_kernel.UnlockFileEx, descriptor)

    def read_at(descriptor: int, size: int, offset: int) -> bytes:
        with _seeking:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, size)

    def read_into_at(descriptor: int, target: memoryview, offset: int) -> int:
        data = read_at(descriptor, len(target), offset)
        target[: len(data)] = data
        return len(data)

    def write_at(descriptor: int, data: memoryview, offset: int) -> int:
        with _seeking:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.write(descriptor, data)

    def sync_folder(folder: str) -> None:
        """NTFS journals names itself, and a folder can't be opened for syncing."""

    def copy_permissions(status: os.stat_result, descriptor: int) -> None:
        """A new file takes its folder's access list, which Python can't change."""

    def physical_memory() -> int:
        kilobytes = ctypes.c_uint64()
        _kernel.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
        return kilobytes.value * 1024 or sys.maxsize

else:
    import fcntl
    import stat
    from contextlib import suppress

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

    def copy_permissions(status: os.stat_result, descriptor: int) -> None:
        """As far as this user and this file system allow."""
        for owner in (-1, status.st_gid), (status.st_uid, -1):
            with suppress(OSError):
                os.fchown(descriptor, *owner)
        with suppress(OSError):
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))

    def sync_folder(folder: str) -> None:
        try:
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:  # a folder may be writable but not readable, and some file systems can't sync one
            if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP, errno.EBADF):
                raise

    def physical_memory() -> int:
        return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def sync_file(descriptor: int) -> None:
    if sys.platform == "linux":
        os.fdatasync(descriptor)  # it covers the file's size, and skips only its times
    elif sys.platform == "darwin":
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # there, fsync stops at the drive's cache
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # SMB, FUSE, WebDAV and others
                raise
            os.fsync(descriptor)
    else:
        os.fsync(descriptor)


def start_writeback(descriptor: int, offset: int, size: int) -> None:
    """Have the disk start on these bytes now, so that the closing sync finds little left to wait for."""
    if sys.platform == "linux":
        os.posix_fadvise(descriptor, offset, size, os.POSIX_FADV_DONTNEED)
