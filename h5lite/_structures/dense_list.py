"""A list of links or attributes that lies in a fractal heap, indexed by B-trees."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Generic, NamedTuple

from h5lite._format.checksum import lookup3
from h5lite._format.cursor import from_text
from h5lite._format.header import SHARED, Message
from h5lite._format.heap import LARGEST_MANAGED, is_huge
from h5lite._format.links import ListInfo
from h5lite._structures.fractal_heap import FractalHeap, read_heap
from h5lite._structures.list_forms import Entry, Item, ListForm
from h5lite._structures.tree import Search, Tree
from h5lite._structures.volume import Volume

_IN_SHARED_HEAP = b"\3\1"  # how a shared message's pointer starts
_MOST_FOUND = 128
_UNKNOWN: Any = object()


class Unwritten(NamedTuple):
    """The changes to a list that a transaction holds in memory."""

    heap: int | None  # of the stored list that they apply to
    entries: dict[str, Entry[Any] | None]  # None for one that is removed
    growth: int
    next_order: int
    stored_names: frozenset[str] | None = None  # if they have been listed


class DenseList(Generic[Item]):
    def __init__(self, volume: Volume, form: ListForm[Item], info: ListInfo, owner: int) -> None:
        self.volume, self.info, self.key = volume, info, (owner, form.kind)
        self.form: ListForm[Item] = form
        self._latest: tuple[bytes, Entry[Item]] | None = None

    @property
    def by_name(self) -> Tree:
        return Tree(self.volume, self.info.by_name or 0, self.form.name_record_size)

    @property
    def heap(self) -> FractalHeap:
        return read_heap(self.volume, self.info.heap or 0)

    @property
    def by_order(self) -> Tree | None:
        if self.info.by_order is None:
            return None
        return Tree(self.volume, self.info.by_order, self.form.order_record_size)

    @property
    def unwritten(self) -> Unwritten:
        held: Unwritten | None = self.volume.unwritten_lists.get(self.key)
        return held if held and held.heap == self.info.heap else Unwritten(self.info.heap, {}, 0, self.info.next_order)

    @property
    def next_info(self) -> ListInfo:
        """With the numbers in the creation order that unwritten entries have taken."""
        return self.info._replace(next_order=self.unwritten.next_order)

    def __len__(self) -> int:
        return len(self.by_name) + self.unwritten.growth

    def _entries(self, records: Iterable[bytes]) -> list[Entry[Item]]:
        volume, form, entries = self.volume, self.form, []
        fields = list(map(form.unpack, records))
        bodies = iter(self.heap.get_many([heap_id for heap_id, flags, _ in fields if not flags & SHARED]))
        for heap_id, flags, order in fields:
            if flags & SHARED:
                entries.append(form.entry(volume, Message(form.kind, _IN_SHARED_HEAP + heap_id, flags, order)))
            else:
                entries.append(form.entry(volume, Message(form.kind, next(bodies), flags, order), heap_id))
        return entries

    def name_search(self, name: str, unstored: Mapping[bytes, bytes]) -> Search:
        """Records are ordered by hash, then by name. `unstored` names those whose entries the heap doesn't have yet."""
        wanted = from_text(name)
        wanted_hash, hashed = lookup3(wanted), self.form.hash_field

        def key(record: bytes) -> tuple[int, bytes]:
            name_hash = int.from_bytes(record[hashed], "little")
            if name_hash != wanted_hash:
                return name_hash, b""
            return name_hash, unstored.get(record) or from_text(self._entry(record).item.name)

        return Search((wanted_hash, wanted), key)

    def _entry(self, record: bytes) -> Entry[Item]:
        if self._latest is None or self._latest[0] != record:  # a search asks for its match several times
            self._latest = record, self._entries([record])[0]
        return self._latest[1]

    def find_stored(self, name: str) -> Entry[Item] | None:
        """Calls ask for the same few names again and again, so the latest answers are kept."""
        found, key = self.volume.found_entries, (self.info.by_name, name)
        entry: Entry[Item] | None = found.get(key, _UNKNOWN)
        if entry is _UNKNOWN:
            record = self.by_name.find(self.name_search(name, {}))
            entry = None if record is None else self._entry(record)
            if len(found) >= _MOST_FOUND:
                found.clear()
            if entry is None or not is_huge(entry.heap_id):
                found[key] = entry
        return entry

    def find(self, name: str) -> Entry[Item] | None:
        held = self.unwritten
        if name in held.entries:
            return held.entries[name]
        return self.find_stored(name) if held.stored_names is None or name in held.stored_names else None

    def stored_names(self) -> frozenset[str]:
        return frozenset([entry.item.name for entry in self._entries(self.by_name.records())])

    def entries(self) -> list[Entry[Item]]:
        """In no useful order."""
        stored, changes = self._entries(self.by_name.records()), self.unwritten.entries
        if not changes:
            return stored
        return [entry for entry in stored if entry.item.name not in changes] + list(filter(None, changes.values()))

    def stored_bodies(self) -> list[bytes]:
        """Of links, in no useful order."""
        return self.heap.get_many([record[4:] for record in self.by_name.records()])

    def first_stored(self, count: int) -> list[Item]:
        """Only links are asked for this. Without an index by creation order, any of them will have to do."""
        by_order = self.by_order
        if by_order is not None:
            return [entry.item for entry in self._entries(record[4:] for record in islice(by_order.in_order(), count))]
        items = [entry.item for entry in self._entries(islice(self.by_name.in_order(), count))]
        return sorted(items, key=lambda item: item.name)

    def reusable_huge(self, entries: Iterable[Entry[Item]]) -> dict[bytes, tuple[int, int]]:
        """Where the huge ones among these entries lie, by heap ID, if another heap can take them over."""
        heap = self.heap
        if heap.filters:
            return {}
        heap_ids = [entry.heap_id for entry in entries if len(entry.message.body) > LARGEST_MANAGED]
        return {heap_id: heap.huge_place(heap_id)[0][:2] for heap_id in heap_ids if is_huge(heap_id)}

    def blocks(self) -> Iterator[tuple[int, int]]:
        yield from self.heap.blocks()
        for index in (self.by_name, self.by_order):
            if index is not None:
                yield from index.blocks()
