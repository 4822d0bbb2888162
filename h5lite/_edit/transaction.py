"""The changes to a file that will make one commit.

Invariants:
- Nothing that the committed file uses is written before the commit. New blocks go to unused space at once; writes over
  anything else are held as patches.
- Space that the committed file uses is reused only by a later transaction. A block that this one allocated and freed
  is reused once no savepoint could bring it back.
- `volume` shows every change so far.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, TypeVar

from h5lite._edit.free_space import Extent, FreeSpace, read_list
from h5lite._edit.patches import Patch, Phase
from h5lite._edit.staging import Staging
from h5lite._edit.undo import Undo
from h5lite._errors import UnsupportedError
from h5lite._format.header import Kind
from h5lite._storage.access import newest_version
from h5lite._storage.buffers import Overlay
from h5lite._storage.store import Bytes
from h5lite._structures.extension import extension_message, file_space
from h5lite._structures.volume import Volume

_SMALLEST_SUPERBLOCK = 24
_WORTH_REUSING = 1 << 18  # bytes. Reuse empties the cache, which goes by address


class Helper:
    """Changes of one kind that a transaction holds in memory. It changes its state only through `edit.undo`."""

    rank = 0  # helpers are finished in this order, so each may use those of a higher rank

    def __init__(self, edit: Transaction) -> None:
        self.edit = edit

    def finish(self) -> None:
        """Write everything, before the commit."""

    def trim(self) -> None:
        """A call has ended. Write out as much as keeps memory bounded."""

    def forget(self, address: int) -> None:
        """What the object at this address held has been freed."""


_SomeHelper = TypeVar("_SomeHelper", bound=Helper)


class _Savepoint(NamedTuple):
    """How long the transaction's lists were."""

    allocated: int
    freed: int
    patches: int


class Transaction:
    def __init__(self, file: Volume, spans_calls: bool = False) -> None:
        if file.superblock.has_driver_info or extension_message(file, Kind.DRIVER_INFO):
            raise UnsupportedError("this is one part of a family or multi file. Join the parts first, with h5repart")
        if extension_message(file, Kind.CACHE_IMAGE):
            raise UnsupportedError("this file keeps its metadata in a cache image. Remove that with h5_repack first")
        self.committed, self.spans_calls = file, spans_calls
        self.widths, self.newest = file.widths, newest_version(file.access)
        end, settings = file.superblock.end, file_space(file)
        self.old_list = read_list(file.store, file.base, end)
        page_size = settings.page_size if settings.is_paged else None
        self.space = FreeSpace(self.old_list, end, page_size, reuse=not file.access.swmr)  # its readers lag behind
        self.staging = Staging(file.store, file.base + end, len(self.old_list))
        self.volume = Volume(self.staging, file.base, file.superblock, file.location, file.access, file.others)
        self.volume.end, self.volume.latest_groups = end, {}
        self.undo = Undo()
        self.freed: list[Extent] = []
        self.interim: list[Patch] = []  # states that the file passes through during the commit. Only `finish` adds any
        self._helpers: list[Helper] = []  # by rank
        self._patches: list[Patch] = []
        self._savepoints: list[_Savepoint] = []
        self._allocated: list[Extent] = []  # while a savepoint is open
        self._reusable: list[Extent] = []
        self._reusable_bytes = 0
        self.highest_end = (1 << 8 * min(self.widths)) - 1 - file.base  # that the file's addresses can say
        self._is_whole = True  # False if the bookkeeping of a savepoint was cut short

    def helper(self, kind: Callable[[Transaction], _SomeHelper]) -> _SomeHelper:
        """This transaction's one helper of that kind."""
        helpers = self.volume.helpers
        if kind not in helpers:
            helper = kind(self)
            self._helpers, helpers[kind] = sorted([*self._helpers, helper], key=lambda each: each.rank), helper
        found: _SomeHelper = helpers[kind]
        return found

    def allocate(self, size: int, whole: int = 0) -> int:
        """An address for a new block, whose first `whole` bytes can later be overwritten all or nothing."""
        address = self.space.allocate(size, whole)
        if self._savepoints:
            self._allocated.append((address, size))
        self.volume.end = self.space.end
        if self.space.end > self.highest_end:
            raise UnsupportedError("this file's addresses are too narrow for more data. Widen them with h5_repack")
        return address

    def write(self, address: int, data: Bytes) -> None:
        """Fill space that was just allocated, once."""
        self.staging.write(self.volume.base + address, data)

    def write_sealed(self, address: int, body: bytes) -> None:
        self.staging.write_sealed(self.volume.base + address, body, len(body) + 4)

    def add(self, data: Bytes) -> int:
        address = self.allocate(len(data))
        self.write(address, data)
        return address

    def add_sealed(self, body: bytes, size: int = 0, whole: int = 0) -> int:
        """Add `body` and its checksum, in a block of `size` bytes if that is given."""
        size = size or len(body) + 4
        address = self.allocate(size, whole)
        self.staging.write_sealed(self.volume.base + address, body, size)
        return address

    def is_new(self, address: int) -> bool:
        """Whether this transaction made the block at this address."""
        return self.space.has_given(address)

    def patch(self, address: int, data: Bytes, phase: Phase) -> None:
        """Overwrite part of a block. Patches at one address make one write, in the latest of their phases."""
        data, offset = bytes(data), self.volume.base + address
        self.volume.check_range(address, len(data), "structure to change")
        if not self.is_new(address):
            self._patches.append(Patch(phase, address, data))
            self.staging.overlay.show(offset, data)
            return
        if self._savepoints:
            self.undo.add(partial(self.staging.amend, offset, self.staging.read(offset, len(data))))
        self.staging.amend(offset, data)

    def free(self, blocks: Iterable[Extent]) -> None:
        end = self.space.end
        self.freed += [(at, size) for at, size in blocks if _SMALLEST_SUPERBLOCK <= at < at + size <= end]

    def forget(self, address: int) -> None:
        """Drop the unwritten changes to what the object at this address held."""
        for helper in self._helpers:
            helper.forget(address)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """An exception that leaves the block drops the changes that were made in it."""
        self._check_whole()
        self._reuse_space()
        savepoint = _Savepoint(len(self._allocated), len(self.freed), len(self._patches))
        settings = self.newest, self.space.is_roomy
        self._is_whole = False
        self._savepoints.append(savepoint)
        self.undo.begin()
        try:
            self._is_whole = True
            yield
            for helper in self._helpers:
                helper.trim()
        except BaseException as error:
            self._close(savepoint, self._roll_back, is_in_time=not isinstance(error, GeneratorExit))
            raise
        finally:
            self.newest, self.space.is_roomy = settings
        self._close(savepoint, self._keep)

    def _close(self, savepoint: _Savepoint, how: Callable[[_Savepoint], None], is_in_time: bool = True) -> None:
        """Ctrl-C can strike here, or keep an inner savepoint from being closed. Then nothing can be committed."""
        was_whole, self._is_whole = self._is_whole, False
        if was_whole and is_in_time and self._savepoints[-1] is savepoint:
            self._savepoints.pop()
            self.volume.memo.clear()
            how(savepoint)
            self._is_whole = True

    def _keep(self, savepoint: _Savepoint) -> None:
        self.undo.end()
        if not self._savepoints:
            self._allocated.clear()
            if freed := self.freed[savepoint.freed :]:
                new = {block for block in freed if self.is_new(block[0])}
                self.freed[savepoint.freed :] = [block for block in freed if block not in new]
                self._set_aside(sorted(new))

    def _roll_back(self, savepoint: _Savepoint) -> None:
        self.undo.roll_back()
        allocated = self._allocated[savepoint.allocated :]
        del self._allocated[savepoint.allocated :], self.freed[savepoint.freed :]
        self.staging.drop({self.volume.base + address for address, _ in allocated})
        self._set_aside(allocated)
        if len(self._patches) > savepoint.patches:
            del self._patches[savepoint.patches :]
            self.staging.overlay = Overlay(self.staging.inner)
            for patch in self._patches:
                self.staging.overlay.show(self.volume.base + patch.address, patch.data)
        self.volume.empty_cache()

    def _set_aside(self, blocks: list[Extent]) -> None:
        self._reusable += blocks
        self._reusable_bytes += sum([size for _, size in blocks])

    def _check_whole(self) -> None:
        if not self._is_whole:
            raise UnsupportedError("the transaction was interrupted, so none of it is committed. Run it again")

    def _reuse_space(self) -> None:
        if self._reusable_bytes < _WORTH_REUSING:
            return
        self.staging.flush()
        self.volume.empty_cache()
        self._is_whole = False
        self.space.release(self._reusable, lowest_end=self.committed.superblock.end)
        self._reusable, self._reusable_bytes = [], 0
        self._is_whole = True

    def finish(self) -> list[Patch]:
        """Have the helpers write what they hold, and give all the patches that the commit must make, in order."""
        self._is_whole = self._is_whole and not self._savepoints
        self._check_whole()
        self._reuse_space()
        finished: list[Helper] = []
        while helper := next((helper for helper in self._helpers if helper not in finished), None):
            helper.finish()
            finished.append(helper)
        self.freed += self._reusable
        self._reusable, self._reusable_bytes = [], 0
        return sorted(self.interim + self._merged_patches(), key=lambda patch: patch[:2])

    def close(self) -> None:
        """Drop the helpers and caches. They refer back to it, so only a garbage collection would free them."""
        self._helpers = []
        self.volume.helpers.clear()
        self.volume.memo.clear()
        self.volume.empty_cache()

    def _merged_patches(self) -> list[Patch]:
        """One for each address. A block that was freed keeps its committed bytes."""
        places: dict[int, tuple[Phase, int]] = {}
        for phase, address, data in self._patches:
            earlier_phase, size = places.get(address, (phase, 0))
            places[address] = max(phase, earlier_phase), max(size, len(data))
        for address, _ in self.freed:
            places.pop(address, None)
        read, base = self.staging.overlay.read, self.volume.base
        return [Patch(phase, address, read(base + address, size)) for address, (phase, size) in places.items()]
