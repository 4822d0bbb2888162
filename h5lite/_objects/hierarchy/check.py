"""Reading everything in a file, to find what is damaged."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import Context
from functools import partial

from h5lite._errors import H5Error, damaged
from h5lite._format.attribute import AttributeRecord
from h5lite._format.datatypes import has_addresses
from h5lite._format.layout import Chunked, Virtual
from h5lite._format.links import HARD
from h5lite._objects.datasets.dataset import StoredDataset, committed_type
from h5lite._objects.datasets.runs import batches
from h5lite._objects.datasets.virtual import missing_sources
from h5lite._objects.nodes import labels
from h5lite._objects.nodes.node import Attribute, Node, Path, join_path
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.selection import Selection
from h5lite._objects.nodes.source import Source
from h5lite._runtime.progress import meter
from h5lite._runtime.workers import in_order
from h5lite._structures.volume import Volume


def find_problems(volume: Volume, start: int | None = None) -> Iterator[tuple[str, str]]:
    """A path and a message for each fault, below the root or another object. One fault doesn't hide the others."""
    pending: list[tuple[int, Path]] = [(volume.superblock.root if start is None else start, ())]
    seen = set()
    while pending:
        address, path = pending.pop()
        if address not in seen:
            seen.add(address)
            checker = _ObjectCheck()
            checker.attempt(partial(checker.check, volume, address, path))
            pending += reversed(checker.members)
            yield from ((join_path(path), fault) for fault in checker.faults)


def is_sound(volume: Volume, address: int) -> bool:
    """Whether there is a whole object at this address, rather than what is left of a deleted one."""
    return Context().run(lambda: next(find_problems(volume, address), None)) is None


def _message(error: H5Error) -> str:
    return ": ".join((*error._parts, error._cause))


def _fault(step: Callable[[], object]) -> str | None:
    try:
        step()
    except H5Error as error:
        return _message(error)
    return None


class _ObjectCheck:
    def __init__(self) -> None:
        self.faults: list[str] = []
        self.members: list[tuple[int, Path]] = []

    def attempt(self, step: Callable[[], object], prefix: str = "") -> None:
        if fault := _fault(step):
            self.faults.append(prefix + fault)

    def check(self, volume: Volume, address: int, path: Path) -> None:
        node = Node(volume, address, path)
        self.attempt(partial(self._check_attributes, node))
        if node.kind == "group":
            self.members = [(link.address, (*path, link.name)) for link in node.all_links() if link.kind == HARD]
            node.links.blocks()
        elif node.kind == "datatype":
            committed_type(node)
        else:
            if not self.faults:  # or the attributes that name the labels may be among them already
                self.attempt(partial(_check_labels, node))
            self._check_dataset(StoredDataset(node))

    def _check_attributes(self, node: Node) -> None:
        for record in node.attribute_records():
            self.attempt(partial(_read_attribute, node.volume, record), f"attribute {record.name!r}: ")
        node.attribute_list.blocks()

    def _check_dataset(self, dataset: StoredDataset) -> None:
        if isinstance(dataset.layout, Virtual):  # its elements are its sources' to vouch for
            self.faults += dict.fromkeys(map(_message, missing_sources(dataset)))
            return
        dataset.storage_blocks()
        cells = [box for _, box in dataset.stored_boxes()]
        is_plain = isinstance(dataset.layout, Chunked) and not has_addresses(dataset.type)
        size, progress = dataset.data_bytes // max(1, len(cells)), meter.get()

        def check(box: Selection) -> str | None:
            return Context().run(_fault, partial(_read, dataset, box))  # a fresh context keeps the read off the meter

        for fault in in_order(check, cells, len(cells), size * is_plain):
            progress.advance(size)
            if fault and fault not in self.faults[-1:]:
                self.faults.append(fault)


def _check_labels(node: Node) -> None:
    scales = [address for axis in labels.scale_addresses(node) for address in axis]
    for what, addresses in (("a dimension scale", scales), ("a list of categories", labels.level_addresses(node))):
        for address in filter(None, addresses):  # zero stands for one that was deleted
            if not _is_dataset(node.volume, address):
                raise damaged(f"the reference to {what} leads to no dataset", address)


def _is_dataset(volume: Volume, address: int) -> bool:
    try:
        return Node(volume, address).kind == "dataset"
    except H5Error:
        return False


def _read_attribute(volume: Volume, record: AttributeRecord) -> None:
    _read(Attribute(volume, record), None)


def _read(source: Source, box: Selection | None) -> None:
    raw = source.read_raw(box)
    if has_addresses(source.type):
        for batch in batches(source.volume, raw, source.type):
            decode(source.volume, batch, source.type)
