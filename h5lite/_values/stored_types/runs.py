"""Sequences of numbers in a file: HDF5's variable-length type."""

from __future__ import annotations

import numpy as np

from h5lite._format import datatypes as types
from h5lite._format.dtypes import raw_dtype
from h5lite._format.ragged import Ragged
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._objects.nodes.plan import Elements
from h5lite._structures.global_heap import read_runs
from h5lite._values.cells import Column, Numbers, Raw, Runs
from h5lite._values.choices import KEEP, Choice
from h5lite._values.stored_types import numbers


def store(spec: Spec, data: Runs, choice: Choice) -> Column:
    """The items keep their own type: an append could not widen them without rewriting the heap."""
    chosen = choice.type.base if isinstance(choice.type, types.SequenceType) else choice.type
    items = numbers.store(spec.inner, Numbers(data.items), KEEP if chosen is None else choice._replace(type=chosen))
    base = items.elements.type
    raw = np.ascontiguousarray(items.elements.values, raw_dtype(base)).view(np.uint8)
    runs = Ragged(raw, np.asarray(data.values * base.size), data.missing)
    stored = (
        choice.type if isinstance(choice.type, types.SequenceType) else types.SequenceType(types.POINTER_SIZE, base)
    )
    return Column(spec._replace(of=items.spec), Elements(stored, runs.shape, runs, True))


def fetch(stored: Raw, spec: Spec) -> Runs:
    if not isinstance(stored.type, types.SequenceType):
        raise StaleHintError
    base = stored.type.base
    runs = read_runs(stored.volume, stored.raw, base.size)
    items = numbers.fetch(Raw(stored.volume, base, np.array(runs.data).view(raw_dtype(base))), Spec("float64"))
    return Runs(np.asarray(runs.lengths // base.size), items.values, runs.missing)
