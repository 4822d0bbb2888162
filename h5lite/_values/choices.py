"""The `as_` argument: parsing it, and finding the most specific choice for each piece of data."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from h5lite._errors import About, ConversionError
from h5lite._format import datatypes as types
from h5lite._format.cursor import Widths
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import DType, number_type
from h5lite._values.cells import is_pandas
from h5lite._values.datatype import Datatype
from h5lite._values.own_classes import build_as, is_buildable

BOOLEAN = types.EnumType(1, types.integer(1, signed=True), ("FALSE", "TRUE"), (0, 1))  # h5py's
NUMBER_FAMILIES = frozenset({"int", "uint", "float", "bool"})

_CLASS_KEY = re.compile(r"\.(|numeric|u?int(8|16|32|64)?|b?float(16|32|64)?|bool|str|complex(64|128)?)")
_TEXT = re.compile(r"(utf8|ascii)(?:\[(|[1-9]\d{0,8})\])?")
_WRITING_WORDS = ("auto", "keep", "skip", "enum", "complex_pair")
_READING_WORDS = ("auto", "keep", "skip", "stored")
_NAMED_TYPES = {"bfloat16": types.BFLOAT16, "vlen_chars": types.VARIABLE_CHARS}
_NULLABLE_DTYPES = {
    **{f"{sign}Int{bits}": f"{sign.lower()}int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)},
    **{"Float32": "float32", "Float64": "float64", "boolean": "bool", "string": "str"},
}


class _Reach(NamedTuple):
    """The families of data that a choice is for."""

    always: Collection[str]
    when_named: Collection[str] = ()  # data that the caller has singled out may cross over to another family


_TO_TEXT = _Reach({"str"}, {"category", "datetime", "spelled", "raw", "mixed"})
_TO_COMPLEX = _Reach({"complex"}, NUMBER_FAMILIES)
_BY_WORD = {"enum": _Reach({"str", "category"}), "complex_pair": _Reach({"complex"})}
_BY_DTYPE_KIND = {
    "c": _TO_COMPLEX,
    "M": _Reach({"datetime", "str"}),
    "m": _Reach({"timedelta"}),
    **dict.fromkeys("iufb", _Reach(NUMBER_FAMILIES, {"sequence", "category", "mixed"})),
    **dict.fromkeys("UST", _TO_TEXT),
}


def _reach_of(stored: StoredType) -> _Reach | None:
    if types.complex_part(stored):
        return _TO_COMPLEX
    if isinstance(stored, types.IntegerType | types.FloatType):
        return _Reach(NUMBER_FAMILIES, {"sequence", "mixed"})
    if isinstance(stored, types.StringType) or stored == types.VARIABLE_CHARS:
        return _TO_TEXT
    if isinstance(stored, types.EnumType):
        return _Reach({"bool"} if types.is_boolean(stored) else {"str", "category"}, NUMBER_FAMILIES)
    return None


class Choice(NamedTuple):
    word: str  # one of the words, or "type" (writing) or "dtype"
    type: StoredType | None = None  # a string type of size 0 is as long as the longest text
    dtype: DType | None = None
    is_strict: bool = False  # whether even floats may not round
    is_asked: bool = False  # whether `as_` says so, and not a default
    like_h5py: bool = False  # booleans as h5py's enum, and numpy's bytes at their own width
    has_variable_text: bool = False
    is_nullable: bool = False  # whether `dtype` is read as pandas' nullable array
    builds: Any = None  # the caller's own class, which is built from what is read

    @property
    def name(self) -> str:
        if self.type is not None:
            return types.type_name(self.type).replace("[0]", "[]")
        return self.word if self.dtype is None else str(self.dtype)

    def reaches(self, family: str, is_named: bool) -> bool:
        """Whether it is for data of this family."""
        reach = _BY_WORD.get(self.word)
        if self.dtype is not None:
            reach = _BY_DTYPE_KIND.get(self.dtype.kind)
        elif self.type is not None:
            reach = _reach_of(self.type)
        return reach is None or family in reach.always or (is_named and family in reach.when_named)


AUTO, KEEP = Choice("auto"), Choice("keep")
GROW = Choice("grow")  # like "keep", with room for longer text


def exactly(stored: StoredType) -> Choice:
    return Choice("type", stored, is_strict=True)


def _stored_type(dtype: DType) -> StoredType | None:
    if dtype.kind in "iufc":
        return number_type(dtype)
    if dtype.kind in "SUTO":
        size = dtype.itemsize // 4 if dtype.kind == "U" else dtype.itemsize
        is_variable = dtype.kind in "TO" or (dtype.kind, size) == ("U", 0)
        return types.VARIABLE_TEXT if is_variable else types.StringType(size, dtype.kind == "U", types.NULL_PADDED)
    if dtype.name == "bfloat16":
        return types.BFLOAT16
    if dtype.subdtype:
        base = _stored_type(dtype.base)
        return base and types.ArrayType(base.size * dtype.itemsize // dtype.base.itemsize, base, dtype.shape)
    if dtype.names:
        members = [(name, member) for name in dtype.names if (member := _stored_type(dtype[name])) and member.size]
        return types.packed(members) if len(members) == len(dtype.names) else None
    if dtype.kind == "V" and dtype.itemsize:
        return types.OpaqueType(dtype.itemsize)
    return BOOLEAN if dtype.kind == "b" else None


def _named_type(name: str) -> StoredType | None:
    text = _TEXT.fullmatch(name)
    if text is None:
        return _NAMED_TYPES.get(name)
    is_variable = text[2] is None
    size = types.POINTER_SIZE if is_variable else int(text[2] or 0)
    return types.StringType(size, text[1] == "utf8", variable=is_variable)


def _numpy_dtype(value: Any) -> DType | None:
    if is_pandas(value, "StringDtype"):  # as in a frame's dtypes
        return np.dtype(str)
    try:
        dtype: DType = np.dtype(value)
    except (TypeError, ValueError, SyntaxError):
        return None
    is_other_class = isinstance(value, type) and dtype.kind == "O" and value not in (object, np.object_)
    return None if value is None or is_other_class else dtype  # numpy takes `dict` for object, and None for float


def _not_a_type(value: Any, words: tuple[str, ...], others: str) -> ConversionError:
    way_out = f"Use {', '.join(map(repr, words))}, {others}, or a name such as 'float32'"
    return ConversionError(f"as_={value!r} is not a type", way_out)


def reading_choice(value: Any) -> Choice:
    if isinstance(value, str) and value in _READING_WORDS:
        return Choice(value, is_asked=True)
    if is_buildable(value):
        return Choice("auto", builds=value)
    if str(value) in _NULLABLE_DTYPES:
        return Choice("dtype", dtype=np.dtype(_NULLABLE_DTYPES[str(value)]), is_nullable=True)
    dtype = value.dtype if isinstance(value, Datatype) else _numpy_dtype(value)
    if dtype is None:
        raise _not_a_type(value, _READING_WORDS, "a numpy dtype, one of pandas' nullable types, a dataclass")
    return Choice("dtype", dtype=dtype)


def writing_choice(value: Any) -> Choice:
    if isinstance(value, str) and value in _WRITING_WORDS:
        return Choice(value, is_asked=True)
    if isinstance(value, Datatype):
        return Choice("type", types.adapted(value._stored, Widths()))
    if isinstance(value, str) and (stored := _named_type(value)):
        return Choice("type", stored)
    dtype = None if is_buildable(value) else _numpy_dtype(value)
    if dtype is not None and dtype.kind in "Mm":
        return Choice("dtype", dtype=dtype)
    if dtype is not None and (stored := _stored_type(dtype)):
        return Choice("type", stored)
    if str(value) == "category":
        raise ConversionError("as_='category' is not a type", "HDF5 calls that 'enum'")
    raise _not_a_type(value, _WRITING_WORDS, "'utf8', 'utf8[n]', 'ascii', 'ascii[n]', 'bfloat16', 'vlen_chars'")


class Traits(NamedTuple):
    """What the keys of `as_` can match about some data."""

    family: str  # "int", "uint", "float", "bool", "complex", "str", "category", "datetime" ...
    names: Callable[[], tuple[str, ...]] = tuple  # its exact dtypes: as stored by "auto", and its own
    has_gaps: bool = False  # of booleans


class _Rules:
    def __init__(self, as_: Any, is_reading: bool) -> None:
        as_ = as_.to_dict() if is_pandas(as_, "Series") else as_  # a frame's dtypes
        self.is_bare = not isinstance(as_, Mapping)
        parse = reading_choice if is_reading else writing_choice
        self.choices = {key: parse(value) for key, value in ({".": as_} if self.is_bare else as_).items()}
        self.unused = {key for key in self.choices if not _is_class_key(key)}
        if self.is_bare and self.choices["."].word not in ("auto", "keep", "skip", "stored"):
            self.unused.add(".")


def _is_class_key(key: object) -> bool:
    return isinstance(key, str) and bool(_CLASS_KEY.fullmatch(key.removeprefix("@")))


class Scope(NamedTuple):
    """The choices as they apply to one value."""

    rules: _Rules | None = None
    prefix: str = ""  # "@" for attached attributes
    named: Choice | None = None  # by this value's own name
    inherited: Choice | None = None  # by the name of something that holds it
    is_whole: bool = True

    @classmethod
    def of(cls, as_: Any, is_reading: bool) -> Scope:
        return NO_CHOICES if isinstance(as_, str) and as_ == "auto" else cls(_Rules(as_, is_reading))

    def member(self, *keys: Any) -> Scope:
        """The scope of a member or a column, known by any of these keys."""
        rules = self.rules
        if rules is None:
            return self
        if self.prefix:
            keys = tuple(f"@{key}" for key in keys)
        used = [key for key in keys if key in rules.choices and not _is_class_key(key)]
        rules.unused.difference_update(used)
        return Scope(rules, self.prefix, rules.choices[used[0]] if used else None, self.named or self.inherited, False)

    def attribute(self, name: Any) -> Scope:
        return self if self.rules is None else Scope(self.rules, "@").member(name)

    @property
    def overall(self) -> Choice:
        """The choice that holds whatever the data's family is."""
        default = self.rules.choices.get(self.prefix + ".") if self.rules else None
        return self.named or self.inherited or default or AUTO

    def pick(self, traits: Traits) -> Choice:
        rules, family = self.rules, traits.family
        if rules is None:
            return AUTO
        if self.named:
            if not self.named.reaches(family, True):
                raise ConversionError(
                    f"as_ asks for {self.named.name}, which is not a type for {family} data. Choose another"
                )
            return self.named
        if self.inherited and self.inherited.reaches(family, False):
            return self.inherited
        names = () if rules.is_bare else traits.names()
        families = [family, *(name.rstrip("0123456789") for name in names if family in ("int", "uint"))]
        for key in (*names, *families, *(["numeric"] if family in NUMBER_FAMILIES - {"bool"} else []), ""):
            choice = rules.choices.get(f"{self.prefix}.{key}")
            if choice and choice.is_strict and traits.has_gaps:  # a library's type for booleans has no third value
                continue
            if choice and (choice.reaches(family, self.is_whole) or key):
                rules.unused.discard(f"{self.prefix}.{key}")
                return self._replace(named=choice).pick(traits) if key else choice
        return AUTO

    def built(self, value: Any) -> Any:
        """What was read for this scope, as the caller's own class if `as_` names one."""
        if self.rules is None:
            return value
        for at, label in enumerate(value.columns) if is_pandas(value, "DataFrame") else ():
            if (own := self.member(label).named) and own.builds:
                with About(part=f"column {label!r}"):
                    value.isetitem(at, build_as(own.builds, value.iloc[:, at]))
        choice = self.overall if self.is_whole else self.named
        return build_as(choice.builds, value) if choice else value

    def take_compound(self) -> types.CompoundType | None:
        """The compound type that was chosen for this table, if one was."""
        stored = self.overall.type
        if not isinstance(stored, types.CompoundType) or types.complex_part(stored) or self.rules is None:
            return None
        self.rules.unused.discard(self.prefix + ".")
        return stored

    def check_all_used(self) -> None:
        if self.rules and self.rules.unused:
            key = min(self.rules.unused, key=str)
            if self.rules.is_bare:
                name = self.rules.choices[key].name
                raise ConversionError(
                    f"as_={name!r} matches nothing here: a type reaches only data of its own kind. Choose another"
                )
            raise ConversionError(f"the as_ key {key!r} matches no member, column or attribute. Check its spelling")


NO_CHOICES = Scope()
