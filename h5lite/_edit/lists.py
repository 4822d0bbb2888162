"""Changing an object's links or attributes: in its header while they are few, and in dense storage after that.

Changes to a dense list are held in memory, where lookups see them, and are written together.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from h5lite._edit.dense_lists import build_dense, change_dense
from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Helper, Transaction
from h5lite._errors import ConversionError
from h5lite._format.attribute import AttributeRecord
from h5lite._format.cursor import Widths
from h5lite._format.header import (
    CONSTANT,
    DONT_SHARE,
    INDEXES_ORDER,
    LARGEST_MESSAGE,
    TRACKS_ORDER,
    Kind,
    Message,
    Style,
)
from h5lite._format.heap import LARGEST_MANAGED
from h5lite._format.links import GROUP_INFO, ListInfo
from h5lite._structures.dense_list import DenseList, Unwritten
from h5lite._structures.list_forms import ATTRIBUTES, LINKS, Entry, Item, ListForm
from h5lite._structures.lists import NamedList

_MOST_COMPACT = 8  # libhdf5's default
_MOST_IN_OLD_HEADER = 64  # attributes. More need a version 2 header, which costs the file its oldest readers
_MOST_ORDERED_ATTRIBUTES = 65535
_LARGEST_COMMON = 512  # bytes of attributes: well within what a header takes
_MOST_HELD_BYTES = 1 << 24
_RECORD_BYTES = 500  # roughly what an entry's records cost beyond their bytes
_FORMS: dict[int, ListForm[Any]] = {Kind.LINK: LINKS, Kind.ATTRIBUTE: ATTRIBUTES}


def change_list(
    draft: Draft, form: ListForm[Item], changes: Mapping[str, Item | None], *, rebuild: bool = False
) -> None:
    """Add, replace and (with None) remove entries. A replacement keeps its place in the creation order.

    The draft must be published, or the call must fail.
    """
    current = NamedList(draft.edit.volume, draft.header, form)
    info = current.info or _first_info(draft, form.kind, current.table is not None)
    info = info if current.dense is None else current.dense.next_info
    is_out_of_numbers = form.kind == Kind.ATTRIBUTE and info.next_order + len(changes) > _MOST_ORDERED_ATTRIBUTES
    if current.dense is not None and draft.old and not (rebuild or is_out_of_numbers):
        draft.edit.helper(_HeldLists).hold(current.dense, changes)
        return
    entries, next_order = _changed_entries(draft, current, info, changes)
    if is_out_of_numbers and info.tracked:
        entries, next_order = _renumbered(entries), len(entries)
    if current.table is not None and draft.link_count == 1:  # other parents may cache the table
        draft.edit.free(current.table.blocks())
    _write_whole(draft, form, ListInfo(info.tracked, info.indexed, next_order), entries, current.dense)


def start_attributes(draft: Draft, records: tuple[AttributeRecord, ...]) -> None:
    """Give a new header its attributes."""
    size = sum([len(record.name) + len(record.datatype) + len(record.data) for record in records])
    if len(records) > _MOST_COMPACT or size > _LARGEST_COMMON:
        change_list(draft, ATTRIBUTES, {record.name: record for record in records})
    elif records:
        draft.messages += _compact_attributes(records, draft.edit.widths)


@lru_cache(256)
def _compact_attributes(records: tuple[AttributeRecord, ...], widths: Widths) -> tuple[Message, ...]:
    """Like objects come in thousands, and often have the same."""
    info = ListInfo(next_order=len(records)).encode(widths, ATTRIBUTES.order_bytes)
    messages = [Message(Kind.ATTRIBUTE, record.encode(), 0, order) for order, record in enumerate(records)]
    return Message(Kind.ATTRIBUTE_INFO, info, DONT_SHARE), *messages


def _first_info(draft: Draft, kind: int, has_table: bool) -> ListInfo:
    if kind == Kind.LINK:
        return ListInfo(not has_table, not has_table)
    return ListInfo(bool(draft.style.flags & TRACKS_ORDER), bool(draft.style.flags & INDEXES_ORDER))


def _changed_entries(
    draft: Draft, current: NamedList[Item], info: ListInfo, changes: Mapping[str, Item | None]
) -> tuple[list[Entry[Item]], int]:
    """All the entries, and the next number in the creation order."""
    form, widths, next_order = current.form, draft.edit.widths, info.next_order
    entries = {entry.item.name: entry for entry in current.entries()}
    if current.table is not None:
        entries = {name: form.new_entry(entry.item, None, widths) for name, entry in entries.items()}
    for name, item in changes.items():
        if item is None:
            entries.pop(name, None)
            continue
        old = entries.get(name)
        order = old.message.order if old else next_order
        entries[name] = form.new_entry(item, order if info.tracked else None, widths)
        next_order += old is None
    return list(entries.values()), next_order


def _renumbered(entries: list[Entry[Item]]) -> list[Entry[Item]]:
    if len(entries) > _MOST_ORDERED_ATTRIBUTES:
        raise ConversionError("an object can't have over 65,535 ordered attributes. Store them as a group")
    return [entry._replace(message=entry.message._replace(order=order)) for order, entry in enumerate(entries)]


def _put_info(draft: Draft, form: ListForm[Item], info: ListInfo) -> None:
    flags = 0 if form.kind == Kind.LINK else DONT_SHARE
    draft.put(form.info_kind, info.encode(draft.edit.widths, form.order_bytes), flags)


def _write_whole(
    draft: Draft, form: ListForm[Item], info: ListInfo, entries: list[Entry[Item]], old: DenseList[Item] | None
) -> None:
    edit = draft.edit
    is_old_header = form.kind == Kind.ATTRIBUTE and draft.style.version == 1
    most, largest = (_MOST_IN_OLD_HEADER, LARGEST_MESSAGE) if is_old_header else (_MOST_COMPACT, LARGEST_MANAGED)
    is_dense = len(entries) > most or any([len(entry.message.body) > largest for entry in entries])
    kept_huge = old.reusable_huge(entries) if old is not None and is_dense else {}
    if is_dense:
        info = build_dense(edit, form, info, entries, kept_huge)
        draft.style = Style(2, 0) if is_old_header else draft.style
    if old is not None:
        edit.free(sorted(set(old.blocks()).difference(kept_huge.values())))
        edit.undo.pop(edit.volume.unwritten_lists, old.key)
    inline = [] if is_dense else entries
    if form.kind == Kind.LINK:
        draft.drop(Kind.LINK, Kind.SYMBOL_TABLE)
        _put_info(draft, form, info)
        if not any([message.kind == Kind.GROUP_INFO for message in draft.messages]):
            draft.put(Kind.GROUP_INFO, GROUP_INFO, CONSTANT)
        draft.messages += [entry.message._replace(order=0) for entry in inline]  # a link has its order in its body
        return
    draft.drop(Kind.ATTRIBUTE)
    if entries and draft.style.version == 2:
        _put_info(draft, form, info)
    else:
        draft.drop(form.info_kind)
    draft.messages += [entry.message for entry in inline]


class _HeldLists(Helper):
    """The changes to dense lists that are yet to be written."""

    rank = 2

    def __init__(self, edit: Transaction) -> None:
        super().__init__(edit)
        self._lists: dict[tuple[int, int], Unwritten] = edit.volume.unwritten_lists
        self._held_bytes = 0

    def hold(self, dense: DenseList[Item], changes: Mapping[str, Item | None]) -> None:
        edit, form, info = self.edit, dense.form, dense.info
        _, entries, growth, next_order, stored_names = dense.unwritten
        for name, item in changes.items():
            old, new = dense.find(name), None
            if item is not None:
                order = old.message.order if old else next_order
                new = form.new_entry(item, order if info.tracked else None, edit.widths)
                next_order += old is None
                self._held_bytes += 2 * len(new.message.body)
            edit.undo.put(entries, name, new)
            growth += (new is not None) - (old is not None)
        self._held_bytes += _RECORD_BYTES * len(changes)
        if stored_names is None and len(entries) > len(dense.by_name):  # listing them now costs less than searching
            stored_names = dense.stored_names()
        edit.undo.put(self._lists, dense.key, Unwritten(info.heap, entries, growth, next_order, stored_names))

    def forget(self, address: int) -> None:
        for kind in _FORMS:
            self.edit.undo.pop(self._lists, (address, kind))

    def trim(self) -> None:
        if self._held_bytes >= _MOST_HELD_BYTES:
            self._write_all(is_last=False)

    def finish(self) -> None:
        self._write_all(is_last=True)

    def _write_all(self, is_last: bool) -> None:
        for address, kind in list(self._lists):
            draft, form = Draft(self.edit, address), _FORMS[kind]
            current = NamedList(self.edit.volume, draft.header, form)
            if current.dense is not None:
                if info := change_dense(self.edit, current.dense, is_last):
                    _put_info(draft, form, info)
                else:
                    info = ListInfo(*current.dense.next_info[:3])
                    _write_whole(draft, form, info, current.entries(), current.dense)
                draft.publish()
            self.edit.undo.pop(self._lists, (address, kind))
        self._held_bytes = 0
