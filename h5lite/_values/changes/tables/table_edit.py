"""The bookkeeping of one change to a table by column: its members, its attributes and its search indexes."""

from __future__ import annotations

from collections import Counter
from functools import cached_property

import numpy as np

from h5lite._edit.headers import ChangedHeaders
from h5lite._edit.patches import Phase
from h5lite._edit.transaction import Transaction
from h5lite._format.dtypes import Array
from h5lite._hints.hint import NO_HINT, Hint
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor, resize_dataset
from h5lite._objects.hierarchy.create import create, free_name
from h5lite._objects.hierarchy.group_edit import GroupEdit, require_own_file
from h5lite._objects.hierarchy.removal import Removal, change_attributes, update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.labels import reference_elements
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.plan import DataPlan, Elements, GroupPlan
from h5lite._values.changes.tables.codecs import lossless_like
from h5lite._values.changes.tables.extremes import refresh_index
from h5lite._values.context import Context
from h5lite._values.tables.h5col import attributes as h5col
from h5lite._values.tables.h5col import minmax
from h5lite._values.tables.h5col.column import DatasetColumn
from h5lite._values.tables.h5col.form import Form
from h5lite._values.tables.h5col.group import categories_name, index_name, names_fingerprint
from h5lite._values.tables.h5col.lists import ListColumn, open_column
from h5lite._values.tables.h5col.view import ColumnTableView
from h5lite._values.tables.h5col.writer import ColumnPlan, plan_categories


def reopened(node: Node) -> Node:
    """As it is after what the transaction has changed."""
    return Node(node.volume, node.address, node.path, node.link)


class TableEdit:
    """Change columns through it, each at most once, and then call `finish`."""

    def __init__(self, edit: Transaction, context: Context, view: ColumnTableView, rows: int) -> None:
        """`rows` is how many the table will have."""
        self.edit, self.table, self.rows, self.context = edit, view.table, rows, context
        if view.members:  # new datasets take the first column's codec
            self.context = context._replace(compression=lossless_like(view.column(0).datasets[0].filters))
        self.removal = Removal(edit)
        self._group = GroupEdit(edit, self.table.node, self.removal, inside_table=True)
        self._subgroups: dict[str, GroupEdit] = {}
        self._changed: set[int] = set()  # the addresses of the columns whose indexes have been seen to
        self.rewritten: set[int] = set()  # the addresses of the columns that were widened, so that any row may differ
        self.generation = ((self.table.generation or 0) + 1) % (1 << 64)
        for name in self.table.names:
            self._trim(require_own_file(edit, self.table.member(name)))

    def _trim(self, node: Node) -> None:
        """All columns must have one extent, so rows that another program has reserved go first."""
        if node.kind == "dataset" and (dataset := StoredDataset(node)).shape > (self.table.rows,):
            resize_dataset(self.edit, dataset, (self.table.rows,))

    def column(self, name: str) -> DatasetColumn | ListColumn:
        return open_column(self.table, self.table.member(name), self.table.rows)

    def _subgroup(self, name: str) -> GroupEdit:
        if name not in self._subgroups:
            link = self._group.find(name)
            if link is None:
                link, _ = create(self.edit, GroupPlan({}, NO_HINT, {}), (*self.table.node.path, name))
                self._group.add(link, [])
            self._subgroups[name] = GroupEdit(self.edit, self.table.node.follow(link), self.removal, inside_table=True)
        return self._subgroups[name]

    def _add_to(self, subgroup: str, name: str, plan: DataPlan) -> Elements:
        """A reference to the new dataset."""
        group = self._subgroup(subgroup)
        link, _ = create(self.edit, plan, (*group.group.path, free_name(name, group.is_taken)))
        group.add(link, [])
        return reference_elements([link.address], self.edit.widths)

    def _remove_from(self, subgroup: str, node: Node) -> None:
        group = self._subgroup(subgroup)
        link = group.find(node.path[-1])
        if link is not None and link.address == node.address:
            group.remove(link)

    @cached_property
    def _users_of_categories(self) -> Counter[int]:
        members = map(self.table.member, self.table.names)
        return Counter(address for member in members for address in h5col.addresses_of(member, h5col.CATEGORIES))

    def _let_go_of_categories(self, column: Node) -> None:
        """Other columns may share them."""
        for node in self.table.referenced(column, h5col.CATEGORIES, h5col.CATEGORIES):
            self._users_of_categories[node.address] -= 1
            if self._users_of_categories[node.address] <= 0:
                self._remove_from(h5col.CATEGORIES, node)

    def _add_categories(self, name: str, plan: DataPlan) -> Elements:
        reference = self._add_to(h5col.CATEGORIES, categories_name(name), plan)
        return reference._replace(shape=(), values=np.asarray(reference.values).reshape(()))

    def replace_categories(self, column: DatasetColumn, form: Form) -> dict[str, Elements | None]:
        """Gives the changes to the column's attributes."""
        old = column.categories_node()
        plan = None if form.categories is None else plan_categories(form, self.context)
        if old is not None and plan is not None and self._users_of_categories[old.address] == 1:
            editor = DatasetEditor(self.edit, StoredDataset(old))
            editor.start_over(plan.elements, plan.compression)
            change_attributes(editor.draft, old, {}, plan.hint._replace(attrs=read_hint(old).attrs), self.removal)
            editor.publish()
            return {}
        self._let_go_of_categories(column.node)
        return {h5col.CATEGORIES: plan and self._add_categories(column.node.path[-1], plan)}

    def add_column(self, name: str, plan: ColumnPlan) -> None:
        attributes = dict(plan.column.attributes)
        if plan.categories is not None:
            attributes[h5col.CATEGORIES] = self._add_categories(name, plan.categories)
        if plan.index is not None:
            index = plan.index._replace(attributes=plan.index.attributes | minmax.tokens(self.generation, self.rows))
            attributes[h5col.SEARCH_INDEX_LIST] = self._add_to(h5col.SEARCH_INDEXES, index_name(name), index)
        link, _ = create(self.edit, plan.column._replace(attributes=attributes), (*self.table.node.path, name))
        self._group.add(link, [])

    def remove_column(self, name: str) -> None:
        node, link = self.table.member(name), self._group.find(name)
        assert link is not None
        self._let_go_of_categories(node)
        for index in self._indexes_of(node):
            self._remove_index(index)
        self._changed.add(node.address)
        self._group.remove(link)

    def _indexes_of(self, column: Node) -> list[Node]:
        return self.table.referenced(column, h5col.SEARCH_INDEX_LIST, h5col.SEARCH_INDEXES)

    def _remove_index(self, index: Node) -> None:
        for node in (index, *self.table.referenced(index, h5col.VALUES, h5col.SEARCH_INDEXES)):  # a bitmap has those
            self._remove_from(h5col.SEARCH_INDEXES, node)

    def reindex(self, old: DatasetColumn, form: Form, changed_rows: range | Array | None) -> None:
        """Make a changed column's minima and maxima true. Other kinds of index are left to their stale tokens."""
        self._changed.add(old.node.address)
        new = DatasetColumn(self.table, reopened(old.node), self.rows)
        indexes = self._indexes_of(old.node)
        if old.node.address in self.rewritten:
            changed_rows = None
        for index in filter(minmax.is_minmax, indexes):
            if not minmax.is_ordered(new.type):
                self._remove_index(index)
                indexes = [other for other in indexes if other is not index]
                listed = reference_elements([other.address for other in indexes], self.edit.widths) if indexes else None
                update_attributes(self.edit, reopened(old.node), {h5col.SEARCH_INDEX_LIST: listed})
                continue
            refresh_index(self.edit, index, old, new, form, changed_rows)
            self._stamp(reopened(index))

    def _stamp(self, index: Node) -> None:
        update_attributes(self.edit, index, minmax.tokens(self.generation, self.rows))

    def finish(self, order: list[str] | None = None, hint: Hint | None = None) -> None:
        """`order` and `hint` are for a table whose columns have changed. The index's levels come first in the hint."""
        members = map(self.table.member, self.table.names)
        for member in (member for member in members if member.address not in self._changed):
            for index in filter(self.table.is_current, self._indexes_of(member)):
                self._stamp(index)
        attributes = self._group.attributes
        attributes[h5col.GENERATION], attributes[h5col.NROWS] = h5col.count(self.generation), h5col.count(self.rows)
        if order is not None and hint is not None:
            attributes[h5col.COLUMN_ORDER] = h5col.utf8(order) if order else None
            levels = self.table.index_names or order[: hint.row_index.columns]
            self._group.hint = hint._replace(stored=names_fingerprint(list(dict.fromkeys([*levels, *order]))))
        self.removal.detach()
        for group in (*self._subgroups.values(), self._group):
            group.publish()
        self.removal.finish()
        headers = self.edit.helper(ChangedHeaders)
        if headers.is_changed(self.table.node.address):  # for other programs, NROWS is the commit point of an append
            headers.delay(self.table.node.address, Phase.SWAPS)

    def name_index_columns(self, names: list[str]) -> None:
        addresses = [link.address for link in map(self._group.find, names) if link is not None]
        self._group.attributes[h5col.INDEX_COLUMNS] = reference_elements(addresses, self.edit.widths)
        self._group.attributes[h5col.FIRST_INDEX_COLUMN] = h5col.utf8(names[0])
