"""The public description of a stored type."""

from __future__ import annotations

from dataclasses import dataclass, field

from h5lite._format import datatypes as types
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import DType
from h5lite._objects.nodes.plain_values import value_dtype

_PADDINGS = {types.NULL_TERMINATED: "nullterm", types.NULL_PADDED: "nullpad", types.SPACE_PADDED: "spacepad"}


@dataclass(frozen=True, repr=False)
class Datatype:
    """A stored HDF5 type, from `h5_datatype`. Pass it as `as_` to write that type again.

    A property that doesn't apply to the type is None. `committed` is the path of the named type that it came from;
    two datatypes are equal whatever that is.

    >>> datatype = h5_datatype("example.h5", "matrix")
    >>> datatype.name, datatype.byte_order, datatype.precision
    ('uint8', 'little', 8)
    >>> h5_write([7, 8], "example.h5", "same_type", as_=datatype)
    """

    _stored: StoredType
    committed: str | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        """What `h5_typeof` calls it."""
        return types.type_name(self._stored)

    @property
    def size(self) -> int:
        """Bytes in one element. For a variable-length type, in its pointer."""
        return self._stored.size

    @property
    def dtype(self) -> DType:
        """The dtype that `as_="stored"` reads it as."""
        return value_dtype(self._stored)

    @property
    def _number(self) -> StoredType:
        stored = self._stored
        return stored.base if isinstance(stored, types.EnumType | types.ComplexType) else stored

    @property
    def byte_order(self) -> str | None:
        """One of "little", "big" and "vax"."""
        number = self._number
        if isinstance(number, types.IntegerType):
            return "big" if number.big_endian else "little"
        return number.order if isinstance(number, types.FloatType) else None

    @property
    def precision(self) -> int | None:
        """How many of a number's bits are significant."""
        number = self._number
        if isinstance(number, types.IntegerType):
            return number.precision
        return number.layout.precision if isinstance(number, types.FloatType) else None

    @property
    def padding(self) -> str | None:
        """Of text: "nullterm", "nullpad" or "spacepad"."""
        return _PADDINGS.get(self._stored.padding) if isinstance(self._stored, types.StringType) else None

    @property
    def charset(self) -> str | None:
        """Of text: "utf8" or "ascii"."""
        return self.name.partition("[")[0] if isinstance(self._stored, types.StringType) else None

    @property
    def members(self) -> dict[str, Datatype] | dict[str, int] | None:
        """A compound's types by name, or an enum's codes by label."""
        stored = self._stored
        if isinstance(stored, types.CompoundType):
            return {member.name: Datatype(member.type) for member in stored.members}
        return dict(zip(stored.labels, stored.codes)) if isinstance(stored, types.EnumType) else None

    @property
    def base(self) -> Datatype | None:
        """What an enum, an array, a sequence or a complex number is made of."""
        return Datatype(self._stored.base) if isinstance(self._stored, types.DerivedType) else None

    @property
    def shape(self) -> tuple[int, ...] | None:
        """Of an array type."""
        return self._stored.shape if isinstance(self._stored, types.ArrayType) else None

    def __repr__(self) -> str:
        names = ("byte_order", "precision", "padding", "shape", "members", "base", "committed")
        details = [f"{name}={value!r}" for name in names if (value := getattr(self, name)) is not None]
        return f"Datatype({', '.join([self.name, *details])})"
