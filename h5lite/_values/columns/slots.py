"""Reading columns from a dataset or an attribute, as their specs and `as_` say."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from h5lite._errors import About, ConversionError
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array, DType, raw_dtype
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import current_hint
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._objects.nodes.source import Source
from h5lite._runtime.workers import all_results
from h5lite._values.cells import Codes, Data, Numbers, Raw, Text, Whole, mask_of
from h5lite._values.choices import AUTO, Choice, Scope, Traits
from h5lite._values.columns import literals
from h5lite._values.columns.natural import COLUMN, natural_spec
from h5lite._values.columns.reader import fetch_cells, field_for, load_column
from h5lite._values.columns.writer import labels_as_text
from h5lite._values.picks import Pick
from h5lite._values.python_types import mixed, registry, strings, times
from h5lite._values.python_types.iso8601 import exact_cast
from h5lite._values.stored_types import text
from h5lite._values.stored_types.casts import cast
from h5lite._values.stored_types.missing import with_gaps_as_nan, zeroed


class Slot(NamedTuple):
    """One column in a file: a compound's member, or all of each element."""

    source: Source
    name: str
    offset: int
    type: types.StoredType
    hinted: Spec | None
    place: str

    @classmethod
    def of(cls, source: Source, member: types.Member, hinted: Spec | None, place: str) -> Slot:
        return cls(source, *member, hinted, place)

    @property
    def spec(self) -> Spec:
        return self.hinted or natural_spec(self.type, self.place)

    def choose(self, scope: Scope) -> Choice:
        return AUTO if scope.rules is None else scope.pick(stored_traits(self.spec, self.type))

    def stored(self, raw: Array) -> Raw:
        source = self.source
        return Raw(
            source.volume, self.type, raw, _levels_reader(source.node) if isinstance(source, StoredDataset) else None
        )

    def empty(self) -> Any:
        """The column with no rows, which tells its dtype."""
        return load_column(self.stored(np.zeros(0, raw_dtype(self.type))), self.hinted, self.place)


def stored_traits(spec: Spec, stored: types.StoredType) -> Traits:
    return Traits(registry.family_of(spec), lambda: (types.type_name(stored), spec.type))


def whole_slot(source: Source, hinted: Spec | None, place: str) -> Slot:
    return Slot.of(source, types.Member("", 0, source.type), hinted, place)


def levels_dataset(owner: Node, number: int) -> StoredDataset:
    addresses = labels.level_addresses(owner)
    node = labels.linked_node(owner, addresses[number]) if number < len(addresses) else None
    if node is None or owner.address not in labels.owner_addresses(node):
        raise StaleHintError
    return StoredDataset(node)


def _levels_reader(owner: Node) -> Callable[[int], Any]:
    def read(number: int) -> Any:
        dataset = levels_dataset(owner, number)
        described = current_hint(dataset.node, dataset).row_index
        return literals.restore_index([read_labels(dataset, range(dataset.shape[0]))], described)

    return read


def label_slot(scale: StoredDataset) -> Slot:
    return whole_slot(scale, current_hint(scale.node, scale).values, COLUMN)


def read_labels(scale: StoredDataset, rows: range | Array) -> Any:
    return read_slots([(label_slot(scale), AUTO)], Pick((rows,)))[0]


def scale_of(source: Source, axis: int, size: int, text_only: bool = True) -> StoredDataset | None:
    """The first scale on an axis that has a label for each item. A crash of release 1.0.0 may have left it more."""
    if not isinstance(source, StoredDataset):
        return None
    for node in labels.attached_scales(source.node, axis):
        scale = StoredDataset(node)
        is_long_enough = len(scale.shape) == 1 and scale.shape[0] >= size
        if is_long_enough and (not text_only or _holds_text(scale)):
            return scale
    return None


def _holds_text(scale: StoredDataset) -> bool:
    return text.is_text(scale.type) and label_slot(scale).spec.type == "text"


def _spec_for(slot: Slot, choice: Choice) -> Spec | None:
    spec = slot.spec
    if (
        choice.word == "keep"
        and isinstance(slot.type, types.IntegerType)
        and registry.family_of(spec) in ("int", "uint", "float")
    ):
        return spec._replace(type=value_dtype(slot.type).name)
    return slot.hinted


def read_slots(wanted: Sequence[tuple[Slot, Choice]], pick: Pick | None) -> list[Any]:
    """The columns of one source, whose chunks are decoded once for all. Axes that an int picks are kept."""
    source = wanted[0][0].source
    rank, specs, fields = len(source.shape), [_spec_for(*pair) for pair in wanted], []
    for (slot, choice), spec in zip(wanted, specs):
        plain = choice.word in ("stored", "dtype")
        fields.append(field_for(slot.offset, slot.type, Spec("foreign") if plain else spec or slot.spec))
    raws = source.read_fields(pick.selection(rank) if pick else None, fields)

    def load(number: int) -> Any:
        (slot, choice), raw = wanted[number], pick.in_order(raws[number], rank) if pick else raws[number]
        with About(part=f"column {slot.name!r}" if slot.name else ""):
            if choice.word == "stored":
                return decode(source.volume, raw, slot.type, text=not isinstance(source, StoredDataset))
            if choice.dtype is not None:
                return _load_as(slot, slot.stored(raw), choice)
            return load_column(slot.stored(raw), specs[number], slot.place)

    if len(wanted) == 1:
        return [load(0)]
    order = sorted(range(len(wanted)), key=lambda number: -wanted[number][0].type.size)  # text, the slowest, first
    loaded = dict(zip(order, all_results(load, order, raws[0].size // 2)))
    return [loaded[number] for number in range(len(wanted))]


def _load_as(slot: Slot, stored: Raw, choice: Choice) -> Any:
    spec = slot.spec
    try:
        data = fetch_cells(stored, spec)
    except StaleHintError:
        spec = natural_spec(slot.type, slot.place)
        data = fetch_cells(stored, spec)
    return as_chosen(spec, data, choice, slot.place)


def as_chosen(spec: Spec, data: Data, choice: Choice, place: str) -> Any:
    """Cells in the dtype that the caller chose, numpy's or nullable."""
    assert choice.dtype is not None
    if choice.is_nullable:
        return as_nullable(_plain_cells(spec, data, choice.dtype), choice.dtype)
    return as_dtype(spec, data, choice.dtype, place)


def _plain_cells(spec: Spec, data: Data, dtype: DType) -> Data:
    """What codes or mixed cells stand for, in the kind of this dtype."""
    if isinstance(data, Codes):
        return _without_codes(data, dtype)
    if spec.type != "mixed" or not isinstance(data, Text) or dtype.kind == "O":
        return data
    if dtype.kind not in "iufcb":
        raise ConversionError(f"mixed values can't be read as {dtype}", "Leave as_ out, or use 'stored' for their JSON")
    return mixed.as_floats(data)


def as_nullable(data: Data, dtype: DType) -> Any:
    """Cells as pandas' nullable array. A NaN is missing, as it is to pandas' own `astype`."""
    if len(data.values.shape) != 1:
        raise ConversionError("pandas' nullable types have one axis", "Choose a numpy dtype")
    data = _without_codes(data, dtype) if isinstance(data, Codes) else data
    if isinstance(data, Text) and dtype.kind == "U":
        return registry.pack(Spec("text", "string"), data)
    if not isinstance(data, Numbers) or dtype.kind == "U":
        raise ConversionError(f"this data can't be read as a nullable {dtype.name}", "Leave as_ out")
    is_nan = np.asarray(data.values != data.values)
    missing = mask_of(is_nan if data.missing is None else is_nan | data.missing)
    values = cast(zeroed(Numbers(data.values, missing)), dtype, rounds=True)
    return registry.pack(Spec(dtype.name, "nullable"), Numbers(values, missing))


def _without_codes(data: Codes, dtype: DType) -> Numbers | Text:
    if data.labels.dtype.kind in "iufb" and dtype.kind not in "UST" and len(data.labels):
        return Numbers(data.labels.to_numpy()[data.values], data.missing)
    return labels_as_text(data)


def as_dtype(spec: Spec, data: Data, dtype: DType, place: str) -> Any:
    """Cells in a dtype that the caller chose."""
    if isinstance(data, Codes) and dtype.kind == "O":
        return np.where(data.values < 0, np.array(None), np.asarray(registry.pack(spec, data), object))
    data = _plain_cells(spec, data, dtype)
    if dtype.kind == "M" and isinstance(data, Text):
        zone = spec.zone if place == COLUMN else None
        return times.pack_instants(Spec("datetime", unit=times.unit_of(dtype), zone=zone), data)
    if dtype.kind == "m" and spec.type == "timedelta":
        return exact_cast(registry.pack(Spec("timedelta", unit=spec.unit), data), dtype)
    if dtype.kind in "iufcb" and isinstance(data, Numbers):
        return with_gaps_as_nan(data, dtype.newbyteorder("="), rounds=True)
    if dtype.kind in "UST" and isinstance(data, Text):
        return _text_as(data, dtype, place)
    if dtype.kind == "O" or isinstance(data, Whole):
        values = registry.pack(spec, data)
        if dtype.kind == "O" or values.dtype == dtype:
            return np.asarray(values, dtype)
    raise ConversionError(
        f"{registry.family_of(spec)} data can't be read as {dtype}. Leave as_ out, and convert the result"
    )


def _text_as(data: Text, dtype: DType, place: str) -> Any:
    if place == COLUMN and dtype.kind != "S":
        return registry.pack(strings.PANDAS_DEFAULT, data)
    if data.missing is not None:
        raise ConversionError(
            f"{dtype} can't hold the missing text at position {int(np.argmax(data.missing))}. Read it as object"
        )
    whole = data.fixed() if dtype.kind == "S" else registry.pack(Spec("text", "unicode"), data)
    result = whole.astype(dtype)
    if dtype.kind != "T" and (result != whole).any():
        raise ConversionError(
            f"{whole[result != whole].flat[0].item()!r} is too long for {dtype}. Choose a longer type"
        )
    return result
