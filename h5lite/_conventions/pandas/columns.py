"""From stored numbers and bytes to pandas' arrays and indexes. Both of its formats spell these alike."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from h5lite._conventions.errors import malformed, unsupported
from h5lite._conventions.frames import as_text
from h5lite._conventions.pandas.notes import LIBRARY, note
from h5lite._errors import H5Error
from h5lite._format.dtypes import Array
from h5lite._format.ragged import Ragged, object_array
from h5lite._objects.nodes.node import Node

_TIME = re.compile(r"(datetime64|timedelta64)(?:\[(s|ms|us|ns)(?:, .*)?\])?")


@contextmanager
def judged_by_pandas() -> Iterator[None]:
    """Around a call that hands pandas what the file says, and that pandas checks."""
    try:
        yield
    except H5Error:
        raise
    except (ValueError, TypeError, OverflowError, LookupError, pd.errors.InvalidIndexError) as error:
        raise malformed(LIBRARY, str(error)[:200].rstrip(".")) from error


@dataclass(frozen=True)
class Encoding:
    name: str
    errors: str

    @classmethod
    def of(cls, group: Node) -> Encoding:
        return cls(note(group, "encoding", str, "UTF-8"), note(group, "errors", str, "strict"))

    def decode(self, fixed: Array, gap: str | None) -> Array:
        """Objects, with NaN where the text is `gap`."""
        if fixed.dtype.kind != "S" and len(fixed):
            raise malformed(LIBRARY, f"text is stored as {fixed.dtype}")
        if not len(fixed) or (self.name.lower(), self.errors) == ("utf-8", "strict"):
            texts = object_array(Ragged.from_fixed(fixed).to_texts() if len(fixed) else [])
        else:
            with judged_by_pandas():
                texts = object_array([text.decode(self.name, self.errors) for text in fixed.tolist()])
        if gap is not None:
            texts[texts == np.array(gap, object)] = np.nan
        return texts


def inferred(objects: Array) -> Any:
    """Objects as pandas takes them into a frame: it recognises text and times."""
    try:
        series = pd.Series(objects)
    except UnicodeEncodeError:
        return as_text(objects)
    return series.to_numpy(copy=True) if isinstance(series.dtype, np.dtype) else series.array


def time_dtype(name: str) -> np.dtype[Any] | None:
    """Before version 2, pandas had only nanoseconds, and didn't say so."""
    match = _TIME.fullmatch(name)
    return np.dtype(f"{match[1]}[{match[2] or 'ns'}]") if match else None


def _counts(values: Array) -> Array:
    if values.dtype.kind != "i" and len(values):
        raise malformed(LIBRARY, f"times are stored as {values.dtype}")
    return values.astype(np.int64, copy=False)


def typed(values: Array, name: str, zone: dt.tzinfo | None = None) -> Any:
    """A vector as the dtype that pandas noted for it. Numbers are stored as they are."""
    if (dtype := time_dtype(name)) is not None:
        times = _counts(values).view(dtype)
        return times if zone is None or dtype.kind == "m" else pd.array(times).tz_localize("UTC").tz_convert(zone)
    if name.startswith("period["):
        with judged_by_pandas():
            return pd.arrays.PeriodArray(_counts(values), pd.PeriodDtype(name))
    if name == "date":
        with judged_by_pandas():
            return object_array(list(map(dt.date.fromordinal, values.tolist())))
    if name == "datetime":
        raise unsupported(LIBRARY, "times in the local zone of an unknown machine")
    return values


def as_index(values: Any, name: Any = None) -> Any:
    with judged_by_pandas():
        return pd.Index(values, object if values.dtype == object else None, name=name, tupleize_cols=False)


def with_frequency(index: Any, frequency: Any) -> Any:
    """Counts become periods. Times take the frequency if they still have it, which some of the rows may not."""
    if not isinstance(frequency, pd.offsets.BaseOffset):
        return index
    if index.dtype == np.int64:
        with judged_by_pandas():
            return pd.PeriodIndex(pd.arrays.PeriodArray(index.to_numpy(), pd.PeriodDtype(frequency)), name=index.name)
    if index.dtype.kind in "Mm":
        with suppress(ValueError, OverflowError):
            return type(index)(index, freq=frequency)
    return index


def categorical(codes: Array, categories: Any, is_ordered: bool) -> Any:
    """Old versions let NaN be a category, and a category named as the mark for gaps reads as NaN."""
    with judged_by_pandas():
        is_kept = ~categories.isna()
        if not is_kept.all():
            codes = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1)[codes]
        return pd.Categorical.from_codes(codes, categories[is_kept], is_ordered)
