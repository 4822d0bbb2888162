"""How a writer tells other processes that it is waiting, since flock lets readers overtake it for ever.

The flag is a second lock, which dies with its process. It only asks for a turn: where it can't be seen, or can't be
put up, the file's own lock still keeps everybody safe.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from io import FileIO

if sys.platform == "win32":
    from h5lite._storage import platform

    _FLAG_BYTE = 1

    class WaitingFlag:
        """A lock on the byte after the one that stands for the file."""

        def __init__(self, path: str, file: FileIO) -> None:
            self._file, self._is_ours = file, False

        def is_up(self) -> bool:
            self.take_down()
            with suppress(OSError):
                self._is_ours = True
                return not platform.try_lock(self._file.fileno(), False, _FLAG_BYTE)
            return False

        def put_up(self) -> None:
            with suppress(OSError):
                self._is_ours = True
                platform.try_lock(self._file.fileno(), True, _FLAG_BYTE)

        def take_down(self) -> None:
            if self._is_ours and not self._file.closed:
                platform.unlock(self._file.fileno(), _FLAG_BYTE)
            self._is_ours = False

else:
    import fcntl
    import struct
    import zlib

    # Linux's locks belong to the descriptor. Elsewhere they belong to the process, and so are put up at every poll.
    _GET, _SET = getattr(fcntl, "F_OFD_GETLK", fcntl.F_GETLK), getattr(fcntl, "F_OFD_SETLK", fcntl.F_SETLK)
    _LINUX_LOCK, _BSD_LOCK = struct.Struct("hhqqi4x"), struct.Struct("qqihhi")  # struct flock

    class WaitingFlag:
        """A lock on a byte of the file's folder. On macOS and NFS, one on the file would collide with the flock."""

        def __init__(self, path: str, file: FileIO) -> None:
            self._path = path
            self._folder: int | None = None
            self._byte = 0

        def is_up(self) -> bool:
            with suppress(OSError):
                return self._ask(_GET, fcntl.F_WRLCK) != fcntl.F_UNLCK
            return False

        def put_up(self) -> None:
            """One writer has it at a time, so that readers find it down between the turns of busy writers."""
            if not self.is_up():
                with suppress(OSError):
                    self._ask(_SET, fcntl.F_RDLCK)  # a folder can be opened only for reading

        def take_down(self) -> None:
            folder, self._folder = self._folder, None
            if folder is not None:
                os.close(folder)

        def _ask(self, command: int, kind: int) -> int:
            if self._folder is None:
                path = os.path.realpath(self._path) if os.path.islink(self._path) else self._path
                folder, name = os.path.split(path)
                self._byte = zlib.crc32(os.fsencode(name)) >> 1
                [self._folder] = map(os.open, [folder], [os.O_RDONLY])  # all in C, so Ctrl-C can't lose the descriptor
            if sys.platform == "linux":
                answer = fcntl.fcntl(self._folder, command, _LINUX_LOCK.pack(kind, os.SEEK_SET, self._byte, 1, 0))
                return int(_LINUX_LOCK.unpack(answer)[0])
            answer = fcntl.fcntl(self._folder, command, _BSD_LOCK.pack(self._byte, 1, 0, kind, os.SEEK_SET, 0))
            return int(_BSD_LOCK.unpack(answer)[3])
