"""Which bytes of a file are unused, and where the next block goes.

The list lies just past the end-of-file mark. libhdf5 ignores it when reading and cuts it off when writing, so it
can't go stale. Its layout, all little-endian: "h5liteFS", its own address (8 bytes), the numbers of holes and of
slack extents (4 each), an address and a size (8 each) for every one of them, and a CRC-32 of all that.
The holes come in order of size, and the slack in order of address.
"""

from __future__ import annotations

import struct
from bisect import bisect_left, bisect_right
from functools import cached_property

import deflate
import numpy as np
from numpy.typing import NDArray

from h5lite._format.cursor import round_up
from h5lite._storage.store import Store

SECTOR = 512
MAGIC = b"h5liteFS"
_HEAD = struct.Struct("<8sQII")
_MOST_EXTENTS = 16384
_PADDING = 8  # extents, at least
_WORTH_LISTING = 64  # free bytes in all
_SMALLEST_HOLE = 40  # anything less is slack: of use only once a neighbour is freed
_WORTH_CUTTING = 4096  # a shorter tail would be cut and regrown by every other call
_WORTH_ROUNDING = 4096
_MOST_TRIES = 32
_LARGEST_RESERVE = 1 << 15

Extent = tuple[int, int]  # address, size
Table = NDArray[np.int64]  # an extent in each row


def straddles(address: int, size: int) -> bool:
    """Whether a power cut could tear one write of these bytes."""
    return address % SECTOR + size > SECTOR


def _checksum(data: bytes | memoryview) -> bytes:
    return struct.pack("<I", deflate.crc32(data))


def read_list(store: Store, base: int, end: int) -> bytes:
    """The list as it is stored, or nothing if there is no valid one."""
    head = store.read(base + end, _HEAD.size)
    if len(head) < _HEAD.size:
        return b""
    magic, address, holes, slack = _HEAD.unpack(head)
    if magic != MAGIC or address != end or holes + slack > _MOST_EXTENTS:
        return b""
    stored = store.read(base + end, _HEAD.size + 16 * (holes + slack) + 4)
    return stored if _checksum(memoryview(stored)[:-4]) == stored[-4:] else b""


def _merged(extents: Table, holes: int) -> tuple[Table, NDArray[np.bool_]]:
    """Extents that touch are joined, in order of address. A run is a hole if it has one of the first `holes`."""
    starts, sizes = extents.take(extents[:, 0].argsort(kind="stable"), 0).T
    stops = np.maximum.accumulate(starts + sizes)
    gaps = (starts[1:] > stops[:-1]).nonzero()[0]
    runs = np.empty((len(gaps) + 1, 2), np.int64)
    runs[0, 0], runs[1:, 0] = starts[0], starts[gaps + 1]
    runs[-1, 1], runs[:-1, 1] = stops[-1], stops[gaps]
    runs[:, 1] -= runs[:, 0]
    is_hole = np.zeros(len(runs), np.bool_)
    is_hole[runs[:, 0].searchsorted(extents[:holes, 0], "right") - 1] = True
    return runs, is_hole


def _reserve(file_size: int) -> int:
    return min(file_size // 16, _LARGEST_RESERVE)


def _table(extents: list[Extent]) -> Table:
    return np.array(extents, np.int64).reshape(-1, 2)


class FreeSpace:
    """Every call loads, merges and stores the whole list, so none of that loops in Python."""

    def __init__(self, stored: bytes, end: int, page_size: int | None, reuse: bool) -> None:
        self.end, self._page_size, self._reuse = end, page_size, reuse
        self.is_roomy = False  # whether large blocks get slack, so that their next version may fit where they were
        count = _HEAD.unpack_from(stored)[2] if stored else 0
        extents = np.frombuffer(memoryview(stored)[_HEAD.size : -4], "<i8").reshape(-1, 2)
        self._take(extents[:count], extents[count:])
        self._first_end, self._first_extents = end, extents
        self._given_bounds: list[int] = []  # where each run that was allocated from holes starts and stops, in order

    @cached_property
    def _first_bounds(self) -> NDArray[np.int64]:
        """Where each extent that was free at first starts and stops, in order. The slack is in order already."""
        starts, sizes = self._first_extents.T
        return np.sort(np.concatenate([starts, starts + sizes]), kind="stable")

    def was_free(self, address: int) -> bool:
        """Before anything was allocated."""
        return address >= self._first_end or bool(self._first_bounds.searchsorted(address, "right") % 2)

    def has_given(self, address: int) -> bool:
        """Whether this address lies in a block that was allocated, or past the first end."""
        return address >= self._first_end or bisect_right(self._given_bounds, address) % 2 == 1

    def _note_given(self, start: int, stop: int) -> None:
        """An odd position is inside a known run, which the block then joins without a bound of its own."""
        low, high = bisect_left(self._given_bounds, start), bisect_right(self._given_bounds, stop)
        self._given_bounds[low:high] = (start, stop)[low % 2 : 2 - high % 2]

    def _take(self, holes: Table, slack: Table) -> None:
        """The holes are in ascending order of size, as they are stored."""
        self._starts: list[int]
        self._sizes: list[int]
        self._starts, self._sizes = holes.T.tolist()
        self._slack, self._new_slack = slack, list[Extent]()

    def _placed(self, start: int, size: int, whole: int) -> int:
        """The first address from `start` that keeps the first `whole` bytes in one sector, and respects pages."""
        if whole and straddles(start, whole):
            start = round_up(start, SECTOR)
        if self._page_size and start % self._page_size + size > self._page_size:
            start = round_up(start, self._page_size)
        return start

    def _keep(self, address: int, size: int) -> None:
        if size >= _SMALLEST_HOLE:
            at = bisect_right(self._sizes, size)
            self._starts[at:at], self._sizes[at:at] = [address], [size]  # no call, so no Ctrl-C, comes between
        elif size > 0:
            self._new_slack.append((address, size))

    def allocate(self, size: int, whole: int = 0) -> int:
        """The best fit, or else the end of the file."""
        room = round_up(size, 1 << size.bit_length() - 4) if self.is_roomy and size >= _WORTH_ROUNDING else size
        first = bisect_left(self._sizes, size) if self._reuse else len(self._sizes)
        for at in range(first, min(len(self._sizes), first + _MOST_TRIES)):
            start = self._starts[at]
            address, stop = self._placed(start, size, whole), start + self._sizes[at]
            if address + size <= stop:
                del self._starts[at], self._sizes[at]
                self._note_given(address, address + size)
                room = min(room, stop - address)
                self._keep(address + room, stop - address - room)
                break
        else:
            start, address = self.end, self._placed(self.end, size, whole)
            self.end = address + room
        if address > start:
            self._keep(start, address - start)
        if room > size:
            self._new_slack.append((address + size, room - size))
        return address

    def close(self, highest_end: int) -> None:
        """Settle where the file ends: after a whole page, if it has pages.

        Moving the end costs a sync. So a file that grows by a little gets room for the next few such calls.
        """
        reserve = min(_reserve(self._first_end), highest_end - self._first_end)
        is_creeping = self._reuse and 0 < self.end - self._first_end < reserve // 2
        end = round_up(self._first_end + reserve if is_creeping else self.end, self._page_size or 1)
        self._keep(self.end, end - self.end)
        self.end = end

    def release(self, freed: list[Extent], lowest_end: int = 0) -> None:
        """Merge what was freed with its neighbours, and cut off a free tail."""
        if not (freed or self._new_slack):
            return
        extents = np.concatenate([self._holes(), _table(freed + self._new_slack), self._slack])
        runs, is_hole = _merged(extents, len(self._sizes) + len(freed))
        start, size = runs[-1].tolist()
        if self._reuse and start + size == self.end and size >= _WORTH_CUTTING + 2 * _reserve(start):
            self.end = min(self.end, round_up(max(start, lowest_end), self._page_size or 1))
            runs[-1, 1] = self.end - start
        is_hole &= runs[:, 1] >= _SMALLEST_HOLE
        holes = runs.compress(is_hole, 0)
        self._take(holes.take(holes[:, 1].argsort(kind="stable"), 0), runs.compress(~is_hole & (runs[:, 1] > 0), 0))

    def _holes(self) -> Table:
        return np.array([self._starts, self._sizes], np.int64).T

    def hole_reaching(self, address: int) -> int:
        """The size of the hole that ends at or past this address."""
        largest = zip(self._starts[-4:], self._sizes[-4:])
        return max([size for start, size in largest if start + size >= address], default=0)

    def encode(self) -> bytes:
        """After `release`."""
        holes = self._holes()[-_MOST_EXTENTS:]
        extents = np.concatenate([holes, self._slack])[:_MOST_EXTENTS]
        if len(extents) < _WORTH_LISTING and extents[:, 1].sum() < _WORTH_LISTING:  # each has a byte at least
            return b""
        # Empty extents pad it, so that the file's size seldom changes. A sync then takes a third of the time.
        step = max(_PADDING, 2 ** len(extents).bit_length() // 8)
        count = round_up(len(extents), step) if len(extents) > _PADDING else len(extents)
        table = extents.astype("<i8", copy=False).tobytes().ljust(16 * count, b"\0")
        stored = _HEAD.pack(MAGIC, self.end, len(holes), count - len(holes)) + table
        return stored + _checksum(stored)
