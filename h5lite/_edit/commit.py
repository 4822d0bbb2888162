"""Making a transaction's changes the file's, all or none, with a constant number of syncs.

A barrier follows each step:
1. The new blocks, which nothing leads to yet.
2. The end-of-file mark, if the file grew, and past it the redo record, unless one write within a sector makes the whole
   change. From here on h5lite sees the new state, and a writer that finds the record finishes the job.
3. The patches, a phase at a time. libhdf5, which knows no record, finds a valid file after any of them.

Space is released last, and the free list takes the record's place.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby

from h5lite._edit.file_state import forget_saved_free_space
from h5lite._edit.free_space import MAGIC, straddles
from h5lite._edit.patches import Patch, Phase
from h5lite._edit.transaction import Transaction
from h5lite._format.redo import Redo, encode_record
from h5lite._structures.redo import read_record
from h5lite._structures.volume import Volume

Barrier = Callable[[], None]


class Commit:
    """Call `run` once the changes are made, and `abandon` after any exception."""

    def __init__(self, edit: Transaction, barrier: Barrier) -> None:
        self.edit, self._file, self._barrier = edit, edit.committed, barrier
        self._old_size = self._file.store.size()
        self._has_marked = self.is_decided = False

    def run(self) -> None:
        edit, patches = self.edit, self._final_patches()
        seen = [patch for patch in patches if Phase.UNSEEN < patch.phase < Phase.TIDY]
        if not patches:
            self.abandon()
            return
        self._write_new_blocks(patches)
        self._file.store.expect_sync()  # the disk works while the later steps are prepared
        redo = [Redo(phase, at, self._file.read(at, len(data), "structure"), data) for phase, at, data in seen]
        end = edit.space.end
        edit.space.release(edit.freed)
        free_list = edit.space.encode()
        self._barrier()

        needs_record, has_grown = _needs_record(seen), end > self._file.superblock.end
        if needs_record:
            self._write(end, encode_record(end, redo))
        if has_grown:
            self._mark_end(end)
        if needs_record or has_grown:
            self._barrier()

        try:
            self.is_decided = True
            _apply(self._file, redo, self._barrier)
        except BaseException:  # there is no way back, and libhdf5 shouldn't be left with a mixture
            _apply(self._file, redo, self._barrier)
            raise
        with suppress(OSError):  # the change is durable; what follows only saves space
            self._write_all(patches, Phase.TIDY)
            self._release(end, free_list, needs_record)

    def _final_patches(self) -> list[Patch]:
        patches = self.edit.finish()
        return sorted(forget_saved_free_space(self.edit) + patches) if patches else []

    def _write(self, address: int, data: bytes) -> None:
        self.edit.staging.write_now(self._file.base + address, data)

    def _write_all(self, patches: list[Patch], phase: Phase) -> None:
        for patch in patches:
            if patch.phase == phase:
                self._write(patch.address, patch.data)

    def _write_new_blocks(self, patches: list[Patch]) -> None:
        edit, store = self.edit, self._file.store
        edit.space.close(edit.highest_end)
        edit.staging.flush()
        self._write_all(patches, Phase.UNSEEN)
        if store.size() < self._file.base + edit.space.end:
            store.truncate(self._file.base + edit.space.end)

    def _mark_end(self, end: int) -> None:
        self._has_marked = True
        self._write(0, self._file.superblock._replace(end=end).encode())

    def _release(self, marked: int, listed: bytes, has_record: bool) -> None:
        space, store = self.edit.space, self._file.store
        if space.end < marked:
            self._mark_end(space.end)
            self._barrier()
        offset = self._file.base + space.end
        if self._file.access.swmr:  # the file never shrinks under its readers
            if has_record and not listed:
                listed = bytes(len(MAGIC))
        elif store.size() > offset + len(listed):
            store.truncate(offset + len(listed))
        if listed:
            store.write(offset, listed)

    def abandon(self) -> None:
        """Put back the file's end and its free list, unless it is too late for that."""
        if self.is_decided or not self.edit.staging.has_written:
            return
        store, end = self._file.store, self._file.superblock.end
        with suppress(OSError):
            if self._has_marked:
                self._mark_end(end)
                self._barrier()
            if self._old_size > self._file.base + end:  # a record may lie there
                store.write(self._file.base + end, self.edit.old_list or bytes(len(MAGIC)))
            store.truncate(self._old_size)

    @property
    def stranded_bytes(self) -> int:
        """Afterwards: the free bytes that only the commit's own new blocks keep from being the file's tail."""
        space, end = self.edit.space, self._file.superblock.end
        return space.hole_reaching(end) if self.is_decided and space.end >= end else 0


def _needs_record(patches: list[Patch]) -> bool:
    """What a heap gains is of no consequence until a header names it."""
    decisive = [patch for patch in patches if patch.phase != Phase.HEAPS]
    return len(decisive) > 1 or any(straddles(patch.address, len(patch.data)) for patch in patches)


def _apply(file: Volume, patches: Iterable[Redo], barrier: Barrier) -> None:
    for _, phase in groupby(patches, lambda patch: patch.phase):
        for patch in phase:
            file.store.write(file.base + patch.address, patch.new)
        barrier()


def finish_interrupted(file: Volume, barrier: Barrier) -> None:
    """Make the patches of the file's redo record, if it has one, and void that before any space is reused."""
    patches = read_record(file)
    if patches is None:
        return
    barrier()  # a writer that was killed may not have synced the record, or its last patches
    _apply(file, _unmade(file, patches), barrier)
    file.store.write(file.base + file.superblock.end, bytes(len(MAGIC)))
    barrier()


def _unmade(file: Volume, patches: list[Redo]) -> list[Redo]:
    """Those that are neither in place nor overtaken. Making one again would take libhdf5's view a step back."""
    reached = {
        patch.address: patch.phase
        for patch in patches
        if file.read(patch.address, len(patch.new), "structure") == patch.new
    }
    return [patch for patch in patches if patch.phase > reached.get(patch.address, -1)]
