"""Writing a plan's new objects. Nothing leads to them until a group that exists is published."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count

import numpy as np

from h5lite._edit.draft import Draft, reserve_header
from h5lite._edit.lists import change_list
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, H5Error
from h5lite._format.links import Link
from h5lite._objects.datasets.creation import store_dataset, store_growable
from h5lite._objects.datasets.seals import first_seals
from h5lite._objects.hierarchy.like_datasets import LikeDatasets
from h5lite._objects.hierarchy.removal import give_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.node import Node, Path, join_path, root
from h5lite._objects.nodes.plan import CopyPlan, DataPlan, Elements, GroupPlan, Label, Plan, Pointer, fixed_text
from h5lite._structures.list_forms import LINKS

Companions = list[tuple[str, int]]  # the suffix and the address of each own label
_MANY_MEMBERS = 16


def free_name(wanted: str, is_taken: Callable[[str], bool]) -> str:
    names = (f"{wanted}_{number}" if number > 1 else wanted for number in count(1))
    return next(name for name in names if not is_taken(name))


def create(
    edit: Transaction, plan: Plan, path: Path, header: int | None = None, siblings: LikeDatasets | None = None
) -> tuple[Link, Companions]:
    """The link to the new object, under the last name in `path`. A dataset or a group can take an emptied `header`."""
    companions: Companions = []
    try:
        if isinstance(plan, DataPlan):
            address = siblings.create(plan) if siblings else None
            if address is None:
                address, companions = _create_dataset(edit, plan, header)
        elif isinstance(plan, GroupPlan):
            address = _create_group(edit, plan, path, header)
        elif isinstance(plan, CopyPlan):
            address, companions = _copy_in(edit, plan)
        else:
            return plan.link._replace(name=path[-1]), plan.companions
    except H5Error as error:
        About(join_path(path)).tell(error)
        raise
    return Link(path[-1], address), companions


def _copy_in(edit: Transaction, plan: CopyPlan) -> tuple[int, Companions]:
    from h5lite._objects.hierarchy.copy import Copier

    return plan.file.read_once(
        lambda volume: Copier(edit, volume, is_same_file=False).copy_member(root(volume), plan.name)
    )


def _create_group(edit: Transaction, plan: GroupPlan, path: Path, header: int | None) -> int:
    links: dict[str, Link] = {}
    pointers: dict[str | None, list[Pointer]] = {}
    for pointer in plan.pointers:
        pointers.setdefault(pointer.holder, []).append(pointer)
    targets = _Targets(edit, links)
    siblings = LikeDatasets(edit) if len(plan.members) >= _MANY_MEMBERS else None
    for name, member in plan.members.items():
        if name in pointers:
            assert isinstance(member, DataPlan | GroupPlan)
            member = member._replace(attributes=member.attributes | targets.references(pointers[name]))
        links[name], companions = create(edit, member, (*path, name), siblings=siblings)
        for suffix, address in companions:
            label = free_name(f"{name}_{suffix}", lambda name: name in links or name in plan.members)
            links[label] = Link(label, address)
    draft = Draft.over(edit, header)
    change_list(draft, LINKS, links)
    give_attributes(draft, {**plan.attributes, **targets.references(pointers.get(None, []))}, plan.hint)
    return draft.create()


class _Targets:
    """What a new group's pointers lead to: its members so far, and theirs."""

    def __init__(self, edit: Transaction, links: dict[str, Link]) -> None:
        self._edit = edit
        self._links: dict[Path, dict[str, Link]] = {(): links}

    def references(self, pointers: list[Pointer]) -> dict[str, Elements]:
        """The pointers as attributes."""
        attributes = {}
        for pointer in pointers:
            elements = labels.reference_elements(list(map(self._address_at, pointer.targets)), self._edit.widths)
            if pointer.is_scalar:
                assert isinstance(elements.values, np.ndarray)
                elements = elements._replace(shape=(), values=elements.values.reshape(()))
            attributes[pointer.attribute] = elements
        return attributes

    def _address_at(self, path: Path) -> int:
        parent = path[:-1]
        if parent not in self._links:
            group = Node(self._edit.volume, self._address_at(parent))
            self._links[parent] = {link.name: link for link in group.all_links()}
        return self._links[parent][path[-1]].address


def create_label(edit: Transaction, label: Label, owner: int) -> int:
    if label.axis is None:
        marks = {labels.LEVELS_OWNER: labels.reference_elements([owner], edit.widths)}
    else:
        back = labels.owners_elements([(owner, label.axis)], edit.widths)
        assert back is not None
        marks = {"CLASS": fixed_text(labels.SCALE_CLASS, terminated=True), labels.OWNERS: back}
    return _create_dataset(edit, label.plan._replace(attributes=marks | label.plan.attributes))[0]


def _create_dataset(edit: Transaction, plan: DataPlan, header: int | None = None) -> tuple[int, Companions]:
    draft, elements, attributes = Draft.over(edit, header), plan.elements, plan.attributes
    if plan.growable and elements.shape:
        store = store_growable(draft, elements, plan.compression, plan.fill, plan.chunks)
        if plan.is_sealed:
            attributes = attributes | {labels.SEALS: first_seals(store, elements.shape[0])}
    else:
        store_dataset(draft, elements, plan.compression)
    if not plan.labels:
        give_attributes(draft, attributes, plan.hint)
        return draft.create(header), []
    address = header or reserve_header(edit)
    made = [(label, create_label(edit, label, address)) for label in plan.labels]
    axes = [[at for label, at in made if label.axis == axis] for axis in range(len(elements.shape or ()))]
    levels = [at for label, at in made if label.axis is None]
    pointers: dict[str, Elements | None] = {
        labels.SCALES: labels.scales_elements(axes, edit.widths),
        labels.LEVELS: labels.reference_elements(levels, edit.widths) if levels else None,
    }
    give_attributes(draft, pointers | attributes, plan.hint)
    return draft.create(address), [(label.suffix, at) for label, at in made]
