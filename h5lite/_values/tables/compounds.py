"""Plans for tables that are one compound, or several where one can't describe all columns."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from h5lite._errors import About, ConversionError
from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.dtypes import Array
from h5lite._format.header import LARGEST_MESSAGE
from h5lite._hints.fingerprint import fingerprint
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan, Label
from h5lite._runtime.workers import all_results
from h5lite._values import names
from h5lite._values.arrays.writer import finish_column
from h5lite._values.cells import Cells, Column
from h5lite._values.choices import AUTO, Choice, Scope
from h5lite._values.columns.natural import ARRAY, COLUMN, natural_spec
from h5lite._values.columns.records import describe_record
from h5lite._values.columns.writer import store_cells, store_field, traits_of
from h5lite._values.context import Context
from h5lite._values.python_types import registry

PANDAS_CONTAINERS = ("frame", "series", "index")
ROOM = LARGEST_MESSAGE - 8


class Input(NamedTuple):
    """One column on its way in."""

    name: str  # of its member
    part: str  # what errors call it
    values: Any
    scope: Scope

    def pick(self, cells: Cells) -> Choice:
        return self.scope.pick(traits_of(cells)) if self.scope.rules else AUTO


class Member(NamedTuple):
    name: str
    column: Column
    choice: Choice
    cells: Cells

    @property
    def cost(self) -> int:
        return member_cost(self.name, self.column.elements.type)


def member_cost(name: str, stored: types.StoredType) -> int:
    """The most that a member adds to the compound's message."""
    return len(from_text(name)) + 5 + len(encode_datatype(stored))


def block_name(number: int) -> str:
    return f"columns_{number}"


def store_members(
    inputs: list[Input], shape: tuple[int, ...], chosen: types.CompoundType | None, context: Context
) -> list[Member | None]:
    by_name = {member.name: member.type for member in chosen.members} if chosen else {}
    if chosen and list(by_name) != [column.name for column in inputs]:
        raise ConversionError(
            f"as_ has the members {list(by_name)}, which are not these columns. Give the same, in order"
        )

    def store(column: Input) -> Member | None:
        with About(part=column.part):
            cells = registry.unpack(column.values)
            picked = Choice("type", by_name[column.name]) if chosen else column.pick(cells)
            if picked.word == "skip":
                return None
            choice = context.choice(picked)
            has_axes = isinstance(column.values, np.ndarray) and column.values.ndim > len(shape)
            stored = store_field(column.values, len(shape), choice) if has_axes else store_cells(cells, choice)
            return Member(column.name, stored, choice, cells)

    return all_results(store, inputs, shape[0] // 2 if shape else 0)


def _without_large_enums(members: list[Member]) -> list[Member]:
    """If that is enough to fit one compound, turn the largest enums into codes and a list of categories."""
    members, excess = list(members), sum(member.cost for member in members) - ROOM
    enums = [
        at
        for at, member in enumerate(members)
        if isinstance(member.column.elements.type, types.EnumType) and member.choice.type is None and member.cost > 1000
    ]
    if 0 < excess <= sum(members[at].cost - 600 for at in enums):
        for at in sorted(enums, key=lambda at: -members[at].cost):
            if excess > 0:
                old = members[at]
                members[at] = old._replace(column=store_cells(old.cells, old.choice, may_be_enum=False))
                excess -= old.cost - members[at].cost
    return members


def _plan_block(
    members: list[Member], shape: tuple[int, ...], chosen: types.CompoundType | None, place: str, context: Context
) -> DataPlan:
    levels: list[Label] = []
    finished = [finish_column(member.column, place, member.choice, context, levels) for member in members]
    stored = chosen or types.packed([(member.name, member.column.elements.type) for member in members])
    specs = {
        at: column.spec
        for at, column in enumerate(finished)
        if column.spec != natural_spec(column.elements.type, place)
    }
    elements = Elements(stored, shape, [column.elements for column in finished], True)
    hint = Hint(fingerprint(stored, len(shape)), "frame" if place == COLUMN else "ndarray", columns=specs)
    return DataPlan(elements, context.compression, hint, {}, tuple(levels), context.growing)


def is_flat(stored: types.StoredType) -> bool:
    """Whether a compound with no hint is read as a frame, if it has one axis."""
    if not isinstance(stored, types.CompoundType) or types.complex_part(stored):
        return False
    return not any(isinstance(own, types.ArrayType) or types.is_record(own) for _, _, own in stored.members)


def plan_compounds(
    members: list[Member],
    shape: tuple[int, ...],
    chosen: types.CompoundType | None,
    hint: Hint,
    labels: tuple[Label, ...],
    context: Context,
) -> DataPlan | GroupPlan:
    place = COLUMN if hint.container in PANDAS_CONTAINERS else ARRAY
    if not members:
        elements = Elements(types.UINT8, (*shape, 0), np.empty((*shape, 0), np.uint8))
        return DataPlan(
            elements,
            context.compression,
            hint._replace(stored=fingerprint(types.UINT8, 2), width=0),
            {},
            labels,
            context.growing,
        )
    blocks: list[list[Member]] = [[]]
    room = ROOM
    for member in _without_large_enums(members):
        if member.cost > ROOM:
            raise ConversionError(
                f"the type of the field {member.name!r} takes over 64 KiB to describe. Split the field"
            )
        if member.cost > room and not chosen:
            blocks.append([])
            room = ROOM
        blocks[-1].append(member)
        room -= member.cost
    plans = [_plan_block(block, shape, chosen, place, context) for block in blocks]
    first = plans[0] = plans[0]._replace(labels=(*labels, *plans[0].labels))
    if len(plans) > 1:
        return GroupPlan(
            {block_name(number): plan for number, plan in enumerate(plans)},
            hint._replace(blocks=len(plans), width=len(members)),
            {},
        )
    hint = hint._replace(stored=first.hint.stored, columns=first.hint.columns)
    is_natural = hint == Hint(hint.stored, "frame") and is_flat(first.elements.type)
    return first._replace(hint=NO_HINT if is_natural else hint)


def plan_records(values: Array, container: str, scope: Scope, context: Context) -> DataPlan | GroupPlan | None:
    own, chosen, values = list(values.dtype.names or ()), scope.take_compound(), np.asarray(values)
    inputs = [
        Input(name, f"field {key!r}", values[key], scope.member(key)) for key, name in zip(own, names.member_names(own))
    ]
    stored = store_members(inputs, values.shape, chosen, context)
    members = [member for member in stored if member]
    if not members:
        return None
    kept = values.dtype
    if len(members) < len(own):
        kept = np.dtype([(key, values.dtype[key]) for key, member in zip(own, stored) if member])
    record = describe_record(kept, [member.name for member in members])
    return plan_compounds(members, values.shape, chosen, Hint(container=container, layout=record), (), context)
