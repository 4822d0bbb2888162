"""The Python form of a value that h5lite wrote for MATLAB, where MATLAB's class and size don't tell it.

It is the text of one attribute: the holder, the rank and the dtype, as in "ndarray 1 <f2". Like a hint it is advice,
and is ignored if it doesn't fit what is stored.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from h5lite._conventions.matlab.arrays import Axes, Characters, MatlabView, NoItems, NoNumbers, Numbers, Sparse
from h5lite._conventions.matlab.cells import Cells
from h5lite._conventions.matlab.marks import FORM, malformed
from h5lite._conventions.views import converted
from h5lite._format.dataspace import Shape
from h5lite._format.dtypes import Array, DType
from h5lite._objects.nodes.hint_attribute import attribute_text
from h5lite._objects.nodes.node import Node
from h5lite._values.picks import Pick
from h5lite._values.view import View

_TEXT = re.compile(rb"(\w+) (\d\d?) (-|T|\|O|\|b1|\|[iu]1|[<>](?:[iuf][248]|c8|c16|U\d{1,8}))")
_SPARSE = re.compile(r"(csr|csc|coo|bsr|dia|dok|lil)_(matrix|array)")
_NUMBER_HOLDERS = ("None", "number", "scalar", "ndarray", "matrix", "bytes", "bytearray")


@dataclass(frozen=True)
class Form:
    holder: str  # "number" is Python's, and "scalar" numpy's. The others are the names of classes
    rank: int
    dtype: DType | None = None

    def __str__(self) -> str:
        if self.dtype is None:
            return f"{self.holder} {self.rank} -"
        return f"{self.holder} {self.rank} {'T' if self.dtype.kind == 'T' else self.dtype.str}"


def _form_of(node: Node) -> Form | None:
    match = _TEXT.fullmatch(attribute_text(node.attribute(FORM)) or b"")
    if match is None:
        return None
    return Form(match[1].decode(), int(match[2]), None if match[3] == b"-" else np.dtype(match[3].decode()))


def _shape_in(form: Form, size: Shape) -> Shape | None:
    """The Python shape, if an array of this size can have had it."""
    if form.rank == len(size):
        return size
    if form.rank == 1 and (0 in size or (len(size) == 2 and 1 in size)):
        return (prod(size),)
    return () if form.rank == 0 and prod(size) == (form.holder != "None") else None


def _suits(form: Form, view: MatlabView) -> bool:
    kind = "" if form.dtype is None else form.dtype.kind
    if isinstance(view, Numbers | NoNumbers):
        return form.holder in _NUMBER_HOLDERS and kind in "biufc" and not view.dtype.names
    if isinstance(view, Cells) or (isinstance(view, NoItems) and view.shape):
        return form.holder in ("tuple", "ndarray") and kind in ("", "O", "U", "T")
    return isinstance(view, Characters | NoItems) and form.holder == "scalar" and kind == "U"


class _Restored(MatlabView):
    def __init__(self, view: MatlabView, form: Form, shape: Shape) -> None:
        self.source, self.size, self.shape, self._view, self._form = view.source, view.size, shape, view, form

    @property
    def value_dtype(self) -> Any:
        return self._form.dtype or self._view.value_dtype

    def value_class(self) -> str:
        return self._form.holder if self.shape else type(self.decode(Pick(()))).__name__

    def block(self, axes: Axes) -> Array:
        if self._form.holder == "None":
            return np.array(None)
        elements, dtype = self._view.block(axes), self._form.dtype
        if dtype is None or dtype == elements.dtype:
            return elements
        self.source.volume.afford(elements.size * dtype.itemsize)
        if dtype.kind in "UT" and not all(isinstance(item, str) for item in elements.flat):
            raise malformed("a cell that was written as text holds something else")
        return np.asarray(converted(elements, dtype)).astype(dtype, copy=False)

    def present(self, elements: Array) -> Any:
        holder = self._form.holder
        if holder in ("None", "number"):
            return elements.tolist()
        if holder == "scalar" or (self.shape and not elements.ndim):
            return elements[()]
        if holder in ("bytes", "bytearray"):
            return (bytes if holder == "bytes" else bytearray)(elements.tobytes())
        if holder == "matrix" and elements.ndim == 2:
            return elements.view(np.matrix)
        return tuple(elements.tolist()) if holder == "tuple" else elements


class _RestoredSparse(Sparse):
    def __init__(self, group: Node, class_name: str, form: Form) -> None:
        super().__init__(group, class_name)
        self.class_name, self._dtype = form.holder, form.dtype

    @property
    def value_dtype(self) -> Any:
        return self._dtype or super().value_dtype

    def decode(self, pick: Pick) -> Any:
        value = self.convert(super().decode(pick), self._dtype)
        if isinstance(value, np.generic):
            return value
        import scipy.sparse

        return getattr(scipy.sparse, self.class_name)(value)


def sparse_view(group: Node, class_name: str) -> View:
    form = _form_of(group)
    if form and _SPARSE.fullmatch(form.holder) and (form.dtype is None or form.dtype.kind in "biufc"):
        return _RestoredSparse(group, class_name, form)
    return Sparse(group, class_name)


def restored(node: Node, view: MatlabView) -> MatlabView:
    """The view of the value as it was given to h5lite."""
    form = _form_of(node)
    shape = _shape_in(form, view.size) if form and _suits(form, view) else None
    return view if form is None or shape is None else _Restored(view, form, shape)
