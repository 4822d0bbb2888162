"""The `Access` value, and which of its settings go together."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal

from h5lite._errors import SettingError

PAGE_SIZE = 4096

_VERSIONS = {"earliest": 0, "v108": 108, "v110": 110, "v112": 112, "v114": 114, "v200": 200, "latest": 200}
_CHOICES = {
    "locking": ("best_effort", "enabled", "disabled"),
    "sync": ("always", "on_close", "never"),
    "memory": ("auto", "bounded", "mirrored"),
    "write_mark": ("refuse", "snapshot"),
    "swmr": (False, True),
    "external": ("nearby", "any", "never"),
}
_LOCKING_VARIABLE = {
    "FALSE": "disabled",
    "0": "disabled",
    "TRUE": "enabled",
    "1": "enabled",
    "BEST_EFFORT": "best_effort",
}


@dataclass(frozen=True, kw_only=True)
class Access:
    """Every access-time setting, as one frozen value for `h5_open`. A setting that can't be honoured is refused.

    locking: where the file system has no locks, "best_effort" reads but doesn't change a file, and "enabled" does
        neither. "disabled" takes no lock anywhere. HDF5_USE_FILE_LOCKING overrides it.
    lock_timeout: seconds to wait for another holder of the lock.
    sync: "always" (durable when a call returns), "on_close" or "never".
    libver: the oldest and newest HDF5 release whose formats may be written.
    chunk_cache, metadata_cache: bytes of decoded chunks and of parsed metadata to keep.
    memory: "bounded" reads what a call needs, and "mirrored" holds the whole file. "auto" is bounded.
    page_buffer: bytes of small writes to gather across calls, under a write mark.
    write_mark: "snapshot" reads a file that a writer has marked; "refuse" doesn't.
    swmr: follow (mode "r"), or be, a single-writer/multiple-reader writer.
    external: where links and external data may lead: "nearby" (the file's folder and below), "any" or "never".
    max_read_bytes: the largest result that a read may allocate. None means physical memory.

    >>> with h5_open("old.h5", "w", access=Access(libver=("v108", "v108"), sync="on_close")) as file:
    ...     file.write([1, 2, 3], "x")
    """

    locking: Literal["best_effort", "enabled", "disabled"] = "best_effort"
    lock_timeout: float = 60.0
    sync: Literal["always", "on_close", "never"] = "always"
    libver: tuple[str, str] = ("earliest", "latest")
    chunk_cache: int = 32 << 20
    metadata_cache: int = 8 << 20
    memory: Literal["auto", "bounded", "mirrored"] = "auto"
    page_buffer: int = 0
    write_mark: Literal["refuse", "snapshot"] = "refuse"
    swmr: bool = False
    external: Literal["nearby", "any", "never"] = "nearby"
    max_read_bytes: int | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise SettingError(f"{name}={getattr(self, name)!r} is not a setting. Use one of {choices}")
        for name in ("chunk_cache", "metadata_cache", "page_buffer", "max_read_bytes"):
            size = getattr(self, name)
            if size is None and name == "max_read_bytes":
                continue
            if isinstance(size, bool) or not isinstance(size, Integral) or int(size) < 0:
                raise SettingError(f"{name}={size!r} is not a size. Give a whole number of bytes, 0 or more")
            object.__setattr__(self, name, int(size))
        if not (isinstance(self.lock_timeout, Real) and self.lock_timeout >= 0):
            raise SettingError(f"lock_timeout={self.lock_timeout!r} is not a wait. Give seconds, 0 or more")
        object.__setattr__(self, "libver", _checked_bounds(self.libver))


def _checked_bounds(bounds: object) -> tuple[str, str]:
    if not (
        isinstance(bounds, tuple | list) and len(bounds) == 2 and all(bound in tuple(_VERSIONS) for bound in bounds)
    ):
        raise SettingError(f"libver={bounds!r} is not a range. Give (low, high), each one of {tuple(_VERSIONS)}")
    low, high = bounds
    if _VERSIONS[low] > _VERSIONS[high]:
        raise SettingError(f"libver={bounds!r} is inverted. Give the older version first")
    if high == "earliest":
        raise SettingError("libver can't end at 'earliest': the oldest format written is HDF5 1.8's. Use 'v108'")
    return low, high


DEFAULT_ACCESS = Access()


def newest_version(access: Access) -> int:
    """The newest HDF5 release whose formats may be written: 108, 110 ... 200."""
    return _VERSIONS[access.libver[1]]


def locking_policy(access: Access) -> str:
    return _LOCKING_VARIABLE.get(os.environ.get("HDF5_USE_FILE_LOCKING", "").upper(), access.locking)


def setting_that_needs_a_block(access: Access, read_only: bool) -> str | None:
    """The first setting whose state lives between calls, and so only in a `with` block."""
    needs = {
        "memory='mirrored'": access.memory == "mirrored",
        "page_buffer": access.page_buffer and not read_only,
        "swmr=True": access.swmr and not read_only,
        "sync='on_close'": access.sync == "on_close" and not read_only,
    }
    return next((name for name, needed in needs.items() if needed), None)


def for_one_call(access: Access, read_only: bool) -> Access:
    """The same settings without those that need a block."""
    sync = "always" if access.sync == "on_close" else access.sync
    return replace(access, memory="auto", page_buffer=0, sync=sync, swmr=access.swmr and read_only)


def check_combination(access: Access, read_only: bool, has_path: bool) -> None:
    """Refuse settings that contradict each other, or that the file can't honour."""
    if not has_path and access.locking == "enabled":
        raise SettingError("only a file on disk can be locked. Give its path, or leave out locking='enabled'")
    if not has_path and access.swmr:
        raise SettingError("SWMR needs a file on disk, since buffers and caches hide the writer. Give its path")
    if read_only:
        if access.swmr and access.memory == "mirrored":
            raise SettingError("a mirror can't follow a SWMR writer. Leave out memory='mirrored'")
        return
    if access.page_buffer and access.swmr:
        raise SettingError("SWMR readers rely on the order of writes, which page_buffer gives up. Leave one out")
    if 0 < access.page_buffer < PAGE_SIZE:
        raise SettingError(f"page_buffer={access.page_buffer} can't hold one page. Give at least {PAGE_SIZE} bytes")
    if access.page_buffer and access.sync == "always":
        raise SettingError("sync='always' would empty page_buffer at every call. Add sync='on_close'")
    if (access.page_buffer or access.swmr) and newest_version(access) < 110:
        raise SettingError("page_buffer and swmr need the write mark of HDF5 1.10. Raise libver to 'v110' or later")
