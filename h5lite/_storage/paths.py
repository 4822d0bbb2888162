"""Which file a path means: one that a caller gives, and one that a link in a file holds."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator

from h5lite._errors import UnsupportedError

_ROOTED = re.compile(r"[/\\]|[A-Za-z]:")  # on either kind of system
_SHARE_OR_DEVICE = re.compile(r"[/\\]([/\\]|\?\?[/\\])")  # \\host\share, \\?\UNC\host, \\.\pipe, \??\UNC\host


def absolute(name: str) -> str:
    """The same file, wherever the working folder goes later."""
    if sys.platform == "win32":  # which itself drops `link\..` without looking
        return os.path.abspath(name)
    path = name if os.path.isabs(name) else os.path.join(os.getcwd(), name)
    folder, last = os.path.split(path)
    if os.pardir in folder and os.path.isdir(folder):  # `link/..` is the parent of the link's target
        folder = os.path.realpath(folder)
    return os.path.join(folder if os.pardir in folder else os.path.normpath(folder), last)


def with_home(name: str) -> str:
    """Expand `~/` and `~user/`. Windows would also invent a user for `~draft.h5`."""
    if not name.startswith("~"):
        return name
    from pathlib import PurePath

    first = PurePath(name).parts[0]
    if first == "~" or (first != name and os.path.isdir(os.path.expanduser(first))):
        return os.path.expanduser(name)
    return name


def real_name(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def have_same_number(one: os.stat_result, other: os.stat_result) -> bool:
    """True only for one file. False proves nothing: some shares number every file 0, and some differently each time."""
    return one.st_ino != 0 and os.path.samestat(one, other)


def is_same_file(one: str, other: str) -> bool:
    if not (os.path.exists(one) and os.path.exists(other)):
        return False
    return have_same_number(os.stat(one), os.stat(other)) or real_name(one) == real_name(other)


def portable_name(path: str | os.PathLike[str]) -> str:
    """What a link stores: forward slashes, which every system follows."""
    from pathlib import PurePath

    return path.as_posix() if isinstance(path, PurePath) else os.fspath(path).replace(os.sep, "/")


def relative_name(name: str) -> str:
    """A link's file name from any system as a relative one, with forward slashes. An absolute one gives its end."""
    from pathlib import PureWindowsPath

    return PureWindowsPath(name).name if _ROOTED.match(name) else name.replace("\\", "/")


def outside_error(name: str) -> UnsupportedError:
    return UnsupportedError(
        f"this leads to {name!r}, outside the file's folder. If you trust the file, open it with Access(external='any')"
    )


def linked_path(path: str, name: str, is_trusted: bool) -> str:
    """The file that `name` means in the file at `path`. Unless that is trusted, it must be in its folder or below."""
    folders = [os.path.realpath(os.path.dirname(path)), os.path.dirname(os.path.realpath(path))]
    nearby = tuple(os.path.normcase(os.path.join(folder, "")) for folder in folders)
    # Merely resolving a name on another machine contacts it, and Windows then offers it the user's credentials.
    may_resolve = (
        is_trusted or not _SHARE_OR_DEVICE.match(name) or os.path.normcase(os.path.normpath(name)).startswith(nearby)
    )

    def allowed(places: Iterator[str]) -> Iterator[str]:
        resolved = map(os.path.realpath, places)
        return (place for place in resolved if is_trusted or os.path.normcase(place).startswith(nearby))

    as_given = list(allowed(os.path.join(folder, name) for folder in folders if may_resolve))
    # libhdf5's order: as given, then by its last part beside the file, then in the working folder.
    others = allowed(os.path.join(folder, relative_name(name)) for folder in (*folders, os.curdir))
    found = next(filter(os.path.exists, as_given), None) or next(filter(os.path.exists, others), None)
    if found is None and not as_given:
        raise outside_error(name)
    return found or as_given[0]
