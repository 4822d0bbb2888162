"""Plans for the small arrays of numbers in one mapping. Those of one dtype, shape and stored type are planned once."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._objects.nodes.plan import DataPlan, Elements, Plan
from h5lite._values.stored_types.missing import has_signalling_na
from h5lite._values.stored_types.narrowing import narrowest

_MOST_ELEMENTS = 1024


def likeness_of(value: Any) -> object:
    """All that decides the plan of such an array where `as_` has no say. None for any other value."""
    if type(value) is not np.ndarray or value.dtype.kind not in "iuf" or value.size > _MOST_ELEMENTS:
        return None
    return None if has_signalling_na(value) else (value.dtype, value.shape, narrowest(value))


def plan_like(model: Plan, value: Any) -> DataPlan:
    assert isinstance(model, DataPlan)
    stored, shape, _, exact = model.elements
    return DataPlan(Elements(stored, shape, value, exact), *model[1:])
