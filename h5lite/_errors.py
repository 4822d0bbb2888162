"""The error classes, and how an error learns which file and object it is about."""

from __future__ import annotations

import re
import sys
import warnings
from types import FrameType, TracebackType
from typing import Self

_LONGEST_PLACE, _LONGEST_CAUSE = 300, 1000  # characters
_LONG_WORD = re.compile(rf"\S{{{_LONGEST_PLACE},}}")


def shortened(text: str, most: int) -> str:
    """Without its middle, if it has over `most` characters."""
    return text if len(text) <= most else f"{text[: most // 2]}...{text[-(most // 2) :]}"


def _brief(cause: str) -> str:
    """A name or a value in a message may be of any length."""
    return shortened(_LONG_WORD.sub(lambda word: shortened(word[0], _LONGEST_PLACE // 2), cause), _LONGEST_CAUSE)


def printable(text: str) -> str:
    """Spell out control characters and lone surrogates, so that text from a file can't drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class H5Error(Exception):
    """The base of every h5lite error. Its message names the file, the object, the cause and the way out.

    >>> try:
    ...     h5_read("example.h5", "nothing")
    ... except H5Error as error:
    ...     print(type(error).__name__)
    NotFoundError
    """

    __module__ = "h5lite"

    # The layer that finds a fault knows the cause; the layers above fill these in on the way out.
    _file = ""
    _path = ""
    _has_second_way_out = False
    _parts: tuple[str, ...] = ()

    def __init__(self, cause: object = "", way_out: str = "") -> None:
        """Give `way_out` apart from the cause wherever a caller may want to advise something else."""
        super().__init__(f"{cause}. {way_out}" if way_out else cause)
        self._cause, self._way_out = str(cause), way_out

    def __init_subclass__(cls) -> None:
        # A private refinement goes by the name of its public class, which is the one that a user can catch.
        if cls.__module__.startswith("h5lite._"):
            cls.__module__ = "h5lite"
            cls.__name__ = cls.__qualname__ = cls.__bases__[0].__name__

    def __reduce__(self) -> tuple[object, ...]:
        kind = type(self)
        return globals()[kind.__name__] if kind.__module__ == "h5lite" else kind, self.args, self.__dict__

    def __str__(self) -> str:
        place = shortened(", ".join(filter(None, (self._path, *self._parts))), _LONGEST_PLACE)
        causes = [_brief(str(cause)) for cause in self.args]
        return printable(": ".join(filter(None, (shortened(self._file, _LONGEST_CAUSE), place, *causes))))


class NotFoundError(H5Error, KeyError):
    """There is no such object, attribute or column.

    >>> h5_read("example.h5", "matrx")
    Traceback (most recent call last):
    h5lite.NotFoundError: example.h5: /matrx: no such object. Did you mean 'matrix'?
    """

    __module__ = "h5lite"


class NotAGroupError(H5Error, TypeError):
    """A path leads through something that is not a group.

    >>> h5_read("example.h5", "matrix/row")
    Traceback (most recent call last):
    h5lite.NotAGroupError: example.h5: /matrix: this is a dataset, not a group...
    """

    __module__ = "h5lite"


class NotADatasetError(H5Error, TypeError):
    """The call needs a dataset, and the name is something else.

    >>> h5_dim("example.h5", "run")
    Traceback (most recent call last):
    h5lite.NotADatasetError: example.h5: /run: this is a group, not a dataset...
    """

    __module__ = "h5lite"


class ExistsError(H5Error, ValueError):
    """The name is taken.

    >>> h5_write(1, "example.h5", "matrix", if_exists="error")
    Traceback (most recent call last):
    h5lite.ExistsError: example.h5: /matrix: the name is taken...
    """

    __module__ = "h5lite"


class ConversionError(H5Error, ValueError):
    """The value can't be stored, or read as asked, without changing it.

    >>> h5_write([1, 300], "example.h5", "x", as_="uint8")
    Traceback (most recent call last):
    h5lite.ConversionError: example.h5: /x: 300 does not fit uint8...
    """

    __module__ = "h5lite"


class FormatError(H5Error, OSError):
    """The file is not HDF5, or is truncated or damaged.

    >>> import io
    >>> h5_read(io.BytesIO(b"a,b,c"))
    Traceback (most recent call last):
    h5lite.FormatError: <BytesIO>: this is not an HDF5 file...
    """

    __module__ = "h5lite"


class UnsupportedError(H5Error, NotImplementedError):
    """Valid HDF5 that this version, these settings or the installed codecs can't handle.

    >>> h5_open("example.h5", access=Access(max_read_bytes=4)).read("matrix")
    Traceback (most recent call last):
    h5lite.UnsupportedError: example.h5: /matrix: ...max_read_bytes...
    """

    __module__ = "h5lite"


class SettingError(UnsupportedError, ValueError):
    """An access setting that can't be honoured."""


class BadIndexError(H5Error, IndexError):
    """To users it is Python's IndexError, with the file and the object named."""

    __module__, __qualname__ = "builtins", "IndexError"

    def __reduce__(self) -> tuple[object, ...]:
        return IndexError, (str(self),)


class LockError(H5Error, TimeoutError):
    """Another program held the file for longer than `Access.lock_timeout`.

    >>> try:
    ...     h5_open("example.h5", access=Access(lock_timeout=1)).write(1, "x")
    ... except LockError:
    ...     print("try again later")
    """

    __module__ = "h5lite"


class FileMarkedInUseError(H5Error, OSError):
    """The file carries the mark of a writer that is still at work, or that died.

    >>> try:
    ...     names = h5_ls("example.h5")
    ... except FileMarkedInUseError:
    ...     h5_clear("example.h5")  # only once the writer is known to be dead
    """

    __module__ = "h5lite"


class H5Warning(UserWarning):
    """The category of every h5lite warning.

    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=H5Warning):
    ...     h5_delete("example.h5", "nothing")
    """

    __module__ = "h5lite"


class About:
    """A context that tells the errors raised in it what they are about. The innermost file and path win."""

    __slots__ = ("file", "part", "path")

    def __init__(self, path: str = "", part: str = "", file: str = "") -> None:
        self.file, self.path, self.part = file, path, part

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, H5Error):
            self.tell(error)

    def tell(self, error: H5Error) -> H5Error:
        if self.part and not error._path and self.part not in error._parts:
            error._parts = (self.part, *error._parts)
        error._path = error._path or self.path
        error._file = error._file or self.file
        return error


def damaged(what: str, address: int | None = None) -> FormatError:
    """The error for a structure that breaks the format."""
    where = "" if address is None else f" at address {address}"
    return FormatError(
        f"the file is damaged{where}: {what}", "h5_check lists what is affected; the rest may still read"
    )


def add_way_out(error: H5Error, advice: str) -> None:
    """Offer one more way out. Only the innermost offer counts."""
    if not error._has_second_way_out:
        error.args, error._has_second_way_out = (f"{error.args[0]}. {advice}",), True


def warn(message: str) -> None:
    """Warn, pointing at the first line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("h5lite."):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(_brief(message)), H5Warning, stacklevel=level)
