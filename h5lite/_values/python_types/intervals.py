"""pandas intervals, which are text such as "(0.5, 1.0]"."""

from __future__ import annotations

from typing import Any

import numpy as np

from h5lite._format.ragged import object_array
from h5lite._hints.hint import StaleHintError
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Text, mask_of, spread
from h5lite._values.python_types import numbers, times
from h5lite._values.stored_types.text import from_strings

_BRACKETS = {"right": ("(", "]"), "left": ("[", ")"), "both": ("[", "]"), "neither": ("(", ")")}


def _unpack_ends(ends: Any) -> tuple[Spec, list[str]]:
    if getattr(ends, "tz", None) is None and ends.dtype.kind not in "mM":
        return Spec(ends.dtype.name), ends.to_numpy().astype(str).tolist()
    spec, data = times.unpack_zoned(ends.array) if getattr(ends, "tz", None) else times.unpack_numpy(ends.to_numpy())
    return spec, data.to_list() if isinstance(data, Text) else np.asarray(data.values).astype(str).tolist()


def unpack(array: Any) -> Cells:
    missing = mask_of(array.isna())
    present = array if missing is None else array[~missing]
    (spec, lefts), (_, rights) = _unpack_ends(present.left), _unpack_ends(present.right)
    opening, closing = _BRACKETS[array.closed]
    texts = list(map(f"{opening}{{}}, {{}}{closing}".format, lefts, rights))
    return Cells(Spec("interval", closed=array.closed, of=spec._replace(digits=None)), from_strings(texts, missing))


def _pack_ends(spec: Spec, texts: list[str]) -> Any:
    if spec.type == "datetime":
        return times.pack_instants(spec, from_strings(texts))
    if spec.type == "timedelta":
        return np.array(texts, str).astype(np.int64).view(times.time_dtype(spec))
    return np.array(texts, str).astype(numbers.dtype_named(spec.type))


def pack(spec: Spec, data: Text) -> Any:
    import pandas as pd

    texts = [text for text in data.to_list() if text] if data.missing is not None else data.to_list()
    if any((text[:1], text[-1:]) != _BRACKETS[spec.closed or ""] or text.count(", ") != 1 for text in texts):
        raise StaleHintError
    ends = [text[1:-1].split(", ") for text in texts]
    try:
        lefts, rights = (_pack_ends(spec.inner, [pair[side] for pair in ends]) for side in (0, 1))
        array = pd.arrays.IntervalArray.from_arrays(lefts, rights, closed=spec.closed)
    except (ValueError, TypeError, OverflowError) as error:  # numpy can't parse the ends, or pandas can't pair them
        raise StaleHintError from error
    if data.missing is None:
        return array
    is_missing = data.missing.reshape(-1)
    if spec.holder == "pandas":  # an IntervalArray with a gap would make integers floats
        return spread(object_array(list(array)), is_missing).reshape(data.values.shape)
    return array.take(np.where(is_missing, -1, np.cumsum(~is_missing) - 1), allow_fill=True)
