"""What the unpickler makes in place of objects: records of what the pickle asked for, which do nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from h5lite._format.cursor import from_text


class StandIn:
    """A subclass stands for a class or a function that a pickle names, and its instance for a call of that."""

    __slots__ = ("arguments", "items", "state")
    name: ClassVar[str]
    arguments: tuple[Any, ...]
    state: Any
    items: list[Any]  # of a set or a list; of a dict, keys and values in turn

    def __new__(cls, *arguments: Any) -> Self:
        self = super().__new__(cls)
        self.arguments, self.state, self.items = arguments, None, []
        return self

    def __call__(self, *arguments: Any) -> StandIn:
        """A method that `getattr` found is called."""
        return stand_in_for("method")(self, *arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items += key, value

    def add(self, item: Any) -> None:
        self.items.append(item)

    append = add


_CLASSES: dict[str, type[StandIn]] = {}  # only names from the fixed list get here


def stand_in_for(name: str) -> type[StandIn]:
    if name not in _CLASSES:
        _CLASSES[name] = type(name, (StandIn,), {"__slots__": (), "name": name})
    return _CLASSES[name]


@dataclass(frozen=True)
class Named:
    """A class or a function as a value: only its name."""

    name: str


@dataclass(frozen=True)
class Call:
    """A stand-in whose parts have become values."""

    name: str
    arguments: tuple[Any, ...]
    state: Any
    items: list[Any]
    stand_in: StandIn
    spend: Callable[[int], None]  # to be told of an allocation before it is made


Builder = Callable[[Call], Any]


def checked(value: Any, *kinds: type) -> Any:
    if not isinstance(value, kinds):
        raise TypeError(f"a {type(value).__name__} stands where a {kinds[0].__name__} belongs")
    return value


def as_bytes(value: Any) -> bytes:
    """Python 2's `str` arrives as text, which gives its bytes back."""
    data: bytes = from_text(value) if isinstance(value, str) else checked(value, bytes, bytearray)
    return data
