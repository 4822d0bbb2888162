"""Storing the cells of one array, a dataset's elements or a table's column, in the form and type that suit them."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from h5lite._errors import About, ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plan import Elements
from h5lite._values import names
from h5lite._values.cells import Cells, Codes, Column, Numbers, Runs, Text, values_of
from h5lite._values.choices import KEEP, Choice, Traits
from h5lite._values.columns import literals
from h5lite._values.columns.natural import natural_spec
from h5lite._values.columns.records import describe_record
from h5lite._values.python_types import mixed, registry, strings, times
from h5lite._values.python_types.iso8601 import exact_cast
from h5lite._values.stored_types import codes, numbers, runs, text
from h5lite._values.stored_types.narrowing import narrowest

_ANY_TEXT = Spec("text")  # it comes back as any text does where it stands


def traits_of(cells: Cells) -> Traits:
    spec, data = cells
    if not (registry.is_number(spec) and isinstance(data, Numbers)):
        return Traits(registry.family_of(spec))
    return Traits(
        registry.family_of(spec),
        lambda: (
            *([narrowest(data.values).name] if data.missing is None and spec.type != "bool" else []),
            spec.type,
        ),
        spec.type == "bool" and data.missing is not None,
    )


def store_cells(cells: Cells, choice: Choice, may_be_enum: bool = True) -> Column:
    spec, data = converted(cells, choice) if choice.word not in ("auto", "keep", "grow") else cells
    if isinstance(choice.type, types.ArrayType):
        return _store_subarrays(Cells(spec, data), choice, choice.type.shape)
    if isinstance(data, Numbers):
        return numbers.store(spec, data, choice)
    if isinstance(data, Text):
        return text.store(spec, data, choice)
    if isinstance(data, Codes):
        return codes.store(_with_labels(spec, data.labels), data, choice, may_be_enum)
    if isinstance(data, Runs):
        return runs.store(spec, data, choice)
    return _store_record(data.values, choice) if spec.type == "record" else _store_raw(spec, data.values, choice)


def converted(cells: Cells, choice: Choice) -> Cells:
    """The cells in the kind that the caller's choice implies."""
    spec, data = cells
    if spec.has_ints:  # they come back in the chosen type
        return Cells(spec._replace(has_ints=choice.is_strict), data)
    if isinstance(data, Text) and spec.type == "mixed" and isinstance(choice.type, types.IntegerType | types.FloatType):
        return Cells(Spec("float64", "object"), mixed.as_floats(data))
    if (
        isinstance(data, Text)
        and spec.type == "text"
        and (choice.word == "enum" or isinstance(choice.type, types.EnumType))
    ):
        import pandas as pd

        categorical = pd.Categorical(strings.to_objects(data, None).reshape(-1))
        return Cells(Spec("category"), Codes(categorical.codes.reshape(data.values.shape), categorical.categories))
    if isinstance(data, Codes) and choice.type is not None and not isinstance(choice.type, types.EnumType):
        return Cells(_ANY_TEXT, labels_as_text(data))
    if choice.dtype is not None and spec.type in ("datetime", "timedelta"):
        recast = registry.unpack(exact_cast(registry.pack(Spec(spec.type, unit=spec.unit), data), choice.dtype))
        return Cells(spec._replace(unit=recast.spec.unit, digits=recast.spec.digits), recast.data)
    if choice.dtype is not None and isinstance(data, Text):
        return registry.unpack(times.pack_instants(Spec("datetime", unit=times.unit_of(choice.dtype)), data))
    return cells


def labels_as_text(data: Codes) -> Text:
    labels = text.from_strings([*map(str, data.labels), ""]).runs
    return Text(labels.take(np.where(data.values < 0, len(data.labels), data.values.astype(np.int64))), data.missing)


def _with_labels(spec: Spec, labels: Any) -> Spec:
    """Add what an enum's labels don't say about the categories."""
    if labels.name is None and all(type(label) is str for label in labels) and not hasattr(labels, "categories"):
        own = registry.unpack(values_of(labels[:1])).spec if labels.dtype != object else strings.OBJECTS
        return spec if own == strings.PANDAS_DEFAULT else spec._replace(of=own)
    return spec._replace(categories=literals.inline_index(labels)) if codes.label_texts(labels) else spec


def _store_raw(spec: Spec, values: Array, choice: Choice) -> Column:
    size, stored = values.dtype.itemsize, choice.type
    if spec.type == "void":
        if stored is not None and not (isinstance(stored, types.OpaqueType) and stored.size == size):
            raise ConversionError(f"raw elements of {size} bytes can't be stored as {choice.name}. Leave as_ out")
        return Column(spec, Elements(stored or types.OpaqueType(size), values.shape, values, True))
    if stored is None:  # R reads through a terminated type of the same size, so the last byte must be free
        stored = types.StringType(size if choice.like_h5py else size + 1, False, types.NULL_PADDED)
        return Column(spec, Elements(stored, values.shape, values, True))
    spec = spec if choice.is_strict else spec._replace(width=None)  # it comes back as wide as chosen
    data = Text(values)
    if (
        isinstance(stored, types.StringType)
        and stored.padding == types.NULL_PADDED
        and stored.size >= text.lengths_of(data).max(initial=1)
    ):
        return Column(spec, Elements(stored, values.shape, values, True))
    if not data.runs.data.all():
        raise ConversionError(f"these bytes hold a NUL, which ends text in {choice.name}. Leave as_ out")
    return text.store(spec, data, choice)


def store_field(values: Array, rank: int, choice: Choice) -> Column:
    """A field of a structured array with `rank` axes. Any further axes are the field's own."""
    cells = registry.unpack(values)
    if values.ndim == rank or isinstance(choice.type, types.ArrayType):
        return store_cells(cells, choice)
    return _store_subarrays(cells, KEEP if choice.word == "auto" else choice, values.shape[rank:])


def _store_subarrays(cells: Cells, choice: Choice, shape: tuple[int, ...]) -> Column:
    whole = cells.data.values.shape
    if whole[len(whole) - len(shape) :] != shape or 0 in shape:
        raise ConversionError(f"an array of shape {whole} can't be stored as elements of shape {shape}. Reshape it")
    inner = store_cells(
        cells, choice._replace(type=choice.type.base) if isinstance(choice.type, types.ArrayType) else choice
    )
    base = inner.elements.type
    return Column(
        inner.spec,
        Elements(types.ArrayType(base.size * prod(shape), base, shape), whole[: -len(shape)], [inner.elements], True),
    )


def _store_record(values: Array, choice: Choice) -> Column:
    """A record inside a record. Its fields keep their own types, since an append doesn't widen them."""
    own, stored = list(values.dtype.names or ()), choice.type
    member_names, columns = names.member_names(own), []
    if stored is not None and not (
        isinstance(stored, types.CompoundType) and [m.name for m in stored.members] == member_names
    ):
        raise ConversionError(
            f"the fields {own} can't be stored as {choice.name}. Choose a compound with the same members"
        )
    for number, name in enumerate(own):
        with About(part=f"field {name!r}"):
            member = KEEP._replace(like_h5py=choice.like_h5py)
            if isinstance(stored, types.CompoundType):
                member = choice._replace(type=stored.members[number].type)
            columns.append(store_field(values[name], values.ndim, member))
    stored = stored or types.packed([(name, column.elements.type) for name, column in zip(member_names, columns)])
    spec = Spec(
        "record", fields=tuple(column.spec for column in columns), layout=describe_record(values.dtype, member_names)
    )
    return Column(spec, Elements(stored, values.shape, [column.elements for column in columns], True))


def settled(column: Column, place: str) -> Column:
    """The column with a complete spec. Categories that were stored as text come back as any text does there."""
    return column._replace(spec=natural_spec(column.elements.type, place)) if column.spec == _ANY_TEXT else column
