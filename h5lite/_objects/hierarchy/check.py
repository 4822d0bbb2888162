"""Reading everything in a file, to find what is damaged."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import Context
from functools import partial

from h5lite._errors import H5Error
from h5lite._format.datatypes import has_addresses
from h5lite._format.layout import Chunked, Virtual
from h5lite._format.links import HARD
from h5lite._objects.datasets.dataset import StoredDataset, committed_type
from h5lite._objects.nodes.node import Attribute, Node, Path, join_path
from h5lite._objects.nodes.plain_values import decode
from h5lite._objects.nodes.selection import Selection
from h5lite._objects.nodes.source import Source
from h5lite._runtime.workers import in_order, meter
from h5lite._structures.volume import Volume


def _fault(step: Callable[[], object]) -> str | None:
    try:
        step()
    except H5Error as error:
        return ": ".join((*error._parts, error._cause))
    return None


def find_problems(volume: Volume) -> Iterator[tuple[str, str]]:
    """A path and a message for each fault. One fault doesn't hide the others."""
    pending: list[tuple[int, Path]] = [(volume.superblock.root, ())]
    seen = set()
    while pending:
        address, path = pending.pop()
        if address not in seen:
            seen.add(address)
            faults: list[str | None] = []
            faults.append(_fault(partial(_check_object, volume, address, path, pending, faults)))
            yield from ((join_path(path), fault) for fault in faults if fault)


def _check_object(
    volume: Volume, address: int, path: Path, pending: list[tuple[int, Path]], faults: list[str | None]
) -> None:
    node = Node(volume, address, path)
    faults.append(_fault(partial(_check_attributes, node, faults)))
    if node.kind == "group":
        pending += [(link.address, (*path, link.name)) for link in reversed(node.all_links()) if link.kind == HARD]
        node.links.blocks()
    elif node.kind == "datatype":
        committed_type(node)
    else:
        _check_dataset(StoredDataset(node), faults)


def _check_attributes(node: Node, faults: list[str | None]) -> None:
    for record in node.attribute_records():
        fault = _fault(lambda: _read(Attribute(node.volume, record), None))  # noqa: B023  (called at once)
        faults.append(fault and f"attribute {record.name!r}: {fault}")
    node.attribute_list.blocks()


def _read(source: Source, box: Selection | None) -> None:
    raw = source.read_raw(box)
    if has_addresses(source.type):
        decode(source.volume, raw, source.type)


def _check_dataset(dataset: StoredDataset, faults: list[str | None]) -> None:
    if isinstance(dataset.layout, Virtual):
        from h5lite._objects.datasets.virtual import mappings_of

        mappings_of(dataset)  # its elements are its sources' to vouch for
        return
    dataset.storage_blocks()
    cells = [box for _, box in dataset.stored_boxes()]
    is_plain = isinstance(dataset.layout, Chunked) and not has_addresses(dataset.type)
    size, progress = dataset.data_bytes // max(1, len(cells)), meter.get()

    def check(box: Selection) -> str | None:
        return Context().run(_fault, partial(_read, dataset, box))  # a fresh context keeps the read off the meter

    for fault in in_order(check, cells, len(cells), size * is_plain):
        progress.advance(size)
        if fault and fault not in faults[-1:]:
            faults.append(fault)
