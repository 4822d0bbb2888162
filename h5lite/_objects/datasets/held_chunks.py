"""The chunks that a transaction has changed in memory, so that one that many calls touch is compressed once."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import islice
from types import MappingProxyType

from h5lite._edit.transaction import Helper, Transaction
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.chunk_codec import Rounding
from h5lite._structures.volume import Volume

MOST_HELD_BYTES = 48 << 20
CHUNK_OVERHEAD = 400  # bytes that Python needs for a chunk, besides its elements
_MOST_DATASETS = 256
_NONE: Mapping[Shape, Array] = MappingProxyType({})


class OpenChunks:
    """Some chunks of one dataset, oldest first. Each is a whole chunk of opaque elements, with fill past the extent."""

    def __init__(self) -> None:
        self.elements: dict[Shape, Array] = {}
        self.roundings: dict[Shape, Rounding] = {}  # only under a lossy codec

    @property
    def nbytes(self) -> int:
        first = next(iter(self.elements.values()), None)
        return 0 if first is None else len(self.elements) * (first.nbytes + CHUNK_OVERHEAD)


Store = Callable[[OpenChunks], None]  # writes chunks to their dataset


class HeldChunks(Helper):
    """By the address of each dataset's header. Everything here changes only through the transaction's undo log."""

    def __init__(self, edit: Transaction) -> None:
        super().__init__(edit)
        self.datasets: dict[int, OpenChunks] = {}
        self._stores: dict[int, Store] = {}
        self._has_grown = False

    def adopt(self, address: int, chunks: OpenChunks, store: Store) -> None:
        undo = self.edit.undo
        if address not in self.datasets:
            undo.put(self.datasets, address, OpenChunks())
            undo.put(self._stores, address, store)
        held = self.datasets[address]
        for position, elements in chunks.elements.items():
            undo.put(held.elements, position, elements)
        for position, rounding in chunks.roundings.items():
            undo.put(held.roundings, position, rounding)
        self._has_grown = True

    def forget(self, address: int) -> None:
        self.edit.undo.pop(self.datasets, address)
        self.edit.undo.pop(self._stores, address)

    def trim(self) -> None:
        """Once over a limit, go down to half of it, so that chunks are compressed many at a time."""
        if not self._has_grown:
            return
        self._has_grown = False
        total = sum([held.nbytes for held in self.datasets.values()])
        if total <= MOST_HELD_BYTES and len(self.datasets) <= _MOST_DATASETS:
            return
        for address, held in list(self.datasets.items()):
            size, count, excess = held.nbytes, len(held.elements), total - MOST_HELD_BYTES // 2
            if excess >= size or len(self.datasets) > _MOST_DATASETS // 2:
                self._write(address, count)
                total -= size
            elif excess > 0:
                self._write(address, count * excess // size)
                return

    def finish(self) -> None:
        for address, held in list(self.datasets.items()):
            self._write(address, len(held.elements))

    def _write(self, address: int, count: int) -> None:
        """Write a dataset's oldest chunks."""
        held, store, leaving = self.datasets[address], self._stores[address], OpenChunks()
        for position in list(islice(held.elements, count)):
            move_out(self.edit, held, position, leaving)
        if not held.elements:
            self.forget(address)
        if count:
            store(leaving)


def move_out(edit: Transaction, held: OpenChunks, position: Shape, into: OpenChunks) -> None:
    """Stop holding a chunk. Its elements must stay as they are, in case the call is dropped."""
    into.elements[position] = held.elements[position]
    edit.undo.pop(held.elements, position)
    if position in held.roundings:
        into.roundings[position] = held.roundings[position]
        edit.undo.pop(held.roundings, position)


def held_for(volume: Volume, address: int) -> OpenChunks | None:
    helper = volume.helpers.get(HeldChunks)
    return helper.datasets.get(address) if isinstance(helper, HeldChunks) else None


def held_in(volume: Volume, address: int) -> Mapping[Shape, Array]:
    held = held_for(volume, address)
    return _NONE if held is None else held.elements
