"""`h5_open` and the `File` that it returns."""

from __future__ import annotations

import builtins
import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import wraps
from types import TracebackType
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from h5lite._api import describe, organise
from h5lite._api.change import h5_append, h5_create_dataset, h5_resize
from h5lite._api.group import Group
from h5lite._api.read import h5_read
from h5lite._api.target import FileLike, Name, OpenFile, Target, check_option
from h5lite._api.write import h5_write
from h5lite._errors import About
from h5lite._objects.nodes.node import Node, join_path
from h5lite._runtime.interrupts import with_clean_up
from h5lite._session.session import Session
from h5lite._storage.access import DEFAULT_ACCESS, Access, check_combination
from h5lite._values.recognition import user_block_of_new_file

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _bound(verb: Callable[..., Result], file_at: int) -> Callable[..., Result]:
    """The verb as a method. Where the verb's `name` defaults to the root, the method's is the working group."""
    parameters = list(inspect.signature(verb).parameters.values())
    own = parameters.pop(file_at).replace(name="self", annotation=inspect.Parameter.empty)
    has_default = any(parameter.name == "name" and parameter.default == "/" for parameter in parameters)

    @wraps(verb, assigned=("__doc__",))
    def method(self: File, *args: Any, **options: Any) -> Result:
        if has_default and len(args) <= file_at:
            options.setdefault("name", ".")
        if len(args) < file_at:
            return verb(*args, file=self, **options)
        return verb(*args[:file_at], self, *args[file_at:], **options)

    shown = [parameter.replace(default=".") if parameter.default == "/" else parameter for parameter in parameters]
    method.__signature__ = inspect.signature(verb).replace(parameters=[own, *shown])  # type: ignore[attr-defined]
    summary = (verb.__doc__ or "").partition("\n")[0]
    method.__name__, method.__doc__ = verb.__name__[3:], f"`{verb.__name__}` on this file. {summary}"
    return method


def _method(verb: Callable[Concatenate[FileLike, Arguments], Result]) -> Callable[Concatenate[File, Arguments], Result]:
    return _bound(verb, 0)


def _storing_method(
    verb: Callable[Concatenate[Any, FileLike, Arguments], None],
) -> Callable[Concatenate[File, Any, Arguments], None]:
    return _bound(verb, 1)


class File(OpenFile, Group):
    """An HDF5 file, from `h5_open`: every verb as a method, and a mutable mapping of its working group.

    Outside a `with` block it holds no lock and no descriptor between calls. Inside one it holds the lock, shared
    until it writes, and keeps its caches. Each call commits, unless it is in a `transaction` block.

    >>> with h5_open("example.h5") as file:
    ...     file.cd("run")
    ...     file.write([0.9, 0.4], "loss")
    ...     file.ls()
    ['loss', 'seed']
    """

    def __init__(self, session: Session, mode: builtins.str | None) -> None:
        self._session, self._mode = session, mode

    @property
    def _file(self) -> OpenFile:  # type: ignore[override]
        return self

    def __bool__(self) -> bool:
        """Whether it is open."""
        return not self._is_closed

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(self._session.location.key)

    write = _storing_method(h5_write)
    append = _storing_method(h5_append)
    read = _method(h5_read)
    ls = _method(describe.h5_ls)
    str = _method(describe.h5_str)
    exists = _method(describe.h5_exists)
    is_group = _method(describe.h5_is_group)
    is_dataset = _method(describe.h5_is_dataset)
    names = _method(describe.h5_names)
    attr_names = _method(describe.h5_attr_names)
    dim = _method(describe.h5_dim)
    length = _method(describe.h5_length)
    typeof = _method(describe.h5_typeof)
    class_ = _method(describe.h5_class)
    dimnames = _method(describe.h5_dimnames)
    datatype = _method(describe.h5_datatype)
    inspect = _method(describe.h5_inspect)
    dump = _method(describe.h5_dump)
    check = _method(describe.h5_check)
    create_file = _method(organise.h5_create_file)
    create_group = _method(organise.h5_create_group)
    create_dataset = _method(h5_create_dataset)
    resize = _method(h5_resize)
    move = _method(organise.h5_move)
    copy = _method(organise.h5_copy)
    link = _method(organise.h5_link)
    delete = _method(organise.h5_delete)
    repack = _method(organise.h5_repack)
    clear = _method(organise.h5_clear)  # the verb, not the mapping's method: it deletes nothing

    def cd(self, name: Name = "/") -> None:
        """Change the working group, which relative names and `..` start from. It must exist."""
        path = Target.of(self).path(name)
        if path:
            Target.of(self).look(name, None, Node.require_group)
        self._path = path

    def pwd(self) -> builtins.str:
        """The working group."""
        return join_path(self._path)

    @property
    def backing(self) -> builtins.str:
        """The memory strategy in use: "bounded" or "mirrored"."""
        return "mirrored" if self._session.access.memory == "mirrored" else "bounded"

    def transaction(self) -> AbstractContextManager[None]:
        """Make one commit of the calls in a `with` block. An exception that leaves the block drops them all.

        The calls see each other's changes, and other threads and programs wait. A nested block joins the outer one.

        >>> file = h5_open("example.h5")
        >>> with file.transaction():
        ...     file["run/seed"] = 8
        ...     file.append(0.5, "run/loss")
        """
        return Target.of(self).transaction()

    def sync(self) -> None:
        """Make everything that was written so far durable, whatever `Access.sync` says."""
        Target.of(self).session.sync()

    def close(self) -> None:
        """Release the lock, if it is held. The file and the handles that came from it stop working."""
        self._is_closed = True
        with_clean_up(lambda: None, lambda: self._session.leave_block(every=True))

    def __enter__(self) -> Self:
        Target.of(self).session.enter_block(will_write=self._mode not in (None, "r"))
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            self._session.leave_block()
            self._is_closed |= not self._session.is_in_block
        except BaseException:
            self.close()
            raise


def h5_open(
    file: FileLike,
    mode: str | None = None,
    *,
    access: Access = DEFAULT_ACCESS,
    storage_options: Mapping[str, Any] | None = None,
) -> File:
    """Open a handle on a file, for lazy indexing, a working group, or settings other than the defaults.

    With no mode it behaves as the verbs do: the file is created at the first write. The modes are h5py's, and act
    once, now: "r" (read only), "r+" (must exist), "a" (create if missing), "w" (empty it) and "x" (must be new).
    `storage_options` are fsspec's, for a URL: headers, credentials, an endpoint.

    >>> file = h5_open("example.h5", "r")
    >>> file["cars"]["hp"].tolist()
    [50, 34, 45]
    """
    check_option("mode", mode, (None, "r", "r+", "a", "w", "x"))
    if not isinstance(access, Access):
        raise TypeError(f"`access` must be an Access, not {type(access).__name__}")
    location = Target.of(file).session.location.with_storage_options(storage_options)
    is_read_only = mode == "r" or (mode is None and location.url is not None)
    with About(file=location.label):
        check_combination(access, is_read_only, location.path is not None)
    session = Session(location, access, is_read_only)
    if mode is not None:
        session.open_as(mode, user_block_of_new_file(location.label))
    return File(session, mode)
