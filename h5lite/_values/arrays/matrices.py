"""Another program's matrix with text labels on its axes, which is read as a DataFrame."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np

from h5lite._hints.specs import DEFAULT_INDEX
from h5lite._values.choices import Choice
from h5lite._values.columns import literals
from h5lite._values.columns.indexes import column_positions, read_index
from h5lite._values.columns.natural import ARRAY
from h5lite._values.columns.slots import Slot, read_labels, read_slots, scale_of
from h5lite._values.picks import Pick


def read_labelled_matrix(slot: Slot, pick: Pick, choice: Choice, columns: list[Any] | None) -> Any:
    import pandas as pd

    source, (rows, width) = slot.source, slot.source.shape
    scale = scale_of(source, 1, width)
    labels = literals.as_index(read_labels(scale, range(width))) if scale else pd.RangeIndex(width)
    if columns is not None:
        pick = Pick((pick.axes[0], np.array(column_positions(labels, columns), np.int64)))
    is_text = slot.spec.type == "text"
    values = read_slots([(slot._replace(place=ARRAY) if is_text else slot, choice)], pick)[0]
    if all(isinstance(axis, int) for axis in pick.axes):
        return values[0, 0]
    if not (isinstance(pick.axes[1], range) and pick.axes[1] == range(width)):
        labels = labels.take(list(pick.kept(1)))
    index = read_index(source, DEFAULT_INDEX, rows, pick.kept(0))
    frame = pd.DataFrame(values, index, labels, object if values.dtype == object else None, copy=False)
    if is_text:
        with suppress(ValueError):  # bytes that aren't UTF-8 stay in objects
            return frame.astype(slot.empty().dtype)
    return frame
