"""What handles share, and their `.attrs`. A handle stands for a path, and shows what is there now."""

from __future__ import annotations

import sys
from collections.abc import Callable, ItemsView, Iterator, MutableMapping, ValuesView
from typing import TYPE_CHECKING, Any, TypeVar

from h5lite._api import describe, organise, read, write
from h5lite._api.places import Place, place_of
from h5lite._api.target import Name, OpenFile, Target
from h5lite._display.stdout import for_stdout
from h5lite._errors import About, H5Error, printable
from h5lite._objects.nodes.node import Node, Path, join_path
from h5lite._values.choices import NO_CHOICES
from h5lite._values.groups.attribute_reader import attribute_names, read_attributes

Result = TypeVar("Result")
_CONSTRUCTORS = (
    "pandas.core.frame",
    "pandas.core.series",
    "pandas.core.construction",
    "pandas.core.internals.construction",
)
_INSTEAD_OF_H5PYS = {
    **dict.fromkeys(("create_dataset", "require_dataset"), "Assign, as in group['x'] = data, or use h5_create_dataset"),
    **dict.fromkeys(("create_group", "require_group"), "Use h5_create_group. Writing makes missing groups too"),
    **dict.fromkeys(("visit", "visititems"), "h5_ls lists every name, and h5_str draws the tree"),
    **dict.fromkeys(("asstr", "astype"), "Indexing gives text as str. For another type, use h5_read with as_"),
    "size": "Use h5_length, or shape",
    "flush": "Each call is durable when it returns",
}


def refuse_pandas(lost: str, way_out: str) -> None:
    """For a protocol method that pandas' constructors call.

    They take whatever is not pandas' own, or a dict, as a bare array. No protocol lets a value tell them otherwise.
    """
    if sys._getframe(2).f_globals.get("__name__") in _CONSTRUCTORS:
        raise TypeError(f"pandas would lose {lost}. {way_out}")


class Handle:
    _file: OpenFile
    _path: Path
    _place: Place | None = None

    def __init__(self, file: OpenFile, path: Path) -> None:
        self._file, self._path, self._place = file, path, place_of(file._session.location.key, path)

    @property
    def _name(self) -> str:
        return join_path(self._path)

    def _look(self, use: Callable[[Node], Result]) -> Result:
        return Target.of(self._file).look(self._name, None, use)

    def _about(self) -> About:
        return Target.of(self._file).about(self._path)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            way_out = f". {_INSTEAD_OF_H5PYS[name]}" if name in _INSTEAD_OF_H5PYS else ""
            raise AttributeError(
                f"an h5lite {type(self).__name__} has no attribute {name!r}{way_out}", name=name, obj=self
            )

    @property
    def attrs(self) -> Attributes:
        """The object's attributes, as a mutable mapping."""
        return Attributes(self._file, self._path)

    def _value(self) -> Any:
        return read.h5_read(self._file, self._name)

    def __eq__(self, other: object) -> Any:
        """As the stored values compare. Two handles on one path are equal without being read."""
        if not isinstance(other, Handle):
            return self._value() == other
        return self._identity == other._identity or self._value() == other._value()

    def __ne__(self, other: object) -> Any:
        if not isinstance(other, Handle):
            return self._value() != other
        return self._identity != other._identity and self._value() != other._value()

    __hash__ = None  # type: ignore[assignment]  # as for a list, a dict or an array: the value can change

    @property
    def _identity(self) -> tuple[object, Path]:
        return self._file._session.location.key, self._path

    def _details(self) -> str:
        return ""

    def __repr__(self) -> str:
        try:
            details = ", closed" if self._file._is_closed else self._details()
        except (H5Error, OSError):
            details = ", not readable now"
        label = self._file._session.location.label
        return for_stdout(printable(f"<h5lite.{type(self).__name__} {self._name!r} in {label!r}{details}>"))

    def _repr_html_(self) -> str | None:
        from h5lite._display.notebook import notebook_view

        title = self._name if self._path else self._file._session.location.label
        try:
            return self._look(lambda node: notebook_view(node, title))
        except (H5Error, OSError, ValueError):  # the notebook then shows the repr
            return None


class Attributes(MutableMapping[str, Any]):
    """An object's attributes. Calling it is `h5_attrs`."""

    def __init__(self, file: OpenFile, path: Path) -> None:
        self._file, self._path, self._name = file, path, join_path(path)

    def __call__(self, name: Name = ".", *, as_: Any = "auto") -> dict[str, Any]:
        path = Target.of(self._file)._replace(start=self._path).path(name)
        return read.h5_attrs(self._file, join_path(path), as_=as_)

    def __getitem__(self, key: str) -> Any:
        return read.h5_read(self._file, self._name, key)

    def __setitem__(self, key: str, value: Any) -> None:
        write.h5_write(value, self._file, self._name, key)

    def __delitem__(self, key: str) -> None:
        organise.delete(Target.of(self._file), self._name, key)

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and describe.h5_exists(self._file, self._name, key)

    def _names(self) -> list[str]:
        return describe.h5_attr_names(self._file, self._name)

    _ipython_key_completions_ = _names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def _by_name(self) -> dict[str, Any]:
        """All of them, from one look at the file."""

        def by_name(node: Node) -> dict[str, Any]:
            return dict(zip(attribute_names(node), read_attributes(node, NO_CHOICES).values(), strict=True))

        return Target.of(self._file).look(self._name, None, by_name)

    def update(self, other: Any = (), /, **more: Any) -> None:
        """Set all of these attributes, or, after an error, none."""
        if changes := dict(other.items() if isinstance(other, Attributes) else other, **more):
            write.write_attributes(Target.of(self._file), self._path, changes)

    def clear(self) -> None:
        """Delete all attributes, in one commit."""
        organise.delete_attributes(Target.of(self._file), self._path)

    def items(self) -> ItemsView[str, Any]:
        return self._by_name().items()

    def values(self) -> ValuesView[Any]:
        return self._by_name().values()

    def __repr__(self) -> str:
        return repr(self())
