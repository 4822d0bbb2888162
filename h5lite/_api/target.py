"""What a verb's `file` and `name` arguments mean."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar

from h5lite._errors import About, ConversionError, NotAGroupError, NotFoundError
from h5lite._format.cursor import from_text
from h5lite._objects.nodes.lineage import existing
from h5lite._objects.nodes.node import MAX_NESTING, Node, Path, descend, join_path, split_path
from h5lite._objects.nodes.references import Reference, unlinked_node
from h5lite._objects.nodes.slashed_keys import keyed_path
from h5lite._session.session import Session
from h5lite._storage.location import ARGUMENT_ORDER, locate
from h5lite._structures.volume import Volume
from h5lite._values.names import check_length
from h5lite._values.recognition import stored_path, user_block_of_new_file

Result = TypeVar("Result")


class OpenFile:
    """What the verbs need of a `File`."""

    _session: Session
    _path: Path = ()  # its working group
    _is_closed = False


FileLike: TypeAlias = "str | os.PathLike[str] | IO[bytes] | OpenFile"
Name: TypeAlias = "str | Reference"


class Target(NamedTuple):
    session: Session
    start: Path

    @classmethod
    def of(cls, file: FileLike) -> Target:
        if not isinstance(file, OpenFile):
            return cls(Session(locate(file)), ())
        if file._is_closed:
            raise ValueError(f"{file._session.location.label} has been closed. Open it again with h5_open")
        return cls(file._session, file._path)

    def beside(self, file: FileLike | None) -> Target:
        """A call's `to_file`. Unless it is a handle, it gets this file's settings."""
        if file is None:
            return self
        return Target.of(file) if isinstance(file, OpenFile) else Target(self.session.beside(locate(file)), ())

    def transaction(self) -> AbstractContextManager[None]:
        return self.session.transaction(user_block_of_new_file(self.session.location.label))

    def about(self, path: Path) -> About:
        return About(join_path(path), file=self.session.location.label)

    def path(self, name: Name) -> Path:
        if isinstance(name, Reference):
            if name.path is None:
                cause = "this reference is null, or no link in this file leads to its object"
                raise About(file=self.session.location.label).tell(NotFoundError(cause, "Check its .path first"))
            return split_path(name.path)
        return split_path(checked_text(name, "name", self.session), self.start)

    def new_path(self, name: Name) -> Path:
        """A path that something is to be created at."""
        path = self.path(name)
        with About(file=self.session.location.label):
            if len(path) > MAX_NESTING or any("\0" in check_length(part) for part in path):
                raise ConversionError(f"a name can't hold a NUL, or have over {MAX_NESTING} parts. Choose another")
        return path

    def finder(self, name: Name, attr: str | None, as_: Any = "auto") -> Callable[[Volume], Node]:
        """Check the arguments now, and find the object once the file is open."""
        if attr is not None:
            checked_text(attr, "attr", self.session)
        if isinstance(name, Reference) and name and name.path is None:
            return partial(unlinked_node, reference=name)
        return partial(_find, path=self.path(name), attr=attr, as_stored=isinstance(as_, str) and as_ == "stored")

    def look(self, name: Name, attr: str | None, use: Callable[[Node], Result], as_: Any = "auto") -> Result:
        """Use the named object, under the shared lock."""
        find_in = self.finder(name, attr, as_)

        def look(volume: Volume) -> Result:
            node = find_in(volume)
            with node.about, about_attribute(attr):
                return use(node)

        return self.session.read(look)

    def look_if_there(self, name: Name, use: Callable[[Node], Result], default: Result) -> Result:
        """A miss costs less than the error would, which searches the group for a similar name."""

        def look(volume: Volume) -> Result:
            node, rest = _nearest(volume, path)
            with node.about:
                return default if rest else use(node)

        try:
            if isinstance(name, Reference):
                return self.look(name, None, use)
            path = self.path(name)
            return self.session.read(look)
        except (NotFoundError, NotAGroupError):
            return default


def about_attribute(attr: str | None) -> About:
    return About(part="" if attr is None else f"attribute {attr!r}")


def _nearest(volume: Volume, path: Path) -> tuple[Node, Path]:
    """As `descend`, by the names that conventions show, and by keys that hold a slash."""
    path = stored_path(volume, path)
    with suppress(NotAGroupError):
        node, rest = descend(volume, path)
        if not rest or len(path) == 1:
            return node, rest
    return descend(volume, keyed_path(volume, path))


def _find(volume: Volume, path: Path, attr: str | None, as_stored: bool) -> Node:
    """A convention may show another object under a link's name. The link's own is there for a caller who means it."""
    node, rest = _nearest(volume, path)
    if rest:
        raise node.missing(rest)
    own = existing(volume, path) if node.path != path else None
    if own and (as_stored or (attr is not None and own.attribute(attr) and not node.attribute(attr))):
        return own
    return node


def checked_text(text: Any, argument: str, session: Session) -> str:
    if not isinstance(text, str):
        raise TypeError(f"`{argument}` must be a str, not {type(text).__name__}. {ARGUMENT_ORDER}")
    try:
        from_text(text)
    except UnicodeEncodeError:
        error = ConversionError(f"{text!r} holds a lone surrogate, which no HDF5 name can. Choose another")
        raise About(file=session.location.label).tell(error) from None
    return text


def check_option(argument: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{argument}={value!r} is not an option. Use one of {', '.join(map(repr, choices))}")


def check_attrs(attrs: object) -> None:
    if attrs is not None and not isinstance(attrs, Mapping):
        raise TypeError(f"`attrs` must be a mapping of names to values, not {type(attrs).__name__}")
