"""A dataset seen through another type of the same size, so that the ordinary views read what a library means."""

from __future__ import annotations

from collections.abc import Sequence

from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.selection import Selection
from h5lite._objects.nodes.source import Field


class Retyped(StoredDataset):
    def __init__(self, stored: StoredDataset, meant: StoredType) -> None:
        super().__init__(stored.node)
        self.stored, self.type = stored, meant

    def read_fields(self, selection: Selection | None, fields: Sequence[Field]) -> list[Array]:
        self.stored.chunk_cache = self.chunk_cache
        return self.stored.read_fields(selection, fields)
