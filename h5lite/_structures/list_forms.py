"""What differs between an object's two named lists, its links and its attributes."""

from __future__ import annotations

import struct
from typing import Generic, NamedTuple, TypeVar

from h5lite._format import tree
from h5lite._format.attribute import AttributeRecord, decode_attribute
from h5lite._format.cursor import Widths
from h5lite._format.header import SHARED, Kind, Message
from h5lite._format.links import Link, decode_link, encode_link
from h5lite._structures.extension import shared_body
from h5lite._structures.volume import Volume

Item = TypeVar("Item", Link, AttributeRecord)


class Entry(NamedTuple, Generic[Item]):
    item: Item
    message: Message  # its order is the entry's creation order, for links too
    heap_id: bytes = b""  # if it lies in the list's own heap


class ListForm(Generic[Item]):
    kind: int
    info_kind: int
    order_bytes: int
    id_size: int
    heap_offset_bits: int
    name_tree: int
    order_tree: int
    name_record_size: int
    order_record_size: int
    hash_field: slice  # of a record in the index by name

    def entry(self, volume: Volume, message: Message, heap_id: bytes = b"") -> Entry[Item]:
        raise NotImplementedError

    def new_entry(self, item: Item, order: int | None, widths: Widths) -> Entry[Item]:
        raise NotImplementedError

    def records(self, message: Message, heap_id: bytes, name_hash: int) -> tuple[bytes, bytes]:
        """An entry's records in the index by name and in the index by creation order."""
        raise NotImplementedError

    def unpack(self, name_record: bytes) -> tuple[bytes, int, int]:
        """The heap ID, the message flags and the order."""
        raise NotImplementedError

    def order_in(self, order_record: bytes) -> int:
        raise NotImplementedError


class _Links(ListForm[Link]):
    kind, info_kind, order_bytes, id_size, heap_offset_bits = Kind.LINK, Kind.LINK_INFO, 8, 7, 32
    name_tree, order_tree, name_record_size, order_record_size = tree.LINK_NAMES, tree.LINK_ORDER, 11, 15
    hash_field = slice(4)

    def entry(self, volume: Volume, message: Message, heap_id: bytes = b"") -> Entry[Link]:
        link = decode_link(message.body, volume.widths)
        return Entry(link, Message(Kind.LINK, message.body, 0, link.order or 0), heap_id)

    def new_entry(self, item: Link, order: int | None, widths: Widths) -> Entry[Link]:
        link = Link(item.name, item.address, item.kind, item.value, order)
        return Entry(link, Message(Kind.LINK, encode_link(link, widths), 0, order or 0))

    def records(self, message: Message, heap_id: bytes, name_hash: int) -> tuple[bytes, bytes]:
        return name_hash.to_bytes(4, "little") + heap_id, message.order.to_bytes(8, "little") + heap_id

    def unpack(self, name_record: bytes) -> tuple[bytes, int, int]:
        return name_record[4:], 0, 0

    def order_in(self, order_record: bytes) -> int:
        return int.from_bytes(order_record[:8], "little")


class _Attributes(ListForm[AttributeRecord]):
    kind, info_kind, order_bytes, id_size, heap_offset_bits = Kind.ATTRIBUTE, Kind.ATTRIBUTE_INFO, 2, 8, 40
    name_tree, order_tree, name_record_size, order_record_size = tree.ATTRIBUTE_NAMES, tree.ATTRIBUTE_ORDER, 17, 13
    hash_field = slice(13, 17)
    _RECORD = struct.Struct("<8sBII")

    def entry(self, volume: Volume, message: Message, heap_id: bytes = b"") -> Entry[AttributeRecord]:
        body = shared_body(volume, Kind.ATTRIBUTE, message.body)[0] if message.flags & SHARED else message.body
        return Entry(decode_attribute(body), message, heap_id)

    def new_entry(self, item: AttributeRecord, order: int | None, widths: Widths) -> Entry[AttributeRecord]:
        return Entry(item, Message(Kind.ATTRIBUTE, item.encode(), 0, order or 0))

    def records(self, message: Message, heap_id: bytes, name_hash: int) -> tuple[bytes, bytes]:
        _, body, flags, order = message
        record = self._RECORD.pack(body[2:10] if flags & SHARED else heap_id, flags, order, name_hash)
        return record, record[:-4]

    def unpack(self, name_record: bytes) -> tuple[bytes, int, int]:
        heap_id, flags, order, _ = self._RECORD.unpack(name_record)
        return heap_id, flags, order

    def order_in(self, order_record: bytes) -> int:
        return int.from_bytes(order_record[9:13], "little")


LINKS, ATTRIBUTES = _Links(), _Attributes()
