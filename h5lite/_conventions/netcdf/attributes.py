"""Attributes as netCDF gives them. Each is text, or a vector, and a vector of one item is that item."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._conventions.views import DecodedView
from h5lite._format import datatypes as types
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._objects.nodes.node import Attribute
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._values.picks import Pick


def _text(data: bytes) -> str:
    return data.replace(b"\0", b"").decode("utf-8", "surrogateescape")


def is_characters(stored: types.StoredType) -> bool:
    """netCDF's `char`, as opposed to its `string`."""
    return isinstance(stored, types.StringType) and not stored.variable and stored.size == 1


def items_of(attribute: Attribute) -> Array:
    stored = attribute.type
    if not isinstance(stored, types.StringType):
        return decode(attribute.volume, attribute.read_raw(), stored).reshape(-1)
    if stored.variable:
        return decode(attribute.volume, attribute.read_raw(), stored, text=True).reshape(-1)
    if stored.size == 1 or attribute.space.size < 2:
        return object_array([_text(attribute.data)])
    return object_array(list(map(_text, attribute.read_raw().reshape(-1).tolist())))


def value_of(attribute: Attribute) -> Any:
    items = items_of(attribute)
    if len(items) == 1:
        return items[0]
    return items.tolist() if isinstance(attribute.type, types.StringType) else items


def is_netcdfs(attribute: Attribute) -> bool:
    """Whether netCDF could have written it. It gives every number an axis."""
    if len(attribute.shape) > 1:
        return False
    if isinstance(attribute.type, types.StringType):
        return True
    return attribute.space.shape != () and value_dtype(attribute.type).kind in "iuf"


class AttributeView(DecodedView):
    def __init__(self, attribute: Attribute) -> None:
        self.source, self._items = attribute, items_of(attribute)
        self._is_text = isinstance(attribute.type, types.StringType)
        self.shape = () if len(self._items) == 1 else self._items.shape
        self.class_name = type(self.decode(Pick.everything(self.shape))).__name__

    @property
    def value_dtype(self) -> Any:
        return self._items.dtype

    def decode(self, pick: Pick) -> Any:
        value = pick.finish(self._items, 0) if self.shape else self._items[0]
        return value.tolist() if self._is_text and isinstance(value, np.ndarray) else value
