"""The short way for numbers that go into an array stored in its own dtype, as when a loop fills it row by row."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from h5lite._edit.transaction import Helper, Transaction
from h5lite._errors import ConversionError
from h5lite._format.datatypes import FloatType, IntegerType
from h5lite._format.dtypes import Array, DType, number_dtype
from h5lite._format.links import HARD
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.nodes.lineage import lineage
from h5lite._objects.nodes.node import Node, Path
from h5lite._objects.nodes.plan import Elements
from h5lite._objects.nodes.selection import Selection, everything
from h5lite._structures.headers import read_header
from h5lite._values.arrays.reader import ArrayView
from h5lite._values.changes.arrangement import arranged
from h5lite._values.lookup import with_view
from h5lite._values.picks import Subscript
from h5lite._values.recognition import conventions_of
from h5lite._values.stored_types.casts import cast
from h5lite._values.view import View

_MOST_REMEMBERED = 256


class _Plain(NamedTuple):
    view: ArrayView
    dataset: StoredDataset
    dtype: DType
    row: Selection  # all of the axes after the first


class _Finding(NamedTuple):
    nodes: list[Node]  # the root, and each object on the path. It holds while none of their headers has changed
    plain: _Plain | None


class PlainArrays(Helper):
    """What each path led to, the last time that the transaction assigned to it."""

    def __init__(self, edit: Transaction) -> None:
        super().__init__(edit)
        self._findings: dict[Path, _Finding] = {}  # only a cache, so it needs no undoing

    def forget(self, address: int) -> None:
        self._findings.clear()

    def assign(self, path: Path, key: Any, locate: Callable[[View], Subscript], value: Any) -> bool:
        """False, with nothing done, if it needs the general way."""
        is_number = type(value) in (int, float) or isinstance(value, np.number)
        if not is_number and not (type(value) is np.ndarray and value.dtype.kind in "iuf"):
            return False
        plain = self._find(path).plain
        values = None if plain is None else _as_dtype(np.asarray(value), plain.dtype)
        if plain is None or values is None:
            return False
        if type(key) is int and 0 <= key < plain.view.shape[0] and values.shape == plain.view.shape[1:]:
            selection, values = (range(key, key + 1), *plain.row), values[None]
        elif (where := locate(plain.view)).mask is None:
            selection, values = where.pick.selection(len(plain.view.shape)), arranged(values, where)
        else:
            return False
        editor = DatasetEditor(self.edit, plain.dataset)
        editor.assign(selection, Elements(plain.dataset.type, values.shape, values))
        editor.publish()
        return True

    def _find(self, path: Path) -> _Finding:
        volume, finding = self.edit.volume, self._findings.get(path)
        if finding is None or not all([read_header(volume, node.address) is node.header for node in finding.nodes]):
            nodes = lineage(volume, path)
            if not _has_only_hard_links(nodes, path):
                return _Finding(nodes, None)
            if len(self._findings) >= _MOST_REMEMBERED:
                self._findings.clear()
            is_ours = nodes[-1].kind == "dataset" and not conventions_of(*nodes)
            finding = self._findings[path] = _Finding(nodes, with_view(nodes[-1], None, _if_plain) if is_ours else None)
        return finding


def _has_only_hard_links(nodes: list[Node], path: Path) -> bool:
    links = [parent.links.find(name) for parent, name in zip(nodes[:-1], path)]
    return len(links) == len(path) and all(link is not None and link.kind == HARD for link in links)


def _if_plain(view: View) -> _Plain | None:
    if not isinstance(view, ArrayView) or view.container != "ndarray" or not view.shape:
        return None
    spec, stored = view.slot.spec, view.source.type
    dtype = number_dtype(stored) if isinstance(stored, IntegerType | FloatType) else None
    if dtype is None or dtype.name != spec.type or spec.holder is not None or spec.mark is not None:
        return None
    assert isinstance(view.source, StoredDataset)
    return _Plain(view, view.source, dtype, everything(view.shape[1:]))


def _as_dtype(values: Array, dtype: DType) -> Array | None:
    """None if they don't fit, which the general way explains."""
    if values.dtype == dtype:
        return values
    try:
        return cast(values, dtype, rounds=True)
    except ConversionError:
        return None
