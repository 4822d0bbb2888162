"""Where a remote file's bytes come from: the interface, and its forms for fsspec's stores and chains."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

Span: TypeAlias = tuple[int, int]  # the first byte, and the one after the last

_TAGS = ("ETag", "etag", "generation")  # object stores change these with every upload
_TIMES = ("mtime", "LastModified", "last_modified", "created")


@dataclass(frozen=True)
class Version:
    size: int
    marks: tuple[object, ...]


@dataclass(frozen=True)
class Sighting:
    """What a file is like now."""

    version: Version
    is_certain: bool  # whether any later change would give another version
    head: bytes = b""  # its first bytes, if they came with the answer


class TransferError(OSError):
    """No H5Error, since readers pass over those as damage to one object, and this says nothing about the file."""


def changed() -> TransferError:
    return TransferError("the file was replaced while it was being read")


def wrong_bytes() -> TransferError:
    return TransferError("the server sent other bytes than were asked for")


class Origin:
    def look(self) -> Sighting:
        """Begin a call."""
        raise NotImplementedError

    def fetch(self, spans: Sequence[Span], version: Version) -> list[bytes]:
        """Exactly these bytes of this version, asked for together."""
        raise NotImplementedError

    def close(self) -> None:
        pass


def _checked(answers: list[bytes], spans: Sequence[Span]) -> list[bytes]:
    if [len(answer) for answer in answers] != [end - start for start, end in spans]:
        raise wrong_bytes()
    return answers


class StoreOrigin(Origin):
    """A file in any fsspec file system."""

    def __init__(self, system: Any, path: str) -> None:
        self._system, self._path = system, path
        self._has_fetched = False

    def look(self) -> Sighting:
        self._has_fetched = False
        return self._sighting()

    def _sighting(self) -> Sighting:
        self._system.invalidate_cache(self._path)
        info = self._system.info(self._path)
        if info["type"] == "directory":
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
        if info["size"] is None:
            raise TransferError("the server doesn't tell the file's size")
        version = Version(info["size"], tuple(info.get(key) for key in (*_TAGS, *_TIMES)))
        return Sighting(version, any(info.get(key) for key in _TAGS))

    def fetch(self, spans: Sequence[Span], version: Version) -> list[bytes]:
        starts, ends = map(list, zip(*spans))
        answers: list[bytes] = self._system.cat_ranges([self._path] * len(spans), starts, ends, on_error="return")
        for answer in answers:
            if isinstance(answer, BaseException):
                raise answer
        # The answers don't name their version, and only a call's first, if alone, can't be mixed with another.
        if (self._has_fetched or len(spans) > 1) and self._sighting().version != version:
            raise changed()
        self._has_fetched = True
        return _checked(answers, spans)


class ChainOrigin(Origin):
    """A file behind a cache or in an archive. Those work through an open file, which lasts until the next call."""

    def __init__(self, resolve: Callable[[], tuple[Any, str]]) -> None:
        self._resolve = resolve
        self._file: IO[bytes] | None = None

    def look(self) -> Sighting:
        self.close()
        self._system, path = self._resolve()  # kept, since an archive closes with its file system
        self._file = file = self._system.open(path)
        file.seek(0, os.SEEK_END)
        return Sighting(Version(file.tell(), ()), False)

    def fetch(self, spans: Sequence[Span], version: Version) -> list[bytes]:
        assert self._file is not None
        answers = []
        for start, end in spans:
            self._file.seek(start)
            answers.append(self._file.read(end - start))
        return _checked(answers, spans)

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()
