"""Where a file is: a path, a file object or a URL. Also which other files it may lead to."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import IO, Any

from h5lite._errors import SettingError, UnsupportedError
from h5lite._storage.access import Access
from h5lite._storage.local import LocalStore
from h5lite._storage.paths import absolute, is_same_file, linked_path, with_home
from h5lite._storage.store import FileObjectStore, Store
from h5lite._storage.urls import is_url, linked_url, url_label

ARGUMENT_ORDER = "The order is h5_write(data, file, name) and h5_read(file, name)"


@dataclass(frozen=True)
class Location:
    """Exactly one of path, url and file is set. A URL and its options may hold credentials, so they are never shown."""

    label: str  # what messages call it
    path: str | None = None
    url: str | None = field(default=None, repr=False)
    file: IO[bytes] | None = None
    storage_options: Mapping[str, Any] | None = field(default=None, repr=False, hash=False)

    @property
    def key(self) -> object:
        """Equal for the same name or the same file object, which need not be hashable."""
        return self.path or self.url or id(self.file)

    def with_storage_options(self, options: Mapping[str, Any] | None) -> Location:
        if options is None:
            return self
        if not isinstance(options, Mapping):
            raise TypeError(f"`storage_options` must be a dict, not {type(options).__name__}")
        if options and self.url is None:
            raise SettingError(f"{self.label}: storage_options are for URLs, and this is none. Leave them out")
        return replace(self, storage_options=dict(options))

    def open(self, writable: bool, access: Access) -> Store:
        if self.path is not None:
            return LocalStore(self.path, writable, access)
        if self.file is not None:
            return FileObjectStore(self.file, writable, access)
        if writable:
            raise UnsupportedError("a URL can only be read. Write to a local file, then upload that")
        from h5lite._storage.remote import RemoteStore

        return RemoteStore(self.url or "", self.storage_options)

    def is_same(self, other: Location) -> bool:
        if self.path is None or other.path is None:
            return self.key == other.key
        return is_same_file(self.path, other.path)

    def neighbour(self, name: str, access: Access) -> Location:
        """The file that a link, a virtual dataset or external storage in this one names."""
        if access.external == "never":
            raise UnsupportedError(f"this leads to the file {name!r}, which Access(external='never') forbids")
        if "\0" in name:
            raise UnsupportedError(f"this leads to {name!r}, which can't name a file")
        is_trusted = access.external == "any"
        if self.url is not None:
            return replace(self, label=name, url=linked_url(self.url, name, is_trusted))
        if self.path is not None:
            return Location(name, linked_path(self.path, name, is_trusted))
        if is_trusted:
            return Location(name, absolute(name))
        raise UnsupportedError(
            f"this leads to the file {name!r}, and a file object has no folder to look in. "
            "Open the file by its path, or with Access(external='any')"
        )


def locate(file: Any) -> Location:
    if isinstance(file, str) and is_url(file):
        return Location(url_label(file), url=file)
    if isinstance(file, str | os.PathLike):
        name = os.fsdecode(file)
        return Location(name, absolute(with_home(name)))
    if hasattr(file, "seek") and hasattr(file, "read"):
        label = getattr(file, "name", None)
        if not isinstance(label, str):
            return Location(f"<{type(file).__name__}>", file=file)
        return Location(url_label(label) if is_url(label) else label, file=file)
    raise TypeError(
        "`file` must be a path, a URL, a binary file object or an h5lite File, "
        f"not {type(file).__module__}.{type(file).__name__}. {ARGUMENT_ORDER}"
    )
