"""A file on a web server."""

from __future__ import annotations

import asyncio
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

from aiohttp import ClientResponse
from fsspec.asyn import sync

from h5lite._storage.http_client import HttpClient
from h5lite._storage.origin import Origin, Sighting, Span, TransferError, Version, changed, wrong_bytes

_HEAD_BYTES = 1 << 16
_MOST_AT_ONCE = 16
_RANGE = re.compile(r"bytes (\d+)-(\d+)/(?:(\d+)|\*)")


@dataclass(frozen=True)
class _Part:
    """An answer that holds some of the file."""

    start: int
    data: bytes
    file_size: int | None  # a server need not tell
    marks: tuple[object, ...]
    is_certain: bool


@dataclass(frozen=True)
class _Download:
    file: IO[bytes]
    sighting: Sighting

    def is_same_as(self, answer: ClientResponse) -> bool:
        version = self.sighting.version
        return self.sighting.is_certain and (version.size, version.marks) == (answer.content_length, _marks(answer))


def _marks(answer: ClientResponse) -> tuple[object, ...]:
    return answer.headers.get("ETag"), answer.headers.get("Last-Modified")


def _is_certain(answer: ClientResponse) -> bool:
    """A time has whole seconds, so it tells nothing until that second is over."""
    modified, now = answer.headers.get("Last-Modified"), answer.headers.get("Date")
    return "ETag" in answer.headers or bool(modified and now and modified != now)


async def _part(answer: ClientResponse, most: int) -> _Part:
    stated = _RANGE.fullmatch(answer.headers.get("Content-Range", ""))
    if not stated or not 0 <= int(stated[2]) - int(stated[1]) < most:
        raise wrong_bytes()
    data = await answer.content.readexactly(int(stated[2]) + 1 - int(stated[1]))
    if await answer.content.read(1):
        raise TransferError("the server sent more bytes than it announced")
    return _Part(int(stated[1]), data, int(stated[3]) if stated[3] else None, _marks(answer), _is_certain(answer))


class HttpOrigin(Origin):
    """Never sends HEAD, which signed URLs refuse. If the server ignores ranges, the file is downloaded once."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self._client = HttpClient(url, options)
        self._download: _Download | None = None

    def look(self) -> Sighting:
        self._client.forget_redirect()
        sighting: Sighting = sync(self._client.system.loop, self._look)
        return sighting

    def fetch(self, spans: Sequence[Span], version: Version) -> list[bytes]:
        answers: list[bytes] = sync(self._client.system.loop, self._fetch, spans, version)
        return answers

    def close(self) -> None:
        if self._download:
            self._download.file.close()
        self._download = None

    async def _ask(self, start: int, end: int) -> _Part | _Download | None:
        """Some of these bytes, or the whole file, or None if it ends before them. -1 to 0 means the last byte."""

        async def receive(answer: ClientResponse) -> _Part | _Download | None:
            if answer.status == 200:
                return await self._whole(answer)
            return None if answer.status == 416 else await _part(answer, end - start)

        found = await self._client.get(f"{start}-{end - 1}" if start >= 0 else str(start), receive)
        if isinstance(found, _Part) and start >= 0 and found.start != start:
            raise wrong_bytes()
        return found

    async def _whole(self, answer: ClientResponse) -> _Download:
        known = self._download
        if known and known.is_same_as(answer):
            return known
        file = tempfile.TemporaryFile()  # noqa: SIM115  (close() closes it)
        try:
            async for data in answer.content.iter_any():
                file.write(data)
        except BaseException:
            file.close()
            raise
        self.close()
        self._download = _Download(file, Sighting(Version(file.tell(), _marks(answer)), _is_certain(answer)))
        return self._download

    async def _look(self) -> Sighting:
        head = await self._ask(0, _HEAD_BYTES)
        if isinstance(head, _Download):
            return head.sighting
        self.close()
        if head is None:  # only an empty file has no first byte
            return Sighting(Version(0, ()), False)
        size = await self._measure() if head.file_size is None else head.file_size
        return Sighting(Version(size, head.marks), head.is_certain, head.data)

    async def _measure(self) -> int:
        last = await self._ask(-1, 0)
        if last is None:
            raise TransferError("the server doesn't tell the file's size")
        return last.start + 1 if isinstance(last, _Part) else last.sighting.version.size

    async def _fetch(self, spans: Sequence[Span], version: Version) -> list[bytes]:
        turns = asyncio.Semaphore(_MOST_AT_ONCE)

        async def one(span: Span) -> bytes:
            async with turns:
                return await self._span(*span, version)

        try:
            async with asyncio.TaskGroup() as group:  # the first failure cancels the rest
                tasks = [group.create_task(one(span)) for span in spans]
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        return [task.result() for task in tasks]

    async def _span(self, start: int, end: int, version: Version) -> bytes:
        """A server may send less than was asked for."""
        parts = []
        while start < end:
            found = self._download or await self._ask(start, end)
            if isinstance(found, _Download) and found.sighting.version == version:
                found.file.seek(start)
                parts.append(found.file.read(end - start))
            elif isinstance(found, _Part) and found.marks == version.marks and found.file_size in (None, version.size):
                parts.append(found.data)
            else:
                raise changed()
            start += len(parts[-1])
        return b"".join(parts)
