"""From a plan's elements to the parts that go into chunks and attributes. Variable-length data goes to the heap."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from h5lite._edit.global_heap import store_runs
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, UnsupportedError
from h5lite._format import datatypes as types
from h5lite._format.attribute import AttributeRecord
from h5lite._format.cursor import STANDARD_WIDTHS
from h5lite._format.dataspace import Dataspace, encode_dataspace
from h5lite._format.datatype_message import encode_datatype, oldest_reader
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, raw_dtype
from h5lite._format.header import LARGEST_MESSAGE
from h5lite._format.ragged import Ragged
from h5lite._objects.datasets.planes import Part, assemble
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, subscript


def fitted_type(edit: Transaction, stored: StoredType) -> StoredType:
    """The type as this file, within its version bounds, can hold it."""
    if edit.widths == STANDARD_WIDTHS and edit.newest >= 200:
        return stored
    stored = types.adapted(stored, edit.widths, edit.newest >= 200)
    if oldest_reader(stored) > edit.newest:
        raise UnsupportedError("this type needs a newer HDF5 than libver allows. Raise the upper bound")
    if len(encode_datatype(stored)) > LARGEST_MESSAGE:
        raise ConversionError("within these libver bounds the type takes over 64 KiB to describe. Store fewer columns")
    return stored


def lay_out(edit: Transaction, elements: Elements, stored: StoredType, offset: int = 0) -> list[Part]:
    """The elements as parts of `stored`, their fitted type. They may have only some of a compound's members."""
    values = elements.values
    if isinstance(values, Ragged):
        item_size = stored.base.size if isinstance(stored, types.SequenceType) else 1
        values = store_runs(edit, values, item_size)
    elif isinstance(values, list) and isinstance(stored, types.CompoundType):
        return [
            part
            for own, member in zip(values, _members_given(elements.type, stored))
            for part in lay_out(edit, own, member.type, offset + member.offset)
        ]
    elif isinstance(values, list):
        assert isinstance(stored, types.ArrayType)
        items = raw_bytes(edit, values[0], stored.base)
        values = np.frombuffer(items, raw_dtype(stored)).reshape(elements.shape or ())
    return [Part(offset, raw_dtype(stored), values)]


def _members_given(given: StoredType, stored: types.CompoundType) -> Sequence[types.Member]:
    by_name = {member.name: member for member in stored.members}
    if isinstance(given, types.CompoundType) and len(by_name) == len(stored.members):
        return [by_name[member.name] for member in given.members]
    return stored.members


def raw_bytes(edit: Transaction, elements: Elements, stored: StoredType) -> bytes:
    if elements.shape is None or 0 in elements.shape:
        return b""
    return assemble(elements.shape, stored.size, lay_out(edit, elements, stored), False).tobytes()


def attribute_record(edit: Transaction, name: str, elements: Elements) -> AttributeRecord:
    stored = fitted_type(edit, elements.type)
    space = encode_dataspace(Dataspace(elements.shape), edit.widths)
    return AttributeRecord(name, encode_datatype(stored), space, raw_bytes(edit, elements, stored))


def is_complete(elements: Elements, stored: StoredType) -> bool:
    """Whether the elements have all the members of `stored`."""
    if not (isinstance(elements.values, list) and isinstance(stored, types.CompoundType)):
        return True
    members = [member.type for member in _members_given(elements.type, stored)]
    return len(members) == len(stored.members) and all(map(is_complete, elements.values, members))


def cut(parts: Sequence[Part], box: Selection) -> list[Part]:
    index = (*map(subscript, box), ...)
    return [Part(offset, dtype, values[index]) for offset, dtype, values in parts]


def picked(elements: Elements, numbers: Array) -> Elements:
    """The elements with these numbers in C order, in the shape of `numbers`."""
    stored, values = elements.type, elements.values
    if isinstance(values, Ragged):
        values = values.take(numbers)
    elif not isinstance(values, list):
        values = values.reshape(-1)[numbers]
    elif isinstance(stored, types.ArrayType):
        items = numbers[..., None] * prod(stored.shape) + np.arange(prod(stored.shape))
        values = [picked(values[0], items.reshape(numbers.shape + stored.shape))]
    else:
        values = [picked(member, numbers) for member in values]
    return elements._replace(shape=numbers.shape, values=values)
