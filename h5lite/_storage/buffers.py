"""Stores that keep another store's bytes in memory: patches, the whole-file mirror and the page buffer."""

from __future__ import annotations

from h5lite._storage.access import PAGE_SIZE
from h5lite._storage.store import Bytes, Store, StoreWrapper, pages_of


def _pages(offset: int, size: int) -> range:
    return pages_of(offset, size, PAGE_SIZE)


class Overlay(StoreWrapper):
    """Reads see patches that the file doesn't have, and zeros past its end."""

    def __init__(self, inner: Store) -> None:
        super().__init__(inner)
        self._patches: list[tuple[int, Bytes]] = []
        self._patches_by_page: dict[int, list[int]] = {}

    def show(self, offset: int, data: Bytes) -> None:
        for page in _pages(offset, len(data)):
            self._patches_by_page.setdefault(page, []).append(len(self._patches))
        self._patches.append((offset, data))

    def read(self, offset: int, size: int) -> bytes:
        if not self._patches:
            return self.inner.read(offset, size).ljust(size, b"\0")
        numbers = {number for page in _pages(offset, size) for number in self._patches_by_page.get(page, ())}
        patches = list(map(self._patches.__getitem__, sorted(numbers)))
        if patches and (patches[-1][0], len(patches[-1][1])) == (offset, size):
            return bytes(patches[-1][1])
        patched = bytearray(self.inner.read(offset, size).ljust(size, b"\0"))
        for at, patch in patches:
            start, stop = max(at, offset), min(at + len(patch), offset + size)
            if start < stop:
                patched[start - offset : stop - offset] = patch[start - at : stop - at]
        return bytes(patched)


class Mirror(StoreWrapper):
    """Reads come from a copy in memory. Writes go to both."""

    def __init__(self, inner: Store) -> None:
        super().__init__(inner)
        self._copy = bytearray()
        self._unfinished = 0

    @property
    def is_faithful(self) -> bool:
        """False once a write has failed or been interrupted, which may leave the file ahead of the copy."""
        return not self._unfinished

    def load(self) -> None:
        self._unfinished += 1
        self._copy = bytearray(self.inner.size())
        if self._copy:
            self.inner.read_into(0, memoryview(self._copy))
        self._unfinished = 0

    def size(self) -> int:
        return len(self._copy)

    def read(self, offset: int, size: int) -> bytes:
        return bytes(memoryview(self._copy)[offset : offset + size])

    def write(self, offset: int, data: Bytes) -> None:
        self._unfinished += 1
        self.inner.write(offset, data)
        self._copy += bytes(max(0, offset - len(self._copy)))
        self._copy[offset : offset + len(data)] = data
        self._unfinished -= 1

    def truncate(self, size: int) -> None:
        self._unfinished += 1
        self.inner.truncate(size)
        self._copy[size:] = b""
        self._copy += bytes(size - len(self._copy))
        self._unfinished -= 1


class PageBuffer(StoreWrapper):
    """Gathers small writes in whole pages, up to a budget. Their order is lost, so it needs a write mark."""

    def __init__(self, inner: Store, budget: int) -> None:
        super().__init__(inner)
        self._most_pages = budget // PAGE_SIZE
        self._pages: dict[int, bytearray] = {}
        self._size = inner.size()

    def size(self) -> int:
        return self._size

    def _held(self, offset: int, size: int) -> list[tuple[bytearray, slice, slice]]:
        """For each held page in a range: its bytes, the part of it that is covered, and that part's place."""
        numbers, found = _pages(offset, size), []
        for number in numbers if len(numbers) < len(self._pages) else self._pages:
            if number in self._pages and number in numbers:
                origin = number * PAGE_SIZE
                start, stop = max(offset, origin), min(offset + size, origin + PAGE_SIZE)
                in_page, in_range = slice(start - origin, stop - origin), slice(start - offset, stop - offset)
                found.append((self._pages[number], in_page, in_range))
        return found

    def read(self, offset: int, size: int) -> bytes:
        size = max(0, min(size, self._size - offset))
        held = self._held(offset, size)
        data = bytes(size) if len(held) == len(_pages(offset, size)) else self.inner.read(offset, size)
        if not held:
            return data.ljust(size, b"\0")
        patched = bytearray(data.ljust(size, b"\0"))
        for page, in_page, in_range in held:
            patched[in_range] = page[in_page]
        return bytes(patched)

    def write(self, offset: int, data: Bytes) -> None:
        numbers = _pages(offset, len(data))
        if len(numbers) > self._most_pages:
            self.inner.write(offset, data)
        else:
            if len(self._pages) + sum([number not in self._pages for number in numbers]) > self._most_pages:
                self.flush()
            for number in numbers:
                if number not in self._pages:
                    self._pages[number] = bytearray(self.read(number * PAGE_SIZE, PAGE_SIZE).ljust(PAGE_SIZE, b"\0"))
        self._size = max(self._size, offset + len(data))
        for page, in_page, in_range in self._held(offset, len(data)):
            page[in_page] = data[in_range]

    def truncate(self, size: int) -> None:
        if size < self._size:  # what is cut off must read as zeros if the file grows again
            for page, in_page, _ in self._held(size, self._size - size):
                page[in_page] = bytes(in_page.stop - in_page.start)
            if size < self.inner.size():
                self.inner.truncate(size)
        self._size = size

    def flush(self) -> None:
        run: list[int] = []
        for number in [*sorted(page for page in self._pages if page * PAGE_SIZE < self._size), -1]:
            if run and number != run[-1] + 1:
                start = run[0] * PAGE_SIZE
                self.inner.write(start, b"".join(self._pages[page] for page in run)[: self._size - start])
                run = []
            run.append(number)
        if self.inner.size() != self._size:
            self.inner.truncate(self._size)
        self._pages.clear()

    def sync(self) -> None:
        self.flush()
        self.inner.sync()
