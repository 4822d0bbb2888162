"""The view of a compressed sparse matrix: its values, the minor index of each, and where each major line starts."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._conventions.errors import malformed
from h5lite._conventions.views import DecodedView, converted
from h5lite._errors import UnsupportedError
from h5lite._format.dataspace import Shape
from h5lite._format.datatypes import StoredType
from h5lite._format.dtypes import Array, DType, number_type
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._objects.nodes.selection import Axis, positions
from h5lite._objects.nodes.source import Source
from h5lite._values.picks import Pick

_BATCH = 1 << 22  # entries held at a time while a part of the minor axis is picked out


def require_scipy() -> Any:
    try:
        import scipy.sparse
    except ImportError:
        raise UnsupportedError(
            'a sparse matrix needs scipy. Install it with `pip install scipy`, or pass as_="stored"'
        ) from None
    return scipy.sparse


def _read(source: Source | None, entries: Axis) -> Array:
    if source is None:
        return np.zeros(0, np.int64)
    return decode(source.volume, source.read_raw((entries,)), source.type)


def converted_sparse(value: Any, dtype: DType | None) -> Any:
    if dtype is None or isinstance(value, np.generic):
        return converted(value, dtype)
    matrix = value.tocsr() if value.format in ("lil", "dok") else value.copy()
    matrix.data = converted(matrix.data, dtype)
    return matrix.asformat(value.format)


class SparseView(DecodedView):
    """Lines are the rows of "csr", and the columns of "csc". With no entries, `data` and `indices` may be None."""

    library = "its library"  # for errors

    def __init__(
        self, source: Source, layout: str, shape: Shape, data: Source | None, indices: Source | None, pointers: Source
    ) -> None:
        self.source, self.shape, self.class_name = source, shape, f"{layout}_matrix"
        self.data, self.indices, self.pointers = data, indices, pointers
        self._major = 0 if layout == "csr" else 1
        if len(shape) != 2 or not 0 <= min(shape) <= max(shape) < 1 << 62:
            raise malformed(self.library, f"a sparse matrix has the shape {shape}")
        if any(len(part.shape) != 1 for part in (data, indices, pointers) if part):
            raise malformed(self.library, "the parts of a sparse matrix are not vectors")
        if any(value_dtype(part.type).kind not in "iu" for part in (indices, pointers) if part):
            raise malformed(self.library, "the indices of a sparse matrix are not integers")
        if pointers.shape[0] != shape[self._major] + 1:
            raise malformed(self.library, f"a sparse matrix of shape {shape} has {pointers.shape[0]} index pointers")

    def values(self, entries: Axis) -> Array:
        values = _read(self.data, entries) if self.data else np.zeros(0)
        if values.dtype.kind not in "iufcb" or values.ndim != 1:
            raise malformed(self.library, "the values of a sparse matrix are not numbers")
        return values.astype(np.float32) if values.dtype == np.float16 else values  # scipy has no float16

    @property
    def value_dtype(self) -> Any:
        return self.values(range(0)).dtype

    @property
    def sources(self) -> list[Source]:
        return [part for part in (self.data, self.indices, self.pointers) if part]

    @property
    def stored_type(self) -> StoredType:
        return self.data.type if self.data else number_type(self.value_dtype)

    @property
    def chunk_shape(self) -> Shape | None:
        return None

    def _bounds(self, lines: Axis) -> tuple[Array, Array]:
        """Where each of these lines starts and ends among the entries."""
        following = range(lines.start + 1, lines.stop + 1, lines.step) if isinstance(lines, range) else lines + 1
        starts, ends = (_read(self.pointers, at).astype(np.int64) for at in (lines, following))
        stored = min(part.shape[0] if part else 0 for part in (self.data, self.indices))
        if (starts < 0).any() or (starts > ends).any() or (starts[1:] < ends[:-1]).any() or (ends > stored).any():
            raise malformed(self.library, "the index pointers of a sparse matrix are out of order or out of range")
        return starts, ends

    def _read_lines(self, starts: Array, ends: Array) -> Any:
        """These lines whole, as the rows of a matrix."""
        pointers, width = np.concatenate([[0], np.cumsum(ends - starts)]), self.shape[1 - self._major]
        entries: Axis = range(int(starts[0]), int(ends[-1])) if len(starts) else range(0)
        if len(entries) != pointers[-1]:
            self.source.volume.afford(16 * int(pointers[-1]))
            entries = np.repeat(starts - pointers[:-1], ends - starts) + np.arange(pointers[-1])
        indices = _read(self.indices, entries)
        if len(indices) and not 0 <= int(indices.min()) <= int(indices.max()) < width:
            raise malformed(self.library, "an index of a sparse matrix lies outside its shape")
        return require_scipy().csr_matrix((self.values(entries), indices, pointers), shape=(len(starts), width))

    def _read_across(self, starts: Array, ends: Array, across: range | Array) -> Any:
        """A part of each line. Every entry of the lines must be looked at, but few are held at a time."""
        cuts = np.flatnonzero(np.diff(np.cumsum(ends - starts) // _BATCH)) + 1
        is_run = isinstance(across, range) and across.step == 1
        key = slice(across[0], across[-1] + 1) if is_run and len(across) else positions(across)
        parts = [self._read_lines(*batch)[:, key] for batch in zip(np.split(starts, cuts), np.split(ends, cuts))]
        return require_scipy().vstack(parts, "csr")

    def decode(self, pick: Pick) -> Any:
        """As in scipy, one row or column is still a matrix."""
        wanted, across = pick.kept(self._major), pick.kept(1 - self._major)
        lines = pick.selection(2)[self._major]
        if isinstance(across, range) and across == range(self.shape[1 - self._major]):
            matrix = self._read_lines(*self._bounds(lines))
        else:
            matrix = self._read_across(*self._bounds(lines), across)
        if not isinstance(wanted, range) or wanted.step < 0:
            matrix = matrix[np.searchsorted(positions(lines), positions(wanted))]
        if all(isinstance(axis, int) for axis in pick.axes):
            return matrix[0, 0]
        return matrix.T if self._major else matrix

    def convert(self, value: Any, dtype: DType | None) -> Any:
        return converted_sparse(value, dtype)
