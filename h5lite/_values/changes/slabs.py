"""Going through a dataset's rows in bounded memory, to keep only some."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

import numpy as np

from h5lite._edit.transaction import Transaction
from h5lite._format.dtypes import Array
from h5lite._format.layout import Chunked
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.description import SLAB_BYTES
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.datasets.runs import release_elements
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import rows_of

_MOST_ROWS = 1 << 18  # a narrow element may stand for a long text


def slabs(dataset: StoredDataset, rows: int) -> list[range]:
    """Whole chunks, as far as they have any."""
    chunk_rows = dataset.layout.shape[0] if isinstance(dataset.layout, Chunked) else 1
    most = min(_MOST_ROWS, SLAB_BYTES // max(1, dataset.type.size * prod(dataset.shape[1:])))
    step = chunk_rows * max(1, most // chunk_rows)
    return [range(start, min(rows, start + step)) for start in range(0, rows, step)]


def is_kept(rows: range, doomed: Array) -> Array:
    flags = np.ones(len(rows), np.bool_)
    first, last = np.searchsorted(doomed, [rows.start, rows.stop])
    flags[doomed[first:last] - rows.start] = False
    return flags


def drop_rows(edit: Transaction, dataset: StoredDataset, rows: int, doomed: Array) -> None:
    """Keep the first `rows` rows but for the doomed ones, which are in order. No element is decoded."""

    def blocks() -> Iterator[Elements]:
        for slab in slabs(dataset, dataset.shape[0]):
            raw, kept = dataset.read_raw(rows_of(dataset.shape, slab.start, slab.stop)), is_kept(slab, doomed)
            kept[max(0, rows - slab.start) :] = False
            release_elements(edit, raw[~kept], dataset.type)
            if kept.any():
                yield Elements(dataset.type, (int(kept.sum()), *raw.shape[1:]), raw[kept])

    editor = DatasetEditor(edit, dataset)
    editor.replace(dataset.type, rows - len(doomed), blocks())
    editor.publish()
