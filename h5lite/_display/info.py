"""How one dataset is stored."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from h5lite._display.html import facts_to_html
from h5lite._display.stdout import for_stdout
from h5lite._errors import NotADatasetError, printable
from h5lite._filters.pipeline import describe_filter
from h5lite._format import datatypes as types
from h5lite._format.layout import Chunked, Compact
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.heap_sizes import heap_sizes
from h5lite._objects.nodes.node import Node
from h5lite._values.groups.descriptions import stored_sources, type_name_of

_HEAP_OBJECT_HEAD, _HEAP_ALIGNMENT = 16, 8  # III.E


def byte_count(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB", "PB"):
        if size < 999.5 or unit == "PB":
            break
        size /= 1000
    return f"{size:.3g} {unit}"


@dataclass(frozen=True, repr=False)
class DatasetInfo:
    """How a dataset is stored, from `h5_inspect`.

    `layout` is "compact", "contiguous", "chunked", "external" or "virtual". `filters` names each step of the
    pipeline. The sizes are in bytes, and include variable-length text.

    >>> info = h5_inspect("example.h5", "matrix")
    >>> info.layout, info.chunk_dims, info.filters, info.uncompressed_size
    ('chunked', (2, 3), ['gzip-5'], 6)
    """

    type: str
    layout: str
    chunk_dims: tuple[int, ...] | None
    filters: list[str]
    storage_size: int
    uncompressed_size: int

    def _rows(self) -> list[tuple[str, str]]:
        ratio = ""
        if self.filters and self.storage_size:
            ratio = f" ({self.uncompressed_size / self.storage_size:.2f}× compression)"
        chunks = [("Chunks", " × ".join(map(str, self.chunk_dims)))] if self.chunk_dims else []
        return [
            ("Type", self.type),
            ("Layout", self.layout),
            *chunks,
            ("Filters", " -> ".join(self.filters) or "none"),
            ("Size", byte_count(self.uncompressed_size)),
            ("On disk", byte_count(self.storage_size) + ratio),
        ]

    def __repr__(self) -> str:
        return for_stdout("\n".join(f"{name + ':':9}{printable(value)}" for name, value in self._rows()))

    def _repr_html_(self) -> str:
        return facts_to_html("DatasetInfo", self._rows())


class Sizes(NamedTuple):
    on_disk: int
    uncompressed: int


def sizes_of(datasets: list[StoredDataset]) -> Sizes:
    """This reads the pointers to variable-length data, a piece at a time, but not that data."""
    on_disk, uncompressed = sum(map(_element_bytes, datasets)), sum(dataset.data_bytes for dataset in datasets)
    for dataset in datasets:
        if types.has_pointers(dataset.type) and dataset.holds_its_elements:
            for _, box in dataset.stored_boxes():
                for sizes in heap_sizes(dataset, box):
                    padded = sizes + -sizes % _HEAP_ALIGNMENT
                    on_disk += int(padded.sum()) + _HEAP_OBJECT_HEAD * int((sizes > 0).sum())
                    uncompressed += int(sizes.sum())
    return Sizes(on_disk, uncompressed)


def _element_bytes(dataset: StoredDataset) -> int:
    if isinstance(dataset.layout, Compact):
        return len(dataset.layout.data)
    return dataset.data_bytes if dataset.external_files else sum(size for _, size in dataset.data_blocks())


def inspect(node: Node) -> DatasetInfo:
    datasets = [source for source in stored_sources(node, None) if isinstance(source, StoredDataset)]
    if not datasets:
        raise NotADatasetError("this value has no elements, so no dataset holds it. h5_str shows how it is stored")
    first = datasets[0]
    return DatasetInfo(
        type_name_of(node, None),
        "external" if first.external_files else type(first.layout).__name__.lower(),
        first.layout.shape if isinstance(first.layout, Chunked) else None,
        list(map(describe_filter, first.filters)),
        *sizes_of(datasets),
    )
