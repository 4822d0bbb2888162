"""The superblock, versions 0 to 3 (II.A), and the messages of its extension that matter here."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from h5lite._errors import UnsupportedError
from h5lite._format.checksum import sealed, verified
from h5lite._format.cursor import STANDARD_WIDTHS, Cursor, Widths

SIGNATURE = b"\x89HDF\r\n\x1a\n"
LARGEST_SIZE = 256
WRITE_MARK, SWMR_MARK = 1, 4


class TreeRanks(NamedTuple):
    """Half the capacity of version 1 B-tree nodes."""

    group_leaf: int = 4
    group_node: int = 16
    chunk_node: int = 32


class Superblock(NamedTuple):
    version: int
    widths: Widths
    flags: int
    base: int  # as stored. Addresses count from where the superblock really is
    end: int  # the end-of-file mark, as an address
    root: int
    extension: int | None = None
    ranks: TreeRanks = TreeRanks()
    has_driver_info: bool = False
    prefix: bytes = b""  # versions 0 and 1: everything before the end-of-file mark
    root_cache_at: int | None = None  # versions 0 and 1: where the root's entry caches its symbol table

    @property
    def marks(self) -> int:
        """libhdf5 heeds the flags only from version 3."""
        return self.flags & (WRITE_MARK | SWMR_MARK) if self.version >= 3 else 0

    def encode(self) -> bytes:
        """The bytes to write at address 0. For versions 0 and 1 they stop after the end-of-file mark."""
        address = self.widths.address
        if self.version < 2:
            return self.prefix + address(self.base + self.end)
        fields = address(self.base), address(self.extension), address(self.base + self.end), address(self.root)
        return sealed(b"".join((SIGNATURE, bytes([self.version, *self.widths, self.flags]), *fields)))


@lru_cache(8)  # each call on a file reads it anew
def decode_superblock(data: bytes) -> Superblock:
    cursor = Cursor(data, STANDARD_WIDTHS, "superblock", 0)
    cursor.signature(SIGNATURE)
    version = cursor.uint(1)
    if version > 3:
        raise UnsupportedError(f"superblock version {version} is unknown: the file is damaged, or newer than h5lite")
    cursor.take(4 if version < 2 else 0)
    cursor.widths = widths = Widths(*cursor.take(2))
    if not set(widths) <= {2, 4, 8, 16, 32}:
        raise cursor.damaged(f"gives impossible widths, {tuple(widths)}")
    if version >= 2:
        flags, base, extension = cursor.uint(1), cursor.address(), cursor.optional_address()
        end, root = cursor.address(), cursor.address()
        verified(data[: cursor.at + 4], "superblock", 0)
        return Superblock(version, widths, flags, base, end - base, root, extension)
    cursor.take(1)
    ranks, flags = TreeRanks(*cursor.uints(2, 2)), cursor.uint(4)
    if version == 1:
        ranks = ranks._replace(chunk_node=cursor.uints(2, 2)[0])
    base, extension = cursor.address(), cursor.optional_address()
    prefix, end, driver = data[: cursor.at], cursor.address(), cursor.optional_address()
    cursor.length()
    root, cache_at = cursor.address(), cursor.at
    cached = cache_at if cursor.uint(4) else None
    return Superblock(version, widths, flags, base, end - base, root, extension, ranks, bool(driver), prefix, cached)


def decode_tree_ranks(body: bytes) -> TreeRanks:
    """The B-tree 'K' Values message (IV.A.2.t)."""
    cursor = Cursor(body, STANDARD_WIDTHS, "B-tree size message")
    cursor.version(0, 0)
    return TreeRanks(*reversed(cursor.uints(3, 2)))


class FileSpace(NamedTuple):
    """The File Space Info message (IV.A.2.x)."""

    strategy: int = 0  # managers and aggregators, pages, aggregators, none
    persist: bool = False
    threshold: int = 1
    page_size: int = 4096
    state_at: int = 0  # where the saved end and the managers' addresses start in the message

    @property
    def is_paged(self) -> bool:
        return self.strategy == 1


def decode_file_space(body: bytes, widths: Widths) -> FileSpace:
    cursor = Cursor(body, widths, "file space message")
    if cursor.version(0, 1) == 0:
        kind, threshold = cursor.uint(1), cursor.length()
        return FileSpace({3: 2, 4: 3}.get(kind, 0), kind == 1, threshold, state_at=cursor.at)
    strategy, persist, threshold, page_size = cursor.uint(1), bool(cursor.uint(1)), cursor.length(), cursor.length()
    if strategy == 1 and not 512 <= page_size <= 1 << 30:
        raise cursor.damaged(f"gives pages of {page_size} bytes")
    return FileSpace(strategy, persist, threshold, page_size, cursor.at + 2)


def without_saved_free_space(body: bytes, widths: Widths) -> bytes:
    """The message with its saved end and its managers' addresses undefined."""
    space = decode_file_space(body, widths)
    if not space.persist:
        return body
    size = widths.offsets * (13 if body[0] else 6)  # version 1 has the end and 12 managers, version 0 has 6 managers
    return body[: space.state_at] + b"\xff" * size + body[space.state_at + size :]
