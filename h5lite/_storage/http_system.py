"""A file on a web server as an fsspec file system, so that caches and archives in a chain reach it as h5lite does."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import fsspec
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from h5lite._storage.http_origin import HttpOrigin
from h5lite._storage.urls import url_label

PROTOCOL = "h5liteweb"


def link_to(url: str) -> str:
    """What stands for the URL in a chain. Caches store it, so it holds no secret."""
    name = posixpath.basename(url_label(url)).replace(":", "_") or "file"
    return f"{PROTOCOL}://{hashlib.sha256(url.encode()).hexdigest()}/{name}"


class _WebFile(AbstractBufferedFile):  # type: ignore[misc]
    def __init__(self, system: _WebSystem, path: str, origin: HttpOrigin, **options: Any) -> None:
        self._origin = origin
        self._version = origin.look().version
        super().__init__(system, path, **options | {"size": self._version.size})

    def _fetch_range(self, start: int, end: int) -> bytes:
        return self._origin.fetch([(start, min(end, self._version.size))], self._version)[0]

    def close(self) -> None:
        self._origin.close()
        if hasattr(self, "mode"):  # Python also closes a file whose opening failed
            super().close()


class _WebSystem(AbstractFileSystem):  # type: ignore[misc]
    """It holds one file, under any name."""

    protocol = PROTOCOL

    def __init__(self, url: str, options: Mapping[str, Any], **ignored: Any) -> None:
        super().__init__()
        self._url, self._options = url, options

    def info(self, path: str, **ignored: Any) -> dict[str, Any]:
        with closing(HttpOrigin(self._url, self._options)) as origin:
            version = origin.look().version
        return {"name": path, "type": "file", "size": version.size, "marks": version.marks}

    def exists(self, path: str, **ignored: Any) -> bool:
        """fsspec's own would take any failure for a missing file."""
        return bool(self.info(path))

    def _open(self, path: str, **options: Any) -> _WebFile:
        return _WebFile(self, path, HttpOrigin(self._url, self._options), **options)


fsspec.register_implementation(PROTOCOL, _WebSystem, clobber=True)
