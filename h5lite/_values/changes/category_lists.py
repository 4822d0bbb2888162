"""New values against a list of categories. New categories go last, so the stored codes keep their meaning."""

from __future__ import annotations

import datetime
import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Codes, brief
from h5lite._values.python_types import registry


def coded_against(spec: Spec, known: Any, cells: Cells) -> Codes:
    """The cells as positions among the known categories and, after those, the ones that they bring."""
    data = as_codes(cells)
    is_used = np.isin(np.arange(len(data.labels)), data.values)
    labels = _joined(spec, known, data.labels, is_used)
    moved = np.append(labels.astype(object).get_indexer(data.labels.astype(object)), -1)
    _check_unchanged(data.labels[is_used], labels[moved[:-1][is_used]])
    return Codes(moved[data.values], labels)


def as_codes(cells: Cells) -> Codes:
    import pandas as pd

    if isinstance(cells.data, Codes):
        return cells.data
    values = registry.pack(*cells)
    rows = pd.Series(values.reshape(-1) if isinstance(values, np.ndarray) else values)
    try:
        positions, labels = pd.factorize(rows)
    except TypeError as error:
        raise ConversionError(f"these values can't be categories: {error}. Convert them first") from None
    if labels.inferred_type != "string":
        _check_unchanged(rows[positions >= 0], labels[positions[positions >= 0]])
    return Codes(positions.reshape(cells.data.values.shape), labels)


def _check_unchanged(values: Any, categories: Iterable[Any]) -> None:
    if values.dtype.kind in "iumM" and getattr(categories, "dtype", None) == values.dtype:
        return
    for value, category in zip(values, categories):
        if _overlooked(value) != _overlooked(category):
            raise ConversionError(
                f"{brief(value)} would come back as the equal category {brief(category)}. Convert it first"
            )


def _overlooked(value: Any) -> str:
    """What equality, by which pandas finds a category, can't see: True is 1, -0.0 is 0.0, and 1.00 is 1.0."""
    is_minus_zero = isinstance(value, float | np.floating) and value == 0 and math.copysign(1, value) < 0
    has_form = isinstance(value, bool | np.bool_ | complex | np.complexfloating | Decimal | datetime.time)
    return str(value) if is_minus_zero or has_form else ""


def _joined(spec: Spec, known: Any, given: Any, is_used: Array) -> Any:
    is_new = ~given.astype(object).isin(known.astype(object))
    if spec.ordered or spec.fixed:
        for label in given[is_new & is_used]:
            reason = "ordered, so it has no place" if spec.ordered else "fixed by as_ or dtype"
            raise ConversionError(
                f"{brief(label)} is a new category, and the stored ones are {reason}. Write the data anew"
            )
        return known
    added = given[is_new]
    if not len(added):
        return known
    if not len(known):
        return added.rename(known.name)
    are_texts = known.inferred_type == added.inferred_type == "string"
    labels = known.append(added.astype(known.dtype) if are_texts else added)
    if not are_texts and (list(labels) != [*known, *added] or labels.inferred_type != known.inferred_type):
        raise ConversionError(f"the category {brief(added[0])} is not of the stored categories' kind. Convert it first")
    return labels.rename(known.name)
