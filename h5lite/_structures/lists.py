"""An object's two named lists, its links and its attributes, whether compact, dense or a symbol table."""

from __future__ import annotations

from typing import Generic

from h5lite._format.cursor import from_text
from h5lite._format.header import SHARED, Header, Kind, Message
from h5lite._format.links import HARD, Link, decode_list_info, hard_addresses, link_names
from h5lite._structures.dense_list import DenseList
from h5lite._structures.list_forms import Entry, Item, ListForm
from h5lite._structures.symbol_table import SymbolTable
from h5lite._structures.volume import Volume


class NamedList(Generic[Item]):
    def __init__(self, volume: Volume, header: Header, form: ListForm[Item]) -> None:
        self.volume, self.header = volume, header
        self.form: ListForm[Item] = form
        message = header.find(form.info_kind)
        self.info = decode_list_info(message.body, volume.widths, form.order_bytes) if message else None
        self.dense: DenseList[Item] | None = None
        self._latest: Entry[Item] | None = None
        if self.info and self.info.heap is not None:
            self.dense = DenseList(volume, form, self.info, header.address)
        table = header.find(Kind.SYMBOL_TABLE) if form.kind == Kind.LINK and not message else None
        self.table = SymbolTable(volume, table.body) if table else None

    @property
    def tracks_order(self) -> bool:
        return self.info is not None and self.info.tracked

    def _compact(self) -> list[Entry[Item]]:
        form = self.form
        return [form.entry(self.volume, message) for message in self.header.messages if message.kind == form.kind]

    def __len__(self) -> int:
        if self.table:
            return self.table.count()
        if self.dense is not None:
            return len(self.dense)
        return sum([message.kind == self.form.kind for message in self.header.messages])

    def entries(self) -> list[Entry[Item]]:
        """In creation order if that is tracked, and by name otherwise, as h5py lists them."""
        if self.table:
            return [self._from_table(link) for link in self.table.links()]
        entries = self._compact() if self.dense is None else self.dense.entries()
        if self.tracks_order:
            entries.sort(key=lambda entry: entry.message.order)
        else:
            entries.sort(key=lambda entry: entry.item.name)
        return entries

    def names(self) -> list[str]:
        """In the order of `entries`."""
        if self.table:
            return self.table.names()
        dense = self.dense
        if dense is None or dense.unwritten.entries or self.form.kind != Kind.LINK:
            return [entry.item.name for entry in self.entries()]
        return link_names(dense.stored_bodies(), self.volume.widths, dense.info.tracked)

    def hard_addresses(self: NamedList[Link]) -> list[int]:
        """Of the objects that a group's hard links lead to, in no useful order."""
        dense = self.dense
        if dense is not None and not dense.unwritten.entries:
            return hard_addresses(dense.stored_bodies(), self.volume.widths)
        links = self.table.links() if self.table else [entry.item for entry in self.entries()]
        return [link.address for link in links if link.kind == HARD]

    def may_mention(self, *words: bytes) -> bool:
        """False only if no link has any of these words in its name. It is much cheaper than listing them."""
        if self.table:
            texts = [self.table.heap.data]
        elif self.dense is None:
            texts = [message.body for message in self.header.messages if message.kind == self.form.kind]
        elif self.dense.heap.may_mention(words):
            return True
        else:
            texts = [entry.message.body for entry in self.dense.unwritten.entries.values() if entry]
        return any(word in text for text in texts for word in words)

    def first(self, count: int) -> list[Item]:
        """About the first `count` items, without reading all of a long list."""
        if self.table:
            return [self._from_table(link).item for link in self.table.links(count)]
        dense = self.dense
        if dense is not None and len(dense) > 10 * count and not dense.unwritten.entries:
            return dense.first_stored(count)
        return [entry.item for entry in self.entries()[:count]]

    def _from_table(self, link: Link) -> Entry[Item]:
        return Entry(link, Message(Kind.LINK, b""))  # type: ignore[arg-type]  # only links come in tables

    def find_entry(self, name: str) -> Entry[Item] | None:
        if self.table:
            link = self.table.find(name)
            return self._from_table(link) if link else None
        if self.dense is not None:
            return self.dense.find(name)
        entry = self._latest
        if entry is None or entry.item.name != name:  # an edit asks for one name several times
            entry = self._latest = self._find_compact(name)
        return entry

    def _find_compact(self, name: str) -> Entry[Item] | None:
        wanted, kind = from_text(name), self.form.kind
        for message in self.header.messages:
            if message.kind == kind and (wanted in message.body or message.flags & SHARED):
                entry = self.form.entry(self.volume, message)
                if entry.item.name == name:
                    return entry
        return None

    def find(self, name: str) -> Item | None:
        entry = self.find_entry(name)
        return entry.item if entry else None

    def blocks(self) -> list[tuple[int, int]]:
        """Whatever the list takes up outside its object's header."""
        if self.dense is not None:
            return list(self.dense.blocks())
        return self.table.blocks() if self.table else []
