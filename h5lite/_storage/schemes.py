"""Which origin serves a URL, and what its failures become. The packages for it are imported only now."""

from __future__ import annotations

import errno
from collections.abc import Mapping
from typing import Any

from h5lite._errors import H5Error, UnsupportedError
from h5lite._storage.origin import ChainOrigin, Origin, StoreOrigin, TransferError
from h5lite._storage.urls import split_web_link, url_label, without_secrets

_PACKAGES = {"fsspec": "fsspec", "aiohttp": "'aiohttp>=3.12'", "yarl": "'aiohttp>=3.12'"}
_CHECKING_CACHES = ("filecache", "blockcache", "cached")


def origin_of(url: str, given: Mapping[str, Any]) -> Origin:
    """As in fsspec, options are a link's if they stand under its protocol's name, and otherwise the first link's."""
    chain, web = split_web_link(url)
    options = {name: dict(value) if isinstance(value, Mapping) else value for name, value in given.items()}
    if not web:
        return _fsspec_origin(url, options)
    web_options = {**options.pop("http", {}), **options.pop("https", {})}
    if not chain:
        from h5lite._storage.http_origin import HttpOrigin

        return HttpOrigin(web, web_options | options)
    from h5lite._storage.http_system import PROTOCOL, link_to

    return _fsspec_origin(chain + link_to(web), options | {PROTOCOL: {"url": web, "options": web_options}})


def _fsspec_origin(url: str, options: dict[str, Any]) -> Origin:
    from fsspec.core import url_to_fs

    def resolve() -> tuple[Any, str]:
        try:
            system, path = url_to_fs(url, **options)
        except ValueError as error:
            raise UnsupportedError(f"fsspec can't open this URL: {error}. Check its spelling") from None
        return system, path

    if "::" not in url:
        return StoreOrigin(*resolve())
    for link in url.split("::"):
        if link in _CHECKING_CACHES and "check_files" not in options:  # or they serve, and mix in, old bytes for a week
            options.setdefault(link, {}).setdefault("check_files", True)
    return ChainOrigin(resolve)


def plain_error(error: Exception, url: str, options: Mapping[str, Any]) -> Exception:
    """One of a few classes in place of each backend's own, with no credentials in its words."""
    label = url_label(url)
    cause = without_secrets(str(error), url, options) or type(error).__name__
    if isinstance(error, ImportError):
        package = _PACKAGES.get((error.name or "").partition(".")[0])
        if package is None:
            return UnsupportedError(f"this kind of URL needs another package: {cause}")
        return UnsupportedError(f"reading this URL needs another package. Install it: pip install {package}")
    if isinstance(error, H5Error):
        return UnsupportedError(cause)
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return FileNotFoundError(errno.ENOENT, "There is no file at this URL", label)
    if isinstance(error, IsADirectoryError):
        return IsADirectoryError(errno.EISDIR, "This is a folder. Give the URL of an HDF5 file", label)
    if isinstance(error, PermissionError):
        return PermissionError(errno.EACCES, f"Access was refused ({cause}). Check the URL and the credentials", label)
    if isinstance(error, MemoryError):
        return MemoryError()
    return TransferError(f"{label}: the transfer failed: {cause}. Try again, or download it")
