"""The `as_` argument: parsing it, and finding the most specific choice for each piece of data."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format import datatypes as types
from h5lite._format.cursor import Widths
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import DType, number_type
from h5lite._values.cells import is_pandas
from h5lite._values.datatype import Datatype
from h5lite._values.python_types.own_classes import build_as, is_buildable

BOOLEAN = types.EnumType(1, types.integer(1, signed=True), ("FALSE", "TRUE"), (0, 1))  # h5py's
_TEXT = re.compile(r"(utf8|ascii)(?:\[(|[1-9]\d{0,8})\])?")
_CLASS_KEY = re.compile(r"\.(|numeric|u?int(8|16|32|64)?|b?float(16|32|64)?|bool|str|complex(64|128)?)")
_WRITING_WORDS = ("auto", "keep", "skip", "enum", "complex_pair")
_READING_WORDS = ("auto", "keep", "skip", "stored")
_NULLABLE_DTYPES = {
    **{f"{sign}Int{bits}": f"{sign.lower()}int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)},
    **{"Float32": "float32", "Float64": "float64", "boolean": "bool", "string": "str"},
}
_NUMBERS = frozenset({"int", "uint", "float", "bool"})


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
        """Whether it is for data of this family. Data that the caller has singled out may cross over to text."""
        own, when_named = self._families()
        return own is None or family in own or (is_named and family in when_named)

    def _families(self) -> tuple[frozenset[str] | set[str] | None, set[str]]:
        stored, kind = self.type, "" if self.dtype is None else self.dtype.kind
        if self.word == "enum":
            return {"str", "category"}, set()
        if self.word == "complex_pair" or kind == "c" or (stored and types.complex_part(stored)):
            return {"complex"}, set(_NUMBERS) if self.word != "complex_pair" else set()
        if kind in ("M", "m"):
            return {"datetime", "str"} if kind == "M" else {"timedelta"}, set()
        if kind in ("i", "u", "f", "b") or isinstance(stored, types.IntegerType | types.FloatType):
            return _NUMBERS, {"sequence", "category"} if kind else {"sequence"}
        if kind in ("U", "S", "T") or isinstance(stored, types.StringType) or stored == types.VARIABLE_CHARS:
            return {"str"}, {"category", "datetime", "spelled", "raw"}
        if isinstance(stored, types.EnumType):
            return {"bool"} if types.is_boolean(stored) else {"str", "category"}, set(_NUMBERS)
        return None, set()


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


def _parse(value: Any, is_reading: bool) -> Choice:
    words = _READING_WORDS if is_reading else _WRITING_WORDS
    if isinstance(value, str) and value in words:
        return Choice(value, is_asked=True)
    if is_buildable(value):
        return Choice("auto", builds=value)
    if is_reading and str(value) in _NULLABLE_DTYPES and not isinstance(value, np.dtype):
        return Choice("dtype", dtype=np.dtype(_NULLABLE_DTYPES[str(value)]), is_nullable=True)
    if isinstance(value, Datatype):
        return (
            Choice("dtype", dtype=value.dtype) if is_reading else Choice("type", types.adapted(value._stored, Widths()))
        )
    if isinstance(value, str) and not is_reading:
        if text := _TEXT.fullmatch(value):
            size = types.POINTER_SIZE if text[2] is None else int(text[2] or 0)
            return Choice("type", types.StringType(size, text[1] == "utf8", variable=text[2] is None))
        if value in ("bfloat16", "vlen_chars"):
            return Choice("type", types.BFLOAT16 if value == "bfloat16" else types.VARIABLE_CHARS)
    try:
        dtype = None if value is None else np.dtype(value)
    except (TypeError, ValueError, SyntaxError):
        dtype = None
    if dtype is not None and (is_reading or dtype.kind in "Mm"):
        return Choice("dtype", dtype=dtype)
    if dtype is not None and (stored := _stored_type(dtype)):
        return Choice("type", stored)
    if str(value) == "category" and not is_reading:
        raise ConversionError("as_='category' is not a type. HDF5 calls that 'enum'")
    names = "a numpy dtype" if is_reading else "'utf8', 'utf8[n]', 'ascii', 'ascii[n]', 'bfloat16', 'vlen_chars'"
    raise ConversionError(
        f"as_={value!r} is not a type. Use {', '.join(map(repr, words))}, {names}, or a name such as 'float32'"
    )


class Traits(NamedTuple):
    """What the keys of `as_` can match about some data."""

    family: str  # "int", "uint", "float", "bool", "complex", "str", "category", "datetime" ...
    names: Callable[[], tuple[str, ...]] = tuple  # its exact dtypes: as stored by "auto", and its own


class _Rules:
    def __init__(self, as_: Any, is_reading: bool) -> None:
        as_ = as_.to_dict() if is_pandas(as_, "Series") else as_  # a frame's dtypes
        self.is_bare = not isinstance(as_, Mapping)
        self.choices = {key: _parse(value, is_reading) for key, value in ({".": as_} if self.is_bare else as_).items()}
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
        for key in (*names, *families, *(["numeric"] if family in _NUMBERS - {"bool"} else []), ""):
            choice = rules.choices.get(f"{self.prefix}.{key}")
            if choice and (choice.reaches(family, self.is_whole) or key):
                rules.unused.discard(f"{self.prefix}.{key}")
                return self._replace(named=choice).pick(traits) if key else choice
        return AUTO

    def built(self, value: Any) -> Any:
        """What was read for this scope, as the caller's own class if `as_` names one."""
        if self.rules is None:
            return value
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
