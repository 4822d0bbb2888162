"""An assignment that replaces objects on which there are handles. See `places`."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from h5lite._api.handle import Handle
from h5lite._api.places import place_in_use
from h5lite._api.target import OpenFile
from h5lite._api.write import h5_write
from h5lite._errors import ConversionError
from h5lite._interop.lazy.spool import Spool
from h5lite._objects.nodes.node import MAX_NESTING, Path, join_path
from h5lite._session.session import Session
from h5lite._storage.access import Access
from h5lite._storage.location import Location


@contextmanager
def replacing(group: Any, paths: list[Path], may_be_swap: bool) -> Iterator[None]:
    """Around the write. In a swap, a handle on one of the paths is assigned next, so its value is copied aside."""
    file = group._file._session.location.key
    places = {path: place for path in paths if path and (place := place_in_use(file, path))}
    copies = {path: _copy_aside(group.get(join_path(path))) for path in places if may_be_swap}
    yield
    for path, place in places.items():
        place.is_replaced, place.former = True, copies.get(path)


def _copy_aside(original: Any) -> OpenFile | None:
    """A temporary file with the object under its own name. It goes when the last handle that needs it does."""
    if not isinstance(original, Handle):
        return None
    scratch, aside = Spool(original._file._session.location).scratch_file(), OpenFile()
    weakref.finalize(aside, scratch.close)
    aside._session = Session(Location("the replaced value", file=scratch), Access(sync="never"))
    h5_write(original, aside, original._path[-1])
    return aside


def _is_searched(value: Any, ancestors: tuple[int, ...]) -> bool:
    """A dict that is too deep, or contains itself, is for the writer to refuse."""
    return type(value) is dict and id(value) not in ancestors and len(ancestors) <= MAX_NESTING


def holds_handle(value: Any, ancestors: tuple[int, ...] = ()) -> bool:
    if _is_searched(value, ancestors):
        inside = (*ancestors, id(value))
        return any(holds_handle(item, inside) for item in value.values())
    return isinstance(value, Handle)


def as_taken(value: Any, ancestors: tuple[int, ...] = ()) -> Any:
    """For a handle on something that an assignment has since replaced, one on what it was. Dicts are searched."""
    if _is_searched(value, ancestors) and holds_handle(value):
        return {key: as_taken(item, (*ancestors, id(value))) for key, item in value.items()}
    if not isinstance(value, Handle) or value._place is None:
        return value
    for height, place in enumerate(value._place.upwards(), 1):
        if place.former is not None:
            return type(value)(place.former, value._path[-height:])
        if place.is_replaced:
            error = ConversionError(
                "this handle was taken before an assignment replaced its value, which is gone",
                "Read a value before replacing it; or, to store the new one, index the group again",
            )
            raise value._about().tell(error)
    return value
