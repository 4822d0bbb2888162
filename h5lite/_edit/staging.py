"""The file as a transaction sees it: with its new blocks, and with the patches that it has yet to make."""

from __future__ import annotations

import threading
from collections.abc import Container, Iterator
from operator import itemgetter

from h5lite._edit.free_space import MAGIC
from h5lite._format.checksum import lookup3_many
from h5lite._storage.buffers import Overlay
from h5lite._storage.store import Bytes, Store, StoreWrapper

_BATCH_BYTES = 1 << 20
_LARGE_WRITE = 1 << 18  # not worth copying into a batch
_MOST_SEARCHED = 64  # held blocks that a read looks through, before it flushes them all instead


class Staging(StoreWrapper):
    """Writes are to unused space. They go out in batches, whenever that suits. Pool threads may read meanwhile."""

    def __init__(self, inner: Store, end: int, list_size: int) -> None:
        """The committed file ends at the offset `end`, where a free list of that size may follow."""
        super().__init__(inner)
        self.has_written = False
        self.overlay = Overlay(inner)
        self._end, self._list_size = end, list_size
        self._blocks: list[tuple[int, bytes]] = []
        self._unsealed: list[tuple[int, bytes, int]] = []
        self._amendments: list[tuple[int, bytes]] = []
        self._extents: list[tuple[int, int]] = []  # of all those
        self._held = 0
        self._guard = threading.RLock()

    def write_now(self, offset: int, data: Bytes) -> None:
        if not self.has_written:
            self._clear_tail()
        self.inner.write(offset, data)

    def _clear_tail(self) -> None:
        """The list would name space that is in use, and what a crash left could pass for this commit's record."""
        with self._guard:
            if self.has_written:
                return
            if self.inner.size() > self._end + self._list_size:
                self.inner.truncate(self._end)
            elif self._list_size:
                self.inner.write(self._end, bytes(len(MAGIC)))
            self.has_written = True

    def write(self, offset: int, data: Bytes) -> None:
        """Fill space for the first time."""
        if len(data) >= _LARGE_WRITE:
            self.write_now(offset, data)
            return
        with self._guard:
            self._blocks.append((offset, bytes(data)))
            self._note(offset, len(data))

    def write_sealed(self, offset: int, body: bytes, size: int) -> None:
        """Write `body`, its checksum, and zeros up to `size`. Checksums are cheaper in batches."""
        with self._guard:
            self._unsealed.append((offset, body, size))
            self._note(offset, size)

    def amend(self, offset: int, data: bytes) -> None:
        """Overwrite what has been filled."""
        with self._guard:
            self._amendments.append((offset, data))
            self._note(offset, len(data))

    def drop(self, offsets: Container[int]) -> None:
        """Don't write the blocks that start there, if they are still held."""
        with self._guard:
            self._blocks = [block for block in self._blocks if block[0] not in offsets]
            self._unsealed = [block for block in self._unsealed if block[0] not in offsets]

    def _note(self, offset: int, size: int) -> None:
        self._extents.append((offset, size))
        self._held += size
        if self._held >= _BATCH_BYTES:
            self.flush()

    def checksums(self, bodies: list[bytes]) -> list[int]:
        """The held blocks get theirs now too, since a batch costs little more than its longest block."""
        with self._guard:
            checksums = lookup3_many([body for _, body, _ in self._unsealed] + bodies)
            sealed = [
                (offset, (body + checksum.to_bytes(4, "little")).ljust(size, b"\0"))
                for (offset, body, size), checksum in zip(self._unsealed, checksums)
            ]
            self._blocks, self._unsealed = self._blocks + sealed, []
            return checksums[len(sealed) :]

    def flush(self) -> None:
        with self._guard:
            self.checksums([])
            for offset, data in _joined(self._blocks):
                self.write_now(offset, data)
            for offset, data in self._amendments:
                self.write_now(offset, data)
            self._blocks, self._amendments, self._extents, self._held = [], [], [], 0

    def read(self, offset: int, size: int) -> bytes:
        if self._extents and self._may_hold(offset, offset + size):
            if (data := self._held_bytes(offset, size)) is not None:
                return data
            self.flush()
        return self.overlay.read(offset, size)

    def _may_hold(self, start: int, stop: int) -> bool:
        for at, size in self._extents[:_MOST_SEARCHED]:
            if at < stop and start < at + size:
                return True
        return len(self._extents) > _MOST_SEARCHED

    def _held_bytes(self, offset: int, size: int) -> bytes | None:
        """If they lie in one of the latest blocks."""
        if self._amendments:
            return None
        for start, data in self._blocks[-_MOST_SEARCHED:]:
            if start <= offset and offset + size <= start + len(data):
                return data[offset - start : offset - start + size]
        return None


def _joined(blocks: list[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    """Blocks that touch make one write."""
    run: list[bytes] = []
    start = stop = 0
    for offset, data in sorted(blocks, key=itemgetter(0)):
        if run and offset != stop:
            yield start, b"".join(run)
            run = []
        if not run:
            start = offset
        run.append(data)
        stop = offset + len(data)
    if run:
        yield start, b"".join(run)
