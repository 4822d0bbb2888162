"""Requests for one URL. The session is fsspec's, but not the requests: fsspec hides an answer's status and range."""

from __future__ import annotations

import asyncio
import base64
import re
import string
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeAlias, TypeVar
from urllib.parse import quote, unquote, urlsplit

import aiohttp
from fsspec.config import apply_config
from fsspec.implementations.http import HTTPFileSystem
from yarl import URL

from h5lite._storage.origin import TransferError

Result = TypeVar("Result")
Receiver: TypeAlias = Callable[[aiohttp.ClientResponse], Awaitable[Result]]

_PATIENCE = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=120)  # a long download is no fault
_PAUSES = (0.1, 0.3, 0.9, 2.7)  # seconds before each further attempt
_LONGEST_PAUSE = 60.0  # that a server may ask for
_PASSING_FAULTS = (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError, asyncio.IncompleteReadError, TimeoutError)
_CREDENTIALS = ("authorization", "cookie")
_STRAY_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


class _BusyError(TransferError):
    """The server can't answer now, and may have said for how many seconds."""

    def __init__(self, answer: aiohttp.ClientResponse) -> None:
        self.pause = _asked_pause(answer.headers.get("Retry-After", ""))
        wish = f", and asks for a pause of {self.pause:.0f} s" if self.pause else ""
        super().__init__(f"the server answered {answer.status} {answer.reason}{wish}")


def _asked_pause(header: str) -> float:
    """Retry-After holds seconds or a date (RFC 9110, 10.2.3)."""
    with suppress(ValueError):
        return float(header)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0.0


def _as_given(url: str) -> URL:
    """Without its login. Only what a request can't hold is escaped, since a signature covers the very bytes."""
    parts = urlsplit(url)
    path, query = (quote(_STRAY_PERCENT.sub("%25", part), string.punctuation) for part in (parts.path, parts.query))
    server = URL(f"{parts.scheme}://{parts.netloc}").origin()
    return URL.build(scheme=server.scheme, authority=server.raw_authority, path=path, query_string=query, encoded=True)


def _login_header(url: str, auth: Any) -> dict[str, str]:
    if auth is not None:
        return {"Authorization": auth.encode()}
    parts = urlsplit(url)
    if parts.username is None:
        return {}
    login = unquote(f"{parts.username}:{parts.password or ''}")
    return {"Authorization": "Basic " + base64.b64encode(login.encode()).decode()}


class HttpClient:
    """Remembers where redirects led. Credentials go only to the server that they were given for."""

    def __init__(self, url: str, given: Mapping[str, Any]) -> None:
        options: dict[str, Any] = apply_config(HTTPFileSystem, dict(given))
        session = {"trust_env": True, "requote_redirect_url": False, **(options.pop("client_kwargs", None) or {})}
        headers = _login_header(url, options.pop("auth", session.pop("auth", None)))
        headers |= {**(session.pop("headers", None) or {}), **(options.pop("headers", None) or {})}
        self._credentials = {name: value for name, value in headers.items() if name.lower() in _CREDENTIALS}
        self._headers = {name: value for name, value in headers.items() if name not in self._credentials}
        self._cookies = options.pop("cookies", None)
        self._url = self._target = _as_given(url).extend_query(options.pop("params", None) or {})
        self._middlewares = (self._address, *options.pop("middlewares", session.pop("middlewares", ())))
        self.system = HTTPFileSystem(client_kwargs=session, **options)

    def forget_redirect(self) -> None:
        self._target = self._url

    async def get(self, span: str, receive: Receiver[Result]) -> Result:
        """Ask for a range of bytes, and hand a 200, 206 or 416 answer to `receive`. Passing faults are retried."""
        for pause in _PAUSES:
            try:
                return await self._get_from_target(span, receive)
            except aiohttp.ClientSSLError:
                raise
            except _BusyError as error:
                if error.pause > _LONGEST_PAUSE:
                    raise
                await asyncio.sleep(max(pause, error.pause))
            except _PASSING_FAULTS:
                await asyncio.sleep(pause)
        return await self._get_from_target(span, receive)

    async def _get_from_target(self, span: str, receive: Receiver[Result]) -> Result:
        if self._target != self._url:
            with suppress(PermissionError, FileNotFoundError):  # a redirect's signature may run out during a call
                return await self._get(self._target, span, receive)
        return await self._get(self._url, span, receive)

    async def _get(self, url: URL, span: str, receive: Receiver[Result]) -> Result:
        options = {"timeout": self.system.client_kwargs.get("timeout", _PATIENCE), **self.system.kwargs}
        headers = {**self._headers, "Range": f"bytes={span}", "Accept-Encoding": "identity"}
        cookies = self._cookies if self._is_ours(url) else None
        session = await self.system.set_session()
        async with session.get(
            url, headers=headers, cookies=cookies, middlewares=self._middlewares, **options
        ) as answer:
            _check_status(answer)
            if answer.history:
                self._target = answer.url
            return await receive(answer)

    def _is_ours(self, url: URL) -> bool:
        ours = self._url
        is_upgrade = (ours.scheme, ours.port, url.scheme, url.port) == ("http", 80, "https", 443)
        return url.host == ours.host and (is_upgrade or (url.scheme, url.port) == (ours.scheme, ours.port))

    async def _address(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        """Runs for each hop. Credentials that are added here also win over ~/.netrc's, where aiohttp would refuse."""
        request.url = _as_given(str(request.url))
        if self._is_ours(request.url):
            request.headers.update(self._credentials)
        return await send(request)


def _check_status(answer: aiohttp.ClientResponse) -> None:
    if answer.status in (404, 410):
        raise FileNotFoundError
    if answer.status in (401, 403, 407):
        raise PermissionError(f"{answer.status} {answer.reason}")
    if answer.status in (408, 429) or answer.status >= 500:
        raise _BusyError(answer)
    if answer.status not in (200, 206, 416):
        raise TransferError(f"the server answered {answer.status} {answer.reason}")
