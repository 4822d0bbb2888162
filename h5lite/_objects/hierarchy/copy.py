"""Copying objects, within a file or into another, with everything that is an address translated."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from functools import cached_property

from h5lite._edit.draft import Draft, change_link_count, reserve_header
from h5lite._edit.free_space import FreeSpace, read_list
from h5lite._edit.lists import change_list
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError, FormatError
from h5lite._filters.compression import Compression
from h5lite._format.attribute import SHARED_TYPE, AttributeRecord
from h5lite._format.dataspace import encode_dataspace
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.datatypes import StoredType, has_addresses
from h5lite._format.header import CONSTANT, INDEXES_ORDER, SHAREABLE, SHARED, TRACKS_ORDER, Kind, Style, encode_shared
from h5lite._format.links import HARD, Link, ListInfo
from h5lite._objects.datasets.copies import copy_storage
from h5lite._objects.datasets.dataset import StoredDataset, committed_type
from h5lite._objects.datasets.parts import attribute_record
from h5lite._objects.datasets.seals import first_seals, is_sealed
from h5lite._objects.datasets.translator import Translator
from h5lite._objects.hierarchy.check import is_sound
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.node import Attribute, Node, root
from h5lite._objects.nodes.source import Source
from h5lite._objects.nodes.walk import path_of
from h5lite._structures.extension import shared_body
from h5lite._structures.list_forms import ATTRIBUTES, LINKS
from h5lite._structures.volume import Volume

# Messages that the copy gets anew. All others are carried over as they are.
_REWRITTEN = {Kind.LINK, Kind.LINK_INFO, Kind.SYMBOL_TABLE, Kind.ATTRIBUTE, Kind.ATTRIBUTE_INFO}


class Copier:
    """One copy, of all that hard links reach from its start, and of objects without a link that its references reach.

    An object that is reached twice is copied once.
    """

    def __init__(
        self, edit: Transaction, source: Volume, is_same_file: bool, compression: Compression | None = None
    ) -> None:
        self._edit, self._source, self._is_same_file = edit, source, is_same_file
        self._data, self._compression = Translator(edit, source, self._reference_target), compression
        self._nodes: dict[int, Node] = {}
        self._unwritten: list[Node] = []
        self._dead_ends: set[int] = set()  # addresses at which references find no object
        self._link_counts: Counter[int] = Counter()  # those that the written headers don't have yet
        self._copies: dict[int, int] = {}  # old address to new, once it is written or reserved
        self._shared_types: Counter[int] = Counter()  # committed types outside the copy that gain users
        self._attachments: dict[int, list[tuple[int, int]]] = {}  # scales outside the copy that gain datasets

    def copy_member(self, group: Node, name: str) -> tuple[int, list[tuple[str, int]]]:
        return self.copy(group.child(name) or group, group)

    def copy(self, node: Node, group: Node) -> tuple[int, list[tuple[str, int]]]:
        """The copy's address, and the suffix and address of each of its own labels."""
        owned = labels.companions(group, node)
        self._collect(node)
        for suffix, address in owned:
            self._collect(Node(node.volume, address, (*node.path[:-1], f"{node.path[-1]}_{suffix}")))
        self._write_all()
        for address, users in self._shared_types.items():
            change_link_count(self._edit, address, users)
        return self._copies[node.address], [(suffix, self._copies[address]) for suffix, address in owned]

    def copy_file(self) -> None:
        """Make the target's empty root group a copy of the source's."""
        self._collect(root(self._source))
        self._copies[self._source.superblock.root] = self._edit.volume.superblock.root
        self._write_all()

    def _collect(self, start: Node) -> None:
        pending = [start]
        while pending:
            node = pending.pop()
            self._link_counts[node.address] += 1
            if node.address in self._nodes:
                continue
            self._nodes[node.address] = node
            self._unwritten.append(node)
            if node.kind == "group":
                with node.about:
                    pending += [node.follow(link) for link in node.preloaded_links() if link.kind == HARD][::-1]

    def _write_all(self) -> None:
        while self._unwritten:  # a reference may bring more
            nodes, self._unwritten = self._unwritten, []
            # Members come before their groups, so that few addresses need reserving, and types after their users.
            ordered = [node for node in nodes if node.kind == "dataset"]
            ordered += [node for node in reversed(nodes) if node.kind == "group"]
            for node in ordered + [node for node in nodes if node.kind not in ("dataset", "group")]:
                with node.about:
                    self._finish(node, self._draft(node))
        for address, count in self._link_counts.items():
            change_link_count(self._edit, self._copies[address], count)

    def _finish(self, node: Node, draft: Draft) -> None:
        draft.link_count = self._link_counts.pop(node.address)
        if draft.old:
            draft.publish()
        else:
            self._copies[node.address] = draft.create(self._copies.get(node.address))

    def _new_address(self, old: int) -> int:
        if old not in self._copies:
            self._copies[old] = reserve_header(self._edit)
        return self._copies[old]

    @cached_property
    def _free_space(self) -> FreeSpace:
        """The source's. What h5lite deleted lies there, and stays deleted even if it can still be read."""
        source, end = self._source, self._source.superblock.end
        return FreeSpace(read_list(source.store, source.base, end), end, None, reuse=True)

    def _reference_target(self, old: int) -> int | None:
        if old in self._nodes:
            return self._new_address(old)
        if self._is_same_file:
            return old
        path = path_of(self._source, old)
        if path is not None:
            raise ConversionError(f"this refers to {path}, which would not come along. Copy a group that holds both")
        if old in self._dead_ends or self._free_space.was_free(old) or not is_sound(self._source, old):
            self._dead_ends.add(old)
            return None  # it was dangling already
        self._collect(Node(self._source, old))
        return self._new_address(old)

    def _draft(self, node: Node) -> Draft:
        edit, is_root = self._edit, self._copies.get(node.address) == self._edit.volume.superblock.root
        draft = Draft(edit, edit.volume.superblock.root if is_root else None)
        draft.style, draft.messages = Style(2, node.header.style.flags & (TRACKS_ORDER | INDEXES_ORDER)), []
        for message in node.header.messages:
            if message.kind not in _REWRITTEN:
                body = (
                    shared_body(node.volume, message.kind, message.body)[0] if message.flags & SHARED else message.body
                )
                draft.messages.append(message._replace(body=body, flags=message.flags & ~(SHARED | SHAREABLE), order=0))
        renewed: dict[str, AttributeRecord] = {}
        if node.kind == "group":
            info = node.links.info or ListInfo(False, False)
            draft.put(Kind.LINK_INFO, ListInfo(info.tracked, info.indexed).encode(edit.widths, LINKS.order_bytes))
            change_list(draft, LINKS, {link.name: self._link(link) for link in node.all_links()})
        elif node.kind == "dataset":
            renewed = self._copy_dataset(draft, StoredDataset(node))
        elif node.kind == "datatype" and not self._keeps_spelling(committed_type(node)):
            draft.put(Kind.DATATYPE, encode_datatype(self._data.fitted(committed_type(node))), CONSTANT)
        records = {record.name: self._attribute(node, record) for record in node.attribute_records()}
        if any(records.values()):
            change_list(draft, ATTRIBUTES, records | renewed)
        return draft

    def _copy_dataset(self, draft: Draft, dataset: StoredDataset) -> dict[str, AttributeRecord]:
        """Returns the attributes that differ in the copy."""
        datatype, is_shared = self._type_message(dataset)
        draft.put(Kind.DATATYPE, datatype, CONSTANT | SHARED * is_shared)
        store = copy_storage(draft, dataset, self._data, self._compression)
        if store is None or len(dataset.shape) != 1 or not is_sealed(dataset):
            return {}
        return {labels.SEALS: attribute_record(self._edit, labels.SEALS, first_seals(store, dataset.shape[0], dataset))}

    def _link(self, link: Link) -> Link:
        return Link(link.name, self._new_address(link.address)) if link.kind == HARD else link

    def _type_message(self, source: Source) -> tuple[bytes, bool]:
        """A committed type stays committed if it is within reach, and is otherwise spelled out."""
        committed, stored = source.committed, self._data.fitted(source.type)
        if committed is not None and committed in self._nodes:
            self._link_counts[committed] += 1
            return encode_shared(self._new_address(committed), self._edit.widths), True
        if committed is not None and self._is_same_file:
            self._shared_types[committed] += 1
            return encode_shared(committed, self._edit.widths), True
        return source.type_message if self._keeps_spelling(source.type) else encode_datatype(stored), False

    def _keeps_spelling(self, stored: StoredType) -> bool:
        """libhdf5 may spell a plain type in its newest message version, which bounds on the version rule out."""
        return self._edit.newest >= 200 and self._data.fitted(stored) == stored

    def _attribute(self, node: Node, record: AttributeRecord) -> AttributeRecord | None:
        widths = self._edit.widths
        if record.name == labels.SCALES and (axes := labels.scale_addresses(node)):
            kept = [
                [new for old in scales if (new := self._scale(node, axis, old))] for axis, scales in enumerate(axes)
            ]
            elements = labels.scales_elements(kept, widths)
        elif record.name == labels.OWNERS and not {old for old, _ in labels.owners(node)} <= self._nodes.keys():
            pairs = [(self._new_address(old), axis) for old, axis in labels.owners(node) if old in self._nodes]
            elements = labels.owners_elements(pairs, widths)
        elif record.name == labels.LEVELS_OWNER and not labels.owner_addresses(node) <= self._nodes.keys():
            elements = None
        else:
            attribute = Attribute(node.volume, record)
            datatype, is_shared = self._type_message(attribute)
            data = attribute.data
            if data and has_addresses(attribute.type):
                data = self._data.translate(attribute.read_raw(), attribute.type).tobytes()
            return AttributeRecord(
                record.name, datatype, encode_dataspace(attribute.space, widths), data, SHARED_TYPE * is_shared
            )
        return None if elements is None else attribute_record(self._edit, record.name, elements)

    def _scale(self, dataset: Node, axis: int, scale: int) -> int | None:
        if scale in self._nodes:
            return self._new_address(scale)
        if not self._is_same_file or path_of(self._source, scale) is None:
            return None
        self._attachments.setdefault(scale, []).append((self._new_address(dataset.address), axis))
        return scale

    def attach_to_shared_scales(self) -> None:
        """Add the back references, which must come last: after the copy is linked."""
        for address, pairs in self._attachments.items():
            with suppress(FormatError):
                scale = Node(self._edit.volume, address)
                if labels.is_scale(scale):
                    back = labels.owners_elements(labels.owners(scale) + pairs, self._edit.widths)
                    update_attributes(self._edit, scale, {labels.OWNERS: back})
