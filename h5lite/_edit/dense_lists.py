"""Writing a dense list's heap and indexes: whole, or only where they change."""

from __future__ import annotations

from collections.abc import Mapping

from h5lite._edit.free_space import Extent
from h5lite._edit.heaps import HeapEditor, build_heap, can_change
from h5lite._edit.transaction import Transaction
from h5lite._edit.trees import TreeEditor, build_tree
from h5lite._format.checksum import lookup3_many
from h5lite._format.cursor import from_text
from h5lite._format.header import SHARED
from h5lite._format.heap import is_huge
from h5lite._format.links import ListInfo
from h5lite._structures.dense_list import DenseList
from h5lite._structures.list_forms import Entry, Item, ListForm
from h5lite._structures.tree import Search


def build_dense(
    edit: Transaction, form: ListForm[Item], info: ListInfo, entries: list[Entry[Item]], huge: Mapping[bytes, Extent]
) -> ListInfo:
    """`huge` says where those entries are stored that needn't be written again, by their old heap IDs."""
    own = [entry for entry in entries if not entry.message.flags & SHARED]
    objects = [huge.get(entry.heap_id, entry.message.body) for entry in own]
    heap, ids = build_heap(edit, form.id_size, form.heap_offset_bits, objects)
    next_id = iter(ids).__next__
    heap_ids = [b"" if entry.message.flags & SHARED else next_id() for entry in entries]
    names = [from_text(entry.item.name) for entry in entries]
    hashes = lookup3_many(names)
    by_name, by_order = zip(*map(form.records, [entry.message for entry in entries], heap_ids, hashes))
    records = [record for _, _, record in sorted(zip(hashes, names, by_name))]
    info = info._replace(heap=heap, by_name=build_tree(edit, form.name_tree, form.name_record_size, records))
    if info.indexed:
        records = sorted(by_order, key=form.order_in)
        info = info._replace(by_order=build_tree(edit, form.order_tree, form.order_record_size, records))
    return info


def change_dense(edit: Transaction, dense: DenseList[Item], is_last: bool) -> ListInfo | None:
    """Write the list's unwritten changes. None, with nothing done, if it has to be rebuilt or that is cheaper."""
    changes = dense.unwritten.entries
    added = {name: entry.message.body for name, entry in changes.items() if entry}
    is_mostly_changed = 2 * len(changes) > len(dense.by_name)
    if len(dense) == 0 or (is_mostly_changed and not dense.heap.header.huge_count):  # a rebuild reads huge objects
        return None
    if not can_change(edit, dense.heap, list(added.values())):
        return None
    replaced = {name: entry for name in changes if (entry := dense.find_stored(name))}
    removed = [entry.heap_id for entry in replaced.values()]
    removed_huge = list(filter(is_huge, removed))
    if removed_huge and not is_last:
        return None
    heap = HeapEditor(edit, dense.heap)
    info = _change_indexes(edit, dense, replaced, {name: heap.add(body) for name, body in added.items()})
    heap.write(removed)  # last, so that its blocks and the indexes' are checksummed together
    if removed_huge:
        heap.remove_huge(removed_huge)
    return info


def _change_indexes(
    edit: Transaction, dense: DenseList[Item], replaced: Mapping[str, Entry[Item]], heap_ids: Mapping[str, bytes]
) -> ListInfo:
    form, order_tree = dense.form, dense.by_order
    by_name = TreeEditor(edit, dense.by_name)
    by_order = None if order_tree is None else TreeEditor(edit, order_tree)
    unstored: dict[bytes, bytes] = {}
    for name, new in dense.unwritten.entries.items():
        search, old = dense.name_search(name, unstored), replaced.get(name)
        if by_order and old and not (new and new.message.order == old.message.order):
            by_order.remove(Search(old.message.order, form.order_in))
        if new:
            name_record, order_record = form.records(new.message, heap_ids[name], search.target[0])
            by_name.put(search, name_record)
            unstored[name_record] = search.target[1]
            if by_order:
                by_order.put(Search(new.message.order, form.order_in), order_record)
        elif old:
            by_name.remove(search)
    return dense.next_info._replace(by_name=by_name.write(), by_order=by_order.write() if by_order else None)
