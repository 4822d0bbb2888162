"""Assigning to elements of a numeric or logical array. Its class never changes."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._conventions.matlab.arrays import MatlabView, Numbers, holds_numbers
from h5lite._conventions.matlab.marks import EMPTY, NUMBERS, number_in
from h5lite._conventions.matlab.writer import number_elements
from h5lite._edit.transaction import Transaction
from h5lite._errors import ConversionError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.nodes.node import Node
from h5lite._values.changes.arrangement import arranged
from h5lite._values.picks import Pick, Subscript
from h5lite._values.stored_types.casts import cast


def numbers_in(node: Node, class_name: str | None) -> Numbers | None:
    """None unless it is an array of numbers that has elements."""
    if node.kind != "dataset" or class_name is None or class_name not in NUMBERS or number_in(node, EMPTY):
        return None
    dataset = StoredDataset(node)
    return Numbers(dataset, class_name) if holds_numbers(dataset.type) else None


def assign(edit: Transaction, view: MatlabView, stored: Numbers, where: Subscript, value: Any) -> None:
    """`view` is the array as h5lite reads it, and `stored` as MATLAB does."""
    numbers = np.asarray(value)
    if np.ma.is_masked(value) or numbers.dtype.kind not in "biufc" or stored.dtype.names:
        raise ConversionError("this MATLAB array holds plain numbers, and these are none. Convert them")
    numbers = arranged(cast(cast(numbers, view.dtype), stored.dtype), where)
    if where.mask is None:
        lacking = [axis for axis in range(len(view.size)) if axis not in view.shown_axes()]
        numbers = np.expand_dims(numbers, lacking).T
    elements, editor = number_elements(numbers), DatasetEditor(edit, stored.dataset)
    if elements.type != stored.dataset.type:
        raise ConversionError("this MATLAB array is stored in a type other than its class's. Write it anew")
    if where.mask is None:
        editor.assign(Pick(view.axes_of(where.pick)).selection(len(view.size))[::-1], elements)
    else:
        editor.assign_points(np.argwhere(where.mask.reshape(view.size))[:, ::-1], elements)
    editor.publish()
