"""One open HDF5 file as an address space: bounded reads, checksums, and the cache of what has been parsed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from h5lite._errors import FormatError, UnsupportedError, damaged
from h5lite._format.checksum import lookup3_many, verified
from h5lite._format.cursor import Cursor
from h5lite._format.header import Header
from h5lite._format.superblock import LARGEST_SIZE, SIGNATURE, Superblock, decode_superblock
from h5lite._storage.access import Access
from h5lite._storage.cache import Cache, MetadataCache
from h5lite._storage.location import Location
from h5lite._storage.platform import physical_memory
from h5lite._storage.store import Store

_ALWAYS_AFFORDABLE = 1 << 24


class NotHDF5Error(FormatError):
    """As opposed to an HDF5 file that is damaged."""


def find_superblock(store: Store) -> tuple[int, Superblock]:
    """The superblock and its offset: 0, or after a user block of 512 bytes, 1024, 2048 and so on."""
    offset, size = 0, store.size()
    while offset < size:
        data = store.read(offset, LARGEST_SIZE)
        if data.startswith(SIGNATURE):
            return offset, decode_superblock(data)
        offset = max(512, 2 * offset)
    cause = "it has no HDF5 signature" if size else "it is empty"
    raise NotHDF5Error(
        f"this is not an HDF5 file: {cause}. Check the name; h5lite never overwrites other files. "
        "netCDF-3 files, and MATLAB's from before v7.3, need other readers"
    )


class OtherFiles(Protocol):
    """Opens the files that one leads to. They stay open until the call, or the innermost scope, ends."""

    def store(self, location: Location) -> Store: ...

    def volume(self, location: Location) -> Volume: ...

    def scope(self) -> AbstractContextManager[object]: ...


class Volume:
    """Valid for as long as nobody changes the file, other than through the transaction whose volume it is."""

    def __init__(
        self,
        store: Store,
        base: int,
        superblock: Superblock,
        location: Location,
        access: Access,
        others: OtherFiles,
    ) -> None:
        self.store, self.base, self.superblock, self.location, self.access = store, base, superblock, location, access
        self.others = others
        self.widths = superblock.widths
        self.end = store.size() - base
        self.cache = MetadataCache(access.metadata_cache)
        self.chunk_caches: dict[object, Cache] | None = None  # only where they can outlive a call
        self.memo: dict[str, Any] = {}  # whole-file findings that must not be evicted, such as the paths of objects
        self.found_entries: dict[tuple[int | None, str], Any] = {}  # the latest lookups in dense lists
        self.has_redo_record = False
        # What a transaction holds in memory. These are empty in any other volume.
        self.unwritten_headers: dict[int, Header] = {}
        self.unwritten_lists: dict[tuple[int, int], Any] = {}  # by the owner's address and the kind of message
        self.helpers: dict[object, Any] = {}
        self.latest_groups: dict[int, Any] | None = None  # by depth. They refer to the volume, so only an edit has them

    def empty_cache(self) -> None:
        self.cache, self.found_entries = MetadataCache(self.access.metadata_cache), {}
        if self.latest_groups:
            self.latest_groups = {}

    def check_range(self, address: int, size: int, what: str) -> None:
        if address + size > self.end and self.access.swmr:
            self.end = self.store.size() - self.base
        if size < 0 or address + size > self.end:
            raise damaged(f"the {what} ({size} bytes) lies beyond the end of the file", address)

    def read(self, address: int, size: int, what: str) -> bytes:
        if not 0 <= size <= self.end - address:
            self.check_range(address, size, what)
        data = self.store.read(self.base + address, size)
        if len(data) != size:
            raise damaged(f"the file ends inside the {what}", address)
        return data

    def read_into(self, address: int, target: memoryview, what: str) -> None:
        self.check_range(address, len(target), what)
        if self.store.read_into(self.base + address, target) != len(target):
            raise damaged(f"the file ends inside the {what}", address)

    def peek(self, address: int, size: int, what: str) -> bytes:
        """Up to `size` bytes, for a structure that states its own size."""
        self.check_range(address, 1, what)
        return self.store.read(self.base + address, size)

    def prefetch(self, ranges: Iterable[tuple[int, int]]) -> None:
        if self.location.url is not None:
            self.store.prefetch([(self.base + at, size) for at, size in ranges if at + size <= self.end])

    def cursor(self, address: int, size: int, what: str) -> Cursor:
        return Cursor(self.read(address, size, what), self.widths, what, address)

    def checked(self, address: int, size: int, what: str) -> Cursor:
        """A structure that ends in a checksum, which `size` includes."""
        return Cursor(verified(self.read(address, size, what), what, address), self.widths, what, address)

    def checked_many(self, extents: Sequence[tuple[int, int]], what: str) -> list[Cursor]:
        """Like `checked`, with the checksums verified together."""
        self.prefetch(extents)
        blocks = [self.read(address, size, what) for address, size in extents]
        bodies = [block[:-4] for block in blocks]
        for (address, _), block, checksum in zip(extents, blocks, lookup3_many(bodies)):
            if checksum != int.from_bytes(block[-4:], "little"):
                raise damaged(f"the {what} fails its checksum", address)
        return [Cursor(body, self.widths, what, address) for (address, _), body in zip(extents, bodies)]

    def afford(self, size: int, what: str = "the result") -> None:
        """Refuse an allocation before it is made."""
        limit = self.access.max_read_bytes
        if limit is None and size > _ALWAYS_AFFORDABLE:
            limit = physical_memory()
        if limit is not None and size > limit:
            raise UnsupportedError(
                f"{what} needs {size:,} bytes, and max_read_bytes allows {limit:,}. "
                "Read a part with start and count, or raise Access.max_read_bytes"
            )
