"""What a file has besides its bytes, and how the file that will replace it gets the same before it holds any data."""

from __future__ import annotations

import os
import sys

from h5lite._errors import UnsupportedError


def cannot_keep(what: str) -> UnsupportedError:
    return UnsupportedError(f"a repack in place makes a new file, which can't keep this one's {what}. Give `to_file`")


if sys.platform == "win32":
    import ctypes
    import shutil
    from collections.abc import Iterator
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _security = ctypes.WinDLL("advapi32", use_last_error=True)
    _kernel.CreateFileW.restype = _kernel.FindFirstStreamW.restype = wintypes.HANDLE
    _INVALID_HANDLE = wintypes.HANDLE(-1).value
    _ACCESS_LIST, _CREATE_NEW = 4, 1
    _CONTENTS = "::$DATA"

    class _SecurityAttributes(ctypes.Structure):
        _fields_ = (("size", wintypes.DWORD), ("descriptor", wintypes.LPVOID), ("is_inherited", wintypes.BOOL))

    class _Stream(ctypes.Structure):
        _fields_ = (("size", wintypes.LARGE_INTEGER), ("name", wintypes.WCHAR * (wintypes.MAX_PATH + 36)))

    def create_like(original: str, path: str) -> None:
        """Make an empty file that has the original's access list from the start, and its named streams."""
        descriptor, size = ctypes.create_string_buffer(1 << 17), wintypes.DWORD()  # a list has at most 64 KiB
        if not _security.GetFileSecurityW(original, _ACCESS_LIST, descriptor, len(descriptor), ctypes.byref(size)):
            raise cannot_keep(f"access list ({ctypes.FormatError(ctypes.get_last_error())})")
        security = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), ctypes.addressof(descriptor), False)
        handle = _kernel.CreateFileW(path, 0, 0, ctypes.byref(security), _CREATE_NEW, 0, None)
        if handle == _INVALID_HANDLE:
            raise ctypes.WinError(ctypes.get_last_error())
        _kernel.CloseHandle(wintypes.HANDLE(handle))
        for name in set(_stream_names(original)) - {_CONTENTS}:
            shutil.copyfile(original + name, path + name)

    def _stream_names(path: str) -> Iterator[str]:
        stream = _Stream()
        search = wintypes.HANDLE(_kernel.FindFirstStreamW(path, 0, ctypes.byref(stream), 0))
        if search.value == _INVALID_HANDLE:  # this file system has no streams
            return
        try:
            yield stream.name
            while _kernel.FindNextStreamW(search, ctypes.byref(stream)):
                yield stream.name
        finally:
            _kernel.FindClose(search)

else:
    import errno
    import stat
    from contextlib import suppress

    _ACCESS_LIST = "system.posix_acl_access"
    _DIGESTS = ("security.ima", "security.evm")  # of the old bytes. The kernel makes new ones
    _COPYFILE_ACL, _COPYFILE_XATTR = 1, 4

    def copy_permissions(original: str, descriptor: int) -> None:
        """Give a private file the original's group, extended attributes, access list and mode, or refuse."""
        wanted = os.stat(original)
        for owner in (-1, wanted.st_gid), (wanted.st_uid, -1):  # only root can give a file away
            with suppress(OSError):
                os.fchown(descriptor, *owner)
        if os.fstat(descriptor).st_gid != wanted.st_gid and _group_matters(original, wanted.st_mode):
            raise cannot_keep("group, which you are not in")
        try:
            _copy_attributes(original, descriptor)
            if os.fstat(descriptor).st_mode != wanted.st_mode:  # an access list has set it, or the mount fixes it
                os.fchmod(descriptor, stat.S_IMODE(wanted.st_mode))
        except OSError as error:
            raise cannot_keep(f"permissions and extended attributes ({error.strerror})") from None

    def _group_matters(path: str, mode: int) -> bool:
        return (mode & stat.S_IRWXG) >> 3 != mode & stat.S_IRWXO or _ACCESS_LIST in _attributes(path)

    def _copy_attributes(original: str, descriptor: int) -> None:
        if sys.platform == "linux":
            wanted, found = _attributes(original), _attributes(descriptor)
            if _ACCESS_LIST in found:  # it came from the folder
                os.removexattr(descriptor, _ACCESS_LIST)
                del found[_ACCESS_LIST]
            # Access lists come last, since they may take away the right to set the others.
            for name in sorted(wanted, key=lambda name: name.startswith("system.")):
                if wanted[name] != found.get(name):
                    os.setxattr(descriptor, name, wanted[name])
        elif sys.platform == "darwin":
            import ctypes

            system = ctypes.CDLL(None, use_errno=True)
            with open(original, "rb") as source:
                failed = system.fcopyfile(source.fileno(), descriptor, None, _COPYFILE_ACL | _COPYFILE_XATTR)
            if failed and ctypes.get_errno() != errno.ENOTSUP:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def _attributes(file: str | int) -> dict[str, bytes]:
        """Python has extended attributes only on Linux."""
        if sys.platform == "linux":
            try:
                return {name: os.getxattr(file, name) for name in os.listxattr(file) if name not in _DIGESTS}
            except OSError as error:
                if error.errno not in (errno.ENOTSUP, errno.ENOSYS):
                    raise
        return {}
