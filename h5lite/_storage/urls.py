"""URLs as text: fsspec's chains of them, their secrets, and those that links lead to."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping

from h5lite._errors import UnsupportedError
from h5lite._storage.paths import outside_error, relative_name

_URL = re.compile(r"([A-Za-z][\w+.-]*::)*[A-Za-z][\w+.-]+://")
_WEB_LINK = re.compile(r"(?:^|(?<=::))https?://", re.IGNORECASE)
# A user name, or one with a password, which may hold a slash but is no port.
_LOGIN = re.compile(r"(?<=://)(?:[^/]*|[^/@:\[]*:(?!:|\d*/)[^@]*)@")
_QUERY = re.compile(r"\?\S*")
_SHORTEST_SECRET = 4


def is_url(name: str) -> bool:
    return bool(_URL.match(name))


def split_web_link(url: str) -> tuple[str, str]:
    """What comes before a chain's http(s) link, and that link. It is the last, so any `::` in it is its own."""
    found = _WEB_LINK.search(url)
    return (url[: found.start()], url[found.start() :]) if found else (url, "")


def url_label(url: str) -> str:
    """The URL without the credentials, which have no place in messages."""
    return _LOGIN.sub("", url).partition("?")[0]


def without_secrets(text: str, url: str, options: Mapping[str, object]) -> str:
    """Another library's message, without any URL's credentials, and without this one's in any other place."""
    from urllib.parse import unquote

    text = _QUERY.sub("", _LOGIN.sub("", text))
    logins = [part for login in _LOGIN.findall(url) for part in login.removesuffix("@").split(":", 1)]
    values = [pair.split("=", 1)[-1] for pair in url.partition("?")[2].split("&")]
    secrets = {*logins, *values, *map(unquote, logins + values), *_words_in(options)}
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text


def _words_in(option: object) -> Iterator[str]:
    if isinstance(option, str):
        yield from option.split()
    elif isinstance(option, Mapping):
        yield from _words_in(list(option.values()))
    elif isinstance(option, list | tuple):
        for item in option:
            yield from _words_in(item)


def linked_url(url: str, name: str, is_trusted: bool) -> str:
    """The URL that `name` means in the file at `url`. It stays on the same server, whatever the name looks like."""
    relative = posixpath.normpath(relative_name(name))
    if "::" in name or "://" in name or name.endswith(":") or relative.endswith(":") or relative.startswith("~"):
        raise _other_server(name)
    if relative.partition("/")[0] == ".." and not is_trusted:
        raise outside_error(name)
    start, _, rest = url.partition("://")  # it may start with caches: simplecache::s3://bucket/a.h5
    if start.rpartition("::")[2].lower() in ("http", "https"):
        rest, outer = re.split("[?#]", rest)[0], ""
        rest += "" if "/" in rest else "/"  # or the name would take the host's place
        from urllib.parse import quote

        relative = quote(relative, errors="surrogateescape")
    else:
        rest, separator, archive = rest.partition("::")  # zip://a.h5::s3://bucket/all.zip
        outer = separator + archive
    joined = posixpath.normpath(posixpath.join(posixpath.dirname(rest), relative))
    if "/" in rest and joined.partition("/")[0] != rest.partition("/")[0]:
        raise _other_server(name)
    return f"{start}://{joined}{outer}"


def _other_server(name: str) -> UnsupportedError:
    return UnsupportedError(f"this leads to {name!r}. A remote file may lead only to files on its own server")
