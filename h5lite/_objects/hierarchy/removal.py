"""Letting go of objects and attributes: what can be freed, and which other objects must hear of it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from h5lite._edit.draft import Draft, change_link_count
from h5lite._edit.free_space import Extent
from h5lite._edit.headers import ChangedHeaders
from h5lite._edit.lists import change_list, start_attributes
from h5lite._edit.transaction import Transaction
from h5lite._errors import FormatError, UnsupportedError
from h5lite._format.attribute import AttributeRecord
from h5lite._format.datatypes import has_pointers
from h5lite._format.header import SHARED, Header, Kind
from h5lite._hints.hint import Hint
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.parts import attribute_record
from h5lite._objects.datasets.runs import release_elements, release_values
from h5lite._objects.hierarchy.plain_datasets import plain_blocks
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.hint_attribute import HINT, hint_record, read_hint
from h5lite._objects.nodes.node import Attribute, Node, root
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.source import Source
from h5lite._structures.extension import extension_message
from h5lite._structures.headers import read_headers, remember_header
from h5lite._structures.list_forms import ATTRIBUTES

_BATCH = 512


class Removal:
    """Use it in three steps: name what goes, `detach`, publish the change that unlinks it, and `finish`.

    What is damaged or unreadable can still be removed: its space is then left alone.
    """

    def __init__(self, edit: Transaction) -> None:
        self._edit = edit
        self._lost_links: defaultdict[int, int] = defaultdict(int)
        self._gone: set[int] = set()
        self._related: set[int] = set()  # the scales of what goes, and the datasets that it serves

    def unlink(self, address: int) -> None:
        """One hard link to this object goes."""
        pending = [address]
        while pending:
            batch, pending[-_BATCH:] = Counter(pending[-_BATCH:]), []
            freed: list[Extent] = []
            for header in read_headers(self._edit.volume, batch):
                before = self._lost_links[header.address]
                lost = self._lost_links[header.address] = before + batch[header.address]
                if before < header.link_count <= lost:
                    pending += self._delete(header, freed)
            self._edit.free(freed)

    def _delete(self, header: Header, freed: list[Extent]) -> list[int]:
        """Returns the objects that it links to. Its header's blocks, and a plain dataset's, join `freed`."""
        edit, address = self._edit, header.address
        if address == edit.volume.superblock.root:
            return []
        try:
            if not self._has_shared_table:  # whose index may point into the header
                freed += header.blocks
            blocks = plain_blocks(header, edit.widths)
            if blocks is None:
                remember_header(edit.volume, header)
                return self._release(Node(edit.volume, address))
            freed += blocks
            edit.forget(address)
        except (FormatError, UnsupportedError):
            pass
        finally:
            self._gone.add(address)
            self._headers.discard(address)
        return []

    @cached_property
    def _headers(self) -> ChangedHeaders:
        return self._edit.helper(ChangedHeaders)

    @cached_property
    def _has_shared_table(self) -> bool:
        return extension_message(self._edit.volume, Kind.SHARED_TABLE) is not None

    def empty(self, node: Node) -> None:
        """An object goes, but another will take over its header."""
        with suppress(FormatError, UnsupportedError):
            for address in self._release(node):
                self.unlink(address)

    def _release(self, node: Node) -> list[int]:
        """Free all that the object holds, and return the objects that it links to."""
        edit, linked = self._edit, list[int | None]()
        self._gone.add(node.address)
        try:
            edit.free(node.attribute_list.blocks())
            for entry in node.attribute_list.entries():
                if not entry.message.flags & SHARED:
                    linked.append(self._release_values(Attribute(node.volume, entry.item)))
            if node.kind == "group":
                edit.free(node.links.blocks())
                linked += node.links.hard_addresses()
            elif node.kind == "dataset":
                self._note_related(node)
                dataset = StoredDataset(node)
                edit.free(dataset.storage_blocks())
                linked.append(self._release_values(dataset))
        finally:
            edit.forget(node.address)
        return [address for address in linked if address is not None]

    def _note_related(self, dataset: Node) -> None:
        with suppress(FormatError):
            self._related.update(address for axis in labels.scale_addresses(dataset) for address in axis)
            self._related.update(labels.owner_addresses(dataset))

    def _release_values(self, source: Source) -> int | None:
        if isinstance(source, StoredDataset):
            release_values(self._edit, source)
        elif has_pointers(source.type):
            release_elements(self._edit, source.read_raw(), source.type)
        return source.committed

    def drop_attribute(self, node: Node, name: str) -> None:
        with suppress(FormatError, UnsupportedError):
            entry = node.attribute_list.find_entry(name)
            if entry and not entry.message.flags & SHARED:
                committed = self._release_values(Attribute(node.volume, entry.item))
                if committed is not None:
                    self.unlink(committed)

    def detach(self) -> None:
        """Take what goes out of the scales and the datasets that stay."""
        for address in sorted(self._related - self._gone):
            survivor = labels.linked_node(root(self._edit.volume), address)
            if survivor is not None:
                self._forget_the_gone(survivor)

    def _forget_the_gone(self, node: Node) -> None:
        widths, changes = self._edit.widths, {}
        pairs, axes = labels.owners(node), labels.scale_addresses(node)
        kept_pairs = [pair for pair in pairs if pair[0] not in self._gone]
        kept_axes = [[address for address in axis if address not in self._gone] for axis in axes]
        if kept_pairs != pairs:
            changes[labels.OWNERS] = labels.owners_elements(kept_pairs, widths)
        if kept_axes != axes:
            changes[labels.SCALES] = labels.scales_elements(kept_axes, widths)
        levels = labels.level_addresses(node)
        if not self._gone.isdisjoint(levels):  # or they would come to name another value's categories
            kept_levels = [0 if address in self._gone else address for address in levels]
            changes[labels.LEVELS] = labels.reference_elements(kept_levels, widths)
        if changes and labels.is_linked(node):
            update_attributes(self._edit, node, changes)

    def finish(self) -> None:
        """Lower the link counts of what other links keep alive."""
        for address, lost in self._lost_links.items():
            if address not in self._gone and Node(self._edit.volume, address).header.link_count > lost:
                change_link_count(self._edit, address, -lost)


def give_attributes(draft: Draft, attributes: Mapping[str, Elements | None], hint: Hint) -> None:
    """For a new object."""
    records = [attribute_record(draft.edit, name, own) for name, own in attributes.items() if own is not None]
    hinted = hint_record(hint)
    start_attributes(draft, (hinted, *records) if hinted else tuple(records))


def change_attributes(
    draft: Draft, node: Node, changes: Mapping[str, Elements | None], hint: Hint, removal: Removal | None = None
) -> None:
    """Set and remove attributes, and make `hint` the object's hint, all in the draft's one publish."""
    records: dict[str, AttributeRecord | None] = {}
    if hint != read_hint(node):
        records[HINT] = hint_record(hint)
    for name, elements in changes.items():
        records[name] = None if elements is None else attribute_record(draft.edit, name, elements)
    if removal:
        for name in records:
            removal.drop_attribute(node, name)
    if records:
        change_list(draft, ATTRIBUTES, records)


def update_attributes(
    edit: Transaction, node: Node, changes: Mapping[str, Elements | None], hint: Hint | None = None
) -> None:
    draft, removal = Draft(edit, node.address), Removal(edit)
    change_attributes(draft, node, changes, read_hint(node) if hint is None else hint, removal)
    draft.publish()
    removal.finish()
