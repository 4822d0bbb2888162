"""A file behind a URL, read in pages. Those that are wanted together are merged into few requests."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from h5lite._storage.cache import Cache
from h5lite._storage.origin import Sighting, Version
from h5lite._storage.schemes import origin_of, plain_error
from h5lite._storage.store import Store, pages_of

Result = TypeVar("Result")

_PAGE = 1 << 14
# These count pages.
_NEIGHBOURHOOD = 4  # metadata comes in clusters, so a small read that nobody announced takes this many
_WIDEST_GAP = 2  # fetching this much in vain costs less than another request
_LONGEST_REQUEST = 256
_WINDOW = 2048  # fetched at once
_KEPT = 2 * _WINDOW


def _pages(offset: int, end: int) -> range:
    return pages_of(offset, end - offset, _PAGE)


def _runs(pages: Iterable[int]) -> list[range]:
    """The requests that cover these pages."""
    runs: list[range] = []
    for page in sorted(pages):
        if runs and page - runs[-1].stop <= _WIDEST_GAP and page - runs[-1].start < _LONGEST_REQUEST:
            runs[-1] = range(runs[-1].start, page + 1)
        else:
            runs.append(range(page, page + 1))
    return runs


class RemoteStore(Store):
    """Each call begins by asking whether the file is still the same."""

    def __init__(self, url: str, options: Mapping[str, Any] | None = None) -> None:
        self._url, self._options = url, options or {}
        self._origin = self._reported(lambda: origin_of(url, self._options))
        self._seen = Sighting(Version(0, ()), False)
        self._changes = 0
        self._cache = Cache(_KEPT * _PAGE)
        self._announced: dict[int, None] = {}  # pages yet to be fetched, in the order in which they will be read
        self._fetching = threading.Lock()

    def _reported(self, call: Callable[[], Result]) -> Result:
        try:
            return call()
        except Exception as error:
            failure = plain_error(error, self._url, self._options)
        raise failure  # out here it has no __context__, which could hold credentials

    def begin_call(self, exclusive: bool) -> int:
        with self._fetching:
            old, self._seen = self._seen, self._reported(self._origin.look)
            self._announced = {}
            if not old.is_certain or old.version != self._seen.version:
                self._changes += 1
                self._cache = Cache(_KEPT * _PAGE)
            self._keep_head(self._seen.head)
            return self._changes

    def _keep_head(self, head: bytes) -> None:
        for page in _pages(0, len(head)):
            data = head[page * _PAGE : (page + 1) * _PAGE]
            if len(data) == _PAGE or len(head) == self.size():
                self._cache.put(page, data, _PAGE)

    def size(self) -> int:
        return self._seen.version.size

    def prefetch(self, ranges: Sequence[tuple[int, int]]) -> None:
        """Nothing is fetched until it is read, and then one window at a time, however much was announced."""
        pages = (page for offset, size in ranges for page in _pages(offset, min(offset + size, self.size())))
        with self._fetching:
            self._announced = {page: None for page in pages if self._cache.get(page) is None} or self._announced

    def read(self, offset: int, size: int) -> bytes:
        return b"".join(self._pieces(offset, size))

    def read_into(self, offset: int, target: memoryview) -> int:
        done = 0
        for piece in self._pieces(offset, len(target)):
            target[done : done + len(piece)] = piece
            done += len(piece)
        return done

    def _pieces(self, offset: int, size: int) -> Iterator[bytes]:
        end = min(offset + size, self.size())
        pages = _pages(offset, end)
        for page in pages:
            data = self._cache.get(page) or self._load(range(page, pages.stop))
            yield data[max(0, offset - page * _PAGE) : end - page * _PAGE]

    def _load(self, needed: range) -> bytes:
        """The first of these pages. The others, and what is likely to be read next, come along."""
        with self._fetching:
            first: bytes | None = self._cache.get(needed[0])
            if first is not None:  # another thread was fetching it
                return first
            likely: Iterable[int] = ()
            if needed[0] in self._announced:
                likely = islice(self._announced, max(0, _WINDOW - len(needed)))
            elif len(needed) <= 2:
                start = needed[0] - needed[0] % _NEIGHBOURHOOD
                likely = _pages(start * _PAGE, min((start + _NEIGHBOURHOOD) * _PAGE, self.size()))
            pages = {*needed[:_WINDOW], *likely}
            found = self._fetch({page for page in pages if self._cache.get(page) is None})
            for page in pages:
                self._announced.pop(page, None)
            for page, data in found.items():
                self._cache.put(page, data, _PAGE)
            return found[needed[0]]

    def _fetch(self, pages: set[int]) -> dict[int, bytes]:
        runs = _runs(pages)
        spans = [(run.start * _PAGE, min(run.stop * _PAGE, self.size())) for run in runs]
        answers = self._reported(lambda: self._origin.fetch(spans, self._seen.version))
        return {
            page: answer[at * _PAGE : (at + 1) * _PAGE]
            for run, answer in zip(runs, answers)
            for at, page in enumerate(run)
            if page in pages
        }

    def close(self) -> None:
        self._reported(self._origin.close)
