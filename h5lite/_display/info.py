"""How one dataset is stored."""

from __future__ import annotations

from dataclasses import dataclass

from h5lite._errors import printable
from h5lite._filters.pipeline import describe_filters
from h5lite._format.datatypes import type_name
from h5lite._format.layout import Chunked, Compact
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Node
from h5lite._values.groups.descriptions import joined_type, stored_sources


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
    pipeline. The sizes are in bytes, and leave out the heap that holds variable-length data.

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
        ratio = (
            f" ({self.uncompressed_size / self.storage_size:.2f}× compression)"
            if self.filters and self.storage_size
            else ""
        )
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
        return "\n".join(f"{name + ':':9}{printable(value)}" for name, value in self._rows())

    def _repr_html_(self) -> str:
        from h5lite._display.html import facts_to_html

        return facts_to_html("DatasetInfo", self._rows())


def storage_size(dataset: StoredDataset) -> int:
    if isinstance(dataset.layout, Compact):
        return len(dataset.layout.data)
    return dataset.data_bytes if dataset.external_files else sum(size for _, size in dataset.data_blocks())


def inspect(node: Node) -> DatasetInfo:
    sources = stored_sources(node, None)
    datasets = [source for source in sources if isinstance(source, StoredDataset)]
    first = datasets[0]
    steps = describe_filters(first.filters).split(" -> ", len(first.filters) - 1) if first.filters else []
    return DatasetInfo(
        "null" if first.space.shape is None else type_name(joined_type(sources)),
        "external" if first.external_files else type(first.layout).__name__.lower(),
        first.layout.shape if isinstance(first.layout, Chunked) else None,
        steps,
        sum(map(storage_size, datasets)),
        sum(dataset.data_bytes for dataset in datasets),
    )
