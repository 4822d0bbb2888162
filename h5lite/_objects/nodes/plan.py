"""What is to be written, fully typed and known to be storable, before any file is touched."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from h5lite._filters.compression import Compression
from h5lite._format.cursor import from_text
from h5lite._format.dataspace import Shape
from h5lite._format.datatypes import StoredType, StringType
from h5lite._format.dtypes import Array
from h5lite._format.links import Link
from h5lite._format.ragged import Ragged
from h5lite._hints.hint import Hint
from h5lite._structures.volume import Volume

Result = TypeVar("Result")


class Elements(NamedTuple):
    """The contents of a dataset or an attribute.

    The values are an array that casts exactly to the type's raw dtype; or runs, for a variable-length type; or the
    elements of each member, for a compound; or the base's elements alone in a list, for an array type.
    """

    type: StoredType
    shape: Shape | None
    values: Array | Ragged | list[Elements]
    exact: bool = False  # whether lossy codecs must keep off


class Label(NamedTuple):
    """A dataset that accompanies another: a dimension scale for an axis, or, with no axis, a list of categories."""

    axis: int | None
    suffix: str
    plan: DataPlan


class DataPlan(NamedTuple):
    elements: Elements
    compression: Compression
    hint: Hint
    attributes: dict[str, Elements]
    labels: tuple[Label, ...] = ()
    growable: bool = False
    fill: Elements | None = None  # of shape ()
    chunks: Shape | None = None
    is_sealed: bool = False  # of a vector that can grow


class Pointer(NamedTuple):
    """An attribute of object references, from a planned group or a member of it to objects that are planned earlier."""

    holder: str | None  # a member's name, or None for the group
    attribute: str
    targets: tuple[tuple[str, ...], ...]  # paths from the group
    is_scalar: bool = False


class GroupPlan(NamedTuple):
    members: dict[str, Plan]
    hint: Hint
    attributes: dict[str, Elements]
    pointers: tuple[Pointer, ...] = ()


class OtherFile(Protocol):
    def read_once(self, look: Callable[[Volume], Result]) -> Result: ...


class CopyPlan(NamedTuple):
    """An object that already lies in another file, which nobody else uses."""

    file: OtherFile
    name: str


class ExistingPlan(NamedTuple):
    """A link that is ready, with the suffix and address of each own label that goes beside it."""

    link: Link
    companions: list[tuple[str, int]]


Plan: TypeAlias = DataPlan | GroupPlan | CopyPlan | ExistingPlan


def fixed_text(text: str, terminated: bool = False) -> Elements:
    data = from_text(text) + b"\0" * terminated
    return Elements(StringType(len(data), utf8=not data.isascii()), (), np.array(data))
