"""What handles share, and their `.attrs`. A handle stands for a path, and shows what is there now."""

from __future__ import annotations

from collections.abc import Callable, Iterator, MutableMapping
from typing import TYPE_CHECKING, Any, TypeVar

from h5lite._api import describe, organise, read, write
from h5lite._api.target import Name, OpenFile, Target
from h5lite._errors import About, H5Error, printable
from h5lite._objects.nodes.node import Node, Path, join_path

Result = TypeVar("Result")
_INSTEAD_OF_H5PYS = {
    **dict.fromkeys(("create_dataset", "require_dataset"), "Assign, as in group['x'] = data, or use h5_write"),
    **dict.fromkeys(("create_group", "require_group"), "Use h5_create_group. Writing makes missing groups too"),
    **dict.fromkeys(("visit", "visititems"), "h5_ls lists every name, and h5_str draws the tree"),
    **dict.fromkeys(("asstr", "astype"), "Indexing gives text as str. For another type, use h5_read with as_"),
    "resize": "h5_append adds rows",
    "size": "Use h5_length, or shape",
    "flush": "Each call is durable when it returns",
}


class Handle:
    _file: OpenFile
    _path: Path

    def __init__(self, file: OpenFile, path: Path) -> None:
        self._file, self._path = file, path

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

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and isinstance(other, Handle) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity[0])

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
        return printable(
            f"<h5lite.{type(self).__name__} {self._name!r} in {self._file._session.location.label!r}{details}>"
        )

    def _repr_html_(self) -> str | None:
        from h5lite._display.html import MOST_ITEMS, outline_to_html
        from h5lite._display.outline import Outliner

        title = self._name if self._path else self._file._session.location.label
        try:
            return self._look(lambda node: outline_to_html(Outliner(most=MOST_ITEMS).item(node, title)))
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

    def _ipython_key_completions_(self) -> list[str]:
        return describe.h5_attr_names(self._file, self._name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ipython_key_completions_())

    def __len__(self) -> int:
        return len(self._ipython_key_completions_())

    def __repr__(self) -> str:
        return repr(self())
