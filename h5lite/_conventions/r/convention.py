"""R's values, read by the ordinary views through hints that say which stored number is NA."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from h5lite._conventions.errors import refusal
from h5lite._conventions.h5py_forms import kept_attributes
from h5lite._conventions.parts import is_ours, text_of
from h5lite._conventions.retyped import Retyped
from h5lite._edit.transaction import Transaction
from h5lite._format import datatypes as types
from h5lite._format.dtypes import raw_dtype
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._hints.specs import Spec
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.hint_attribute import current_hint
from h5lite._objects.nodes.lineage import existing
from h5lite._objects.nodes.node import Attribute, Node, resolve
from h5lite._objects.nodes.plain_values import value_dtype
from h5lite._objects.nodes.plan import DataPlan, Plan
from h5lite._objects.nodes.source import Source
from h5lite._structures.volume import Volume
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.cells import is_pandas
from h5lite._values.choices import Scope
from h5lite._values.convention import Convention, Proceed
from h5lite._values.edits import Change
from h5lite._values.picks import Pick
from h5lite._values.recognition import has_mark
from h5lite._values.tables.reader import TableView
from h5lite._values.view import View

_HAS_NA, _MODE, _HAS_TEXT_NA = "rhdf5-NA.OK", "storage.mode", "as.na"
_HOLDERS = {"ndarray": "masked", "scalar": "object"}  # of what is missing, by container. The others are pandas'


def _enum_mark(stored: types.StoredType) -> int | None:
    """The code of NA, if the type is a logical."""
    if not isinstance(stored, types.EnumType) or len(stored.labels) != 3:
        return None
    codes = dict(zip(stored.labels, stored.codes))
    return codes.get("NA") if (codes.get("FALSE"), codes.get("TRUE")) == (0, 1) else None


def _without_enum(stored: types.StoredType) -> types.StoredType:
    return stored.base if isinstance(stored, types.EnumType) and _enum_mark(stored) is not None else stored


def _number_spec(node: Node, stored: types.StoredType) -> Spec | None:
    """R's NA is the least integer of 32 or 64 bits, which libhdf5 clips to the least of a narrower logical."""
    if (mark := _enum_mark(stored)) is not None:
        return Spec("bool", mark=mark)
    dtype = value_dtype(stored)
    if not isinstance(stored, types.IntegerType) or dtype.kind not in "iu":
        return None
    least = int(np.iinfo(dtype).min) or None
    if text_of(node, _MODE) == "logical":
        return Spec("bool", mark=least)
    has_na = has_mark(node, _HAS_NA) and least is not None and dtype.itemsize >= 4
    return Spec(dtype.name, mark=least) if has_na else None


class _Numbers(ArrayView):
    """An array is masked only if something in it is missing: rhdf5 marks every one that it writes."""

    may_mask = True

    def __init__(self, source: Source, spec: Spec) -> None:
        container = ArrayView(source, NO_HINT).container
        super().__init__(source, Hint(values=spec._replace(holder=_HOLDERS.get(container, "nullable"))))

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        value = super().read(pick, scope, columns)
        if value is np.ma.masked:
            return None
        return value.data if isinstance(value, np.ma.MaskedArray) and not np.ma.is_masked(value) else value


class _Text(ArrayView):
    """With the attribute `as.na`, rhdf5 spells NA as that text."""

    def read(self, pick: Pick | None, scope: Scope, columns: list[Any] | None = None) -> Any:
        value = super().read(pick, scope, columns)
        if isinstance(value, np.ndarray) and value.dtype == object:
            value[value == "NA"] = None
        elif is_pandas(value, "Series", "DataFrame"):
            return value.mask(value == "NA")
        return None if isinstance(value, str) and value == "NA" else value


def _table(dataset: StoredDataset, stored: types.CompoundType) -> View | None:
    marks = {at: mark for at, member in enumerate(stored.members) if (mark := _enum_mark(member.type)) is not None}
    if not marks or not TableView([(dataset, NO_HINT)], NO_HINT).is_pandas:
        return None
    members = tuple(member._replace(type=_without_enum(member.type)) for member in stored.members)
    hint = Hint(columns={at: Spec("bool", "nullable", mark=mark) for at, mark in marks.items()})
    return TableView([(Retyped(dataset, replace(stored, members=members)), hint)], hint)


class R(Convention):
    def view(self, node: Node) -> View | None:
        if node.kind != "dataset" or is_ours(dataset := StoredDataset(node)) or dataset.space.shape is None:
            return None
        stored = dataset.type
        if isinstance(stored, types.CompoundType):
            return _table(dataset, stored)
        if isinstance(stored, types.StringType):
            return _Text(dataset, NO_HINT) if has_mark(node, _HAS_TEXT_NA) else None
        spec = _number_spec(node, stored)
        return spec and _Numbers(Retyped(dataset, _without_enum(stored)), spec)

    def is_value(self, group: Node) -> bool:
        return False

    def hidden_attributes(self, node: Node) -> set[str]:
        names = {name for name in (_HAS_NA, _HAS_TEXT_NA) if has_mark(node, name)}
        return names | {_MODE} if text_of(node, _MODE) == "logical" else names

    def attribute_view(self, node: Node, attribute: Attribute) -> View | None:
        mark = _enum_mark(attribute.type)
        if mark is None or attribute.space.shape is None:
            return None
        numbers = Attribute(attribute.volume, attribute.record)
        numbers.type = _without_enum(attribute.type)
        return _Numbers(numbers, Spec("bool", mark=mark))

    def edit(self, edit: Transaction, change: Change, proceed: Proceed) -> None:
        node = existing(edit.volume, change.path)
        view = self.view(node) if node and change.is_of_elements else None
        if isinstance(view, _Text) and change.verb in ("append", "assign"):
            change = replace(change, value=_with_text_na(change.value))
        proceed(change.with_plans(edit.volume, lambda part: _in_the_old_form(edit.volume, part)))
        if view and isinstance(view.source, Retyped) and not change.columns:
            _check_same_marks(view.source.stored, StoredDataset(resolve(edit.volume, change.path)))


def _check_same_marks(before: StoredDataset, after: StoredDataset) -> None:
    """A wider type, or a hint with another mark, would make each stored NA a number to R."""
    old, new = (current_hint(dataset.node, dataset).values for dataset in (before, after))
    spec = _number_spec(after.node, after.type)
    if after.type != before.type or (new != old and new and spec and new.mark != spec.mark):
        raise refusal(
            "R", "these values don't fit the stored type, which says what NA is", "Write the whole value anew"
        )


def _with_text_na(value: Any) -> Any:
    import pandas as pd

    items = np.array(value, object)
    is_gap = np.asarray(pd.isna(items))
    if "NA" in items[~is_gap].tolist():
        raise refusal("R", 'the text "NA" stands for a missing value here', "Write the whole value anew")
    if not is_gap.any():
        return value
    return value.fillna("NA") if is_pandas(value, "Series") else np.where(is_gap, "NA", items)[()]


def _in_the_old_form(volume: Volume, change: Change) -> Plan | None:
    """Booleans that replace a logical, and integers that replace their kind, keep R's type and its mark for NA."""
    plan, old = change.plan, existing(volume, change.path)
    if not isinstance(plan, DataPlan) or old is None or old.kind != "dataset":
        return plan
    stored, spec, values = StoredDataset(old).type, plan.hint.values, plan.elements.values
    theirs = _number_spec(old, stored)
    if theirs is None or spec is None or spec.type != theirs.type or spec.mark is not None:
        return plan
    if not isinstance(values, np.ndarray) or str(change.call.as_ if change.call else "auto") != "auto":
        return plan
    is_gap = np.isnan(values)
    if (is_gap.any() and theirs.mark is None) or (values == theirs.mark).any():
        return plan
    raw = np.where(is_gap, 0, values).astype(raw_dtype(_without_enum(stored)))
    if is_gap.any():
        raw[is_gap], spec = theirs.mark, spec._replace(mark=theirs.mark)
    marks = {name: own for name, own in kept_attributes(old).items() if name in (_MODE, _HAS_NA)}
    return plan._replace(
        elements=plan.elements._replace(type=stored, values=raw),
        hint=plan.hint._replace(values=spec, stored=fingerprint(stored, len(plan.elements.shape or ()))),
        attributes=marks | plan.attributes,
    )
