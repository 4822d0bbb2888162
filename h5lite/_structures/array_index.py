"""The fixed array and the extensible array (VII.C, VII.D): chunk indexes that are looked up by slot number."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from h5lite._format.cursor import Cursor, steps_to_cover
from h5lite._format.layout import Chunk, ChunkEntries
from h5lite._structures.volume import Volume


class Page(NamedTuple):
    """A run of slots under one checksum."""

    first: int
    slots: int
    address: int
    head: int = 0  # bytes before the slots
    tail: int = 0  # bytes between the slots and the checksum


def _is_set(bitmap: bytes, bit: int) -> bool:
    return bool(bitmap[bit // 8] & 0x80 >> bit % 8)


class SlotArray:
    what = "chunk index"

    def __init__(self, volume: Volume, address: int, entries: ChunkEntries) -> None:
        self.volume, self.address, self.entries = volume, address, entries

    def pages(self, slot: int | None = None) -> Iterator[Page]:
        """Every page that exists, or only the one with `slot`."""
        raise NotImplementedError

    def blocks(self) -> Iterator[tuple[int, int]]:
        raise NotImplementedError

    def _block(self, address: int, size: int, signature: bytes = b"") -> Cursor:
        data: bytes | None = self.volume.cache.get(("slots", address, size))
        if data is None:
            data = self.volume.checked(address, size, self.what).data
            self.volume.cache.put(("slots", address, size), data, size)
        cursor = Cursor(data, self.volume.widths, self.what, address)
        cursor.signature(signature)
        return cursor

    def _read_header(self, size: int, signature: bytes) -> Cursor:
        cursor = self._block(self.address, size, signature)
        if cursor.take(2)[1] != self.entries.size:
            raise cursor.damaged("has entries of the wrong size")
        return cursor

    def _page_size(self, page: Page) -> int:
        return page.head + page.slots * self.entries.size + page.tail + 4

    def _slots(self, page: Page) -> bytes:
        return self._block(page.address, self._page_size(page)).data[page.head :]

    def get(self, slot: int) -> Chunk | None:
        for page in self.pages(slot):
            at = (slot - page.first) * self.entries.size
            return self.entries.decode(self._slots(page)[at : at + self.entries.size])
        return None

    def items(self) -> Iterator[tuple[int, Chunk]]:
        size, seen = self.entries.size, 0
        for page in self.pages():
            seen += self._page_size(page)
            self.volume.check_range(0, seen, self.what)  # pages that overlap could go on for ever
            data = self._slots(page)
            for number in range(page.slots):
                chunk = self.entries.decode(data[number * size : (number + 1) * size])
                if chunk is not None:
                    yield page.first + number, chunk


def _wanted(first: int, size: int, count: int, slot: int | None) -> range:
    """Which of `count` runs of `size` slots from `first` to visit."""
    if slot is None:
        return range(count)
    number = (slot - first) // size
    return range(number, number + 1) if 0 <= number < count else range(0)


class FixedArray(SlotArray):
    def __init__(self, volume: Volume, address: int, entries: ChunkEntries) -> None:
        super().__init__(volume, address, entries)
        self.header_size = 12 + volume.widths.lengths + volume.widths.offsets
        cursor = self._read_header(self.header_size, b"FAHD\0")
        self.page_slots, self.slots, self.data = 1 << cursor.uint(1), cursor.length(), cursor.optional_address()
        self.page_count = steps_to_cover(self.slots, self.page_slots) if self.slots > self.page_slots else 0
        self.head = 6 + volume.widths.offsets
        self.paged_head = self.head + (self.page_count + 7) // 8 + 4

    def pages(self, slot: int | None = None) -> Iterator[Page]:
        if self.data is None or (slot or 0) >= self.slots:
            return
        if not self.page_count:
            yield Page(0, self.slots, self.data, self.head)
            return
        bitmap = self._block(self.data, self.paged_head, b"FADB\0").data[self.head :]
        for number in _wanted(0, self.page_slots, self.page_count, slot):
            if _is_set(bitmap, number):
                first = number * self.page_slots
                address = self.data + self.paged_head + first * self.entries.size + 4 * number
                yield Page(first, min(self.page_slots, self.slots - first), address)

    def blocks(self) -> Iterator[tuple[int, int]]:
        yield self.address, self.header_size
        if self.data is not None:
            yield self.data, self.paged_head + self.slots * self.entries.size + 4 * self.page_count


class _DataBlock(NamedTuple):
    first: int
    slots: int
    address: int
    bitmap: bytes  # its super block's, if it is paged
    first_bit: int


class ExtensibleArray(SlotArray):
    """An index block, then levels of data blocks that alternately double in number and in size."""

    def __init__(self, volume: Volume, address: int, entries: ChunkEntries) -> None:
        super().__init__(volume, address, entries)
        offsets, lengths = volume.widths
        self.header_size = 16 + 6 * lengths + offsets
        cursor = self._read_header(self.header_size, b"EAHD\0")
        bits, self.inline_slots, self.least_slots, least_blocks, page_bits = cursor.take(5)
        cursor.take(6 * lengths)
        self.index, self.page_slots = cursor.optional_address(), 1 << page_bits
        self.levels = 2 + bits - self.least_slots.bit_length()
        self.inline_levels, self.inline_blocks = 2 * (least_blocks.bit_length() - 1), 2 * (least_blocks - 1)
        if (
            self.least_slots.bit_count() != 1
            or least_blocks.bit_count() != 1
            or not self.inline_levels <= self.levels <= 65
        ):
            raise cursor.damaged("has impossible sizes")
        self.head = 6 + offsets + (bits + 7) // 8
        tail = (self.inline_blocks + self.levels - self.inline_levels) * offsets
        self.inline = Page(0, self.inline_slots, self.index or 0, 6 + offsets, tail)

    def _pages_in(self, slots: int) -> int:
        return slots // self.page_slots if slots > self.page_slots else 0

    def _data_blocks(self, slot: int | None, supers: list[tuple[int, int]]) -> Iterator[_DataBlock]:
        """Also lists the super blocks on the way in `supers`."""
        offsets = self.volume.widths.offsets
        index = self._block(self.inline.address, self._page_size(self.inline), b"EAIB\0")
        index.at, first = len(index.data) - self.inline.tail, self.inline_slots
        for level in range(self.levels):
            count, slots = 1 << level // 2, self.least_slots << (level + 1) // 2
            wanted, bitmap = _wanted(first, slots, count, slot), b""
            if level < self.inline_levels:
                table = index.take(count * offsets)
            elif (address := index.optional_address()) is not None and wanted:
                bitmap_size = count * ((self._pages_in(slots) + 7) // 8)
                supers.append((address, self.head + bitmap_size + count * offsets + 4))
                data = self._block(*supers[-1], b"EASB\0").data[self.head :]
                bitmap, table = data[:bitmap_size], data[bitmap_size:]
            else:
                wanted = range(0)
            for number in wanted:
                place = Cursor(table[number * offsets :][:offsets], self.volume.widths, self.what).optional_address()
                if place is not None:
                    yield _DataBlock(first + number * slots, slots, place, bitmap, number * self._pages_in(slots))
            first += count * slots

    def pages(self, slot: int | None = None) -> Iterator[Page]:
        if self.index is None:
            return
        if (slot or 0) < self.inline_slots:
            yield self.inline
        for block in self._data_blocks(slot, []):
            if not block.bitmap:
                yield Page(block.first, block.slots, block.address, self.head)
                continue
            for number in _wanted(block.first, self.page_slots, self._pages_in(block.slots), slot):
                if _is_set(block.bitmap, block.first_bit + number):
                    address = block.address + self.head + 4 + number * (self.page_slots * self.entries.size + 4)
                    yield Page(block.first + number * self.page_slots, self.page_slots, address)

    def blocks(self) -> Iterator[tuple[int, int]]:
        yield self.address, self.header_size
        if self.index is not None:
            blocks = [(self.index, self._page_size(self.inline))]
            for block in self._data_blocks(None, blocks):
                yield block.address, self.head + 4 + block.slots * self.entries.size + 4 * self._pages_in(block.slots)
            yield from blocks
