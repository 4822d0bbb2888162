"""What a hint says about elements, and the small values that it holds itself. on-disk.md has their JSON."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

Plain: TypeAlias = "bool | int | float | str | None"
Literal: TypeAlias = "Plain | bytes | Tagged | InlineCells"
ArrowType: TypeAlias = "str | int | tuple[ArrowType, ...] | None"  # an alias, or a constructor and its arguments

SPELLED_TYPES = ("time", "decimal", "uuid", "integer", "path", "posix_path", "windows_path", "fraction")
BOXING_HOLDERS = ("object", "scalars", "pandas")  # their elements are Python objects


class Zone(NamedTuple):
    library: str  # "zoneinfo", "offset", "pytz", "dateutil" or "dateutil_utc"
    place: str | int  # a name, or an offset in microseconds
    name: str | None = None  # of an offset


class RecordLayout(NamedTuple):
    """What a packed compound doesn't say about a structured dtype."""

    names: tuple[str, ...] | None = None
    offsets: tuple[int, ...] | None = None
    itemsize: int | None = None


class Spec(NamedTuple):
    """How stored elements become an array again. The parser sees to it that each type has the fields that it needs."""

    type: str
    holder: str | None = None  # without one, a numpy array or the type's only pandas array
    fixed: bool = False  # whether the caller chose the stored type, so that it is never widened
    na: str | None = None  # what a missing element is, if not the holder's usual
    has_ints: bool = False  # whether the whole numbers among these floats were Python ints
    dtype: Literal = None  # of a pandas array that no other holder describes
    mark: int | None = None  # the integer that means missing
    fill: str | None = None  # of a masked or sparse array
    width: int | None = None  # of numpy's text or bytes
    storage: str | None = None  # of pandas' text
    arrow: ArrowType | None = None
    unit: str | None = None
    digits: int | None = None  # of a second's fraction, in every text. Release 1.0.0 left it out, and let it vary
    zone: Zone | None = None
    freq: str | None = None
    closed: str | None = None
    cell: str | None = None  # the class of each sequence
    of: Spec | None = None  # a sequence's items, an interval's ends, or an enum's labels
    ordered: bool = False
    categories: InlineIndex | None = None
    levels: int | None = None  # which of its owner's datasets lists the categories
    level_count: int | None = None
    fields: tuple[Spec, ...] = ()
    layout: RecordLayout = RecordLayout()

    @property
    def inner(self) -> Spec:
        """`of`, for the types that always have it."""
        assert self.of is not None
        return self.of


class Tagged(NamedTuple):
    """A value that is built from parts, such as a tuple. The tag names its class."""

    tag: str
    parts: tuple[Literal, ...] = ()


class InlineCells(NamedTuple):
    """A short array, as it would be stored. None is missing."""

    spec: Spec
    items: tuple[Plain, ...]


class LevelHint(NamedTuple):
    """One level of a MultiIndex. By default its labels are sorted."""

    order: InlineIndex | None = None
    is_in_row_order: bool = False  # whether its labels are in the order in which they first appear
    freq: Literal = None
    is_range: bool = False


class IndexHint(NamedTuple):
    """All about an index but its labels."""

    numbering: tuple[int, int] | None = None  # the start and step of a range that is not stored
    is_scale: bool = False
    columns: int = 0  # how many leading members are its levels
    names: tuple[Literal, ...] | None = None
    is_multi: bool = False
    freq: Literal = None  # pandas' name for it, if it has one
    step: int | None = None  # of a range that is stored as its values
    levels: tuple[LevelHint, ...] = ()  # of a MultiIndex


class InlineIndex(NamedTuple):
    described: IndexHint
    levels: range | tuple[InlineCells | tuple[Literal, ...], ...]


DEFAULT_INDEX = IndexHint()


def is_tag(key: str) -> bool:
    """Whether a JSON object with this key alone is a tagged literal, and not a dict."""
    return key.startswith("$") or key in ("tuple", "bytes", "scalar")
