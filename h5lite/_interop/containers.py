"""Other libraries' containers, which are taken as their numpy or pandas equivalent.

They are told by their package's name and their protocols, so that no library is imported just to ask.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from h5lite._errors import ConversionError, H5Error
from h5lite._interop.scheduler import scheduler_for
from h5lite._values.cells import class_name, is_pandas

_OWN_PACKAGES = ("builtins", "numpy", "pandas")


@lru_cache(512)
def library_of(kind: type) -> str | None:
    """Which way a class is taken, or None if it is no other library's container."""
    if kind.__module__.partition(".")[0] in _OWN_PACKAGES or issubclass(kind, np.generic):
        return None
    packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
    is_array, is_arrow = (
        hasattr(kind, "__array__"),
        hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__"),
    )
    if "xarray" in packages and hasattr(kind, "attrs"):
        return "xarray"
    if "polars" in packages and (is_arrow or hasattr(kind, "collect_schema")):
        return "polars"
    if is_array and ("dask" in packages or "h5lite" in packages):
        return "lazy"
    if is_arrow:
        return "arrow"
    return "array" if is_array else None


def is_foreign(value: Any) -> bool:
    kind: type = type(value)
    return library_of(kind) is not None and not is_pandas(value, "DataFrame", "Series")


def is_handle(value: Any) -> bool:
    """Whether it is one of h5lite's own groups or lazy datasets."""
    return type(value).__module__.startswith("h5lite.") and hasattr(value, "_look")


def to_own(value: Any) -> Any:
    """The value's numpy or pandas equivalent, in memory. Any other value is returned as it is."""
    kind: type = type(value)
    library = library_of(kind) if is_foreign(value) else None
    if library == "lazy":
        return to_own(value.compute(scheduler=scheduler_for(value))) if hasattr(value, "__dask_graph__") else value[...]
    if library == "xarray":
        if isinstance(value, Mapping) or getattr(value, "coords", None):
            raise ConversionError("its coordinates have no place here. Use .values, .to_series() or .to_dataframe()")
        return to_own(value.data)
    if library in ("polars", "arrow"):
        from h5lite._interop.arrow import from_arrow, from_polars

        return from_polars(value) if library == "polars" else from_arrow(value)
    return _to_array(value) if library else value


def _to_array(value: Any) -> Any:
    name = class_name(type(value))
    for part in (value, *(value[column] for column in getattr(value, "colnames", ()))):  # astropy's tables have those
        units = getattr(part, "units", getattr(part, "unit", None))
        if units is not None:
            raise ConversionError(
                f"this {name} would lose its units ({units}). "
                f"Store its bare numbers, with attrs={{'units': {str(units)!r}}}"
            )
    try:
        array = np.asanyarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        if isinstance(error, H5Error):
            raise
        raise ConversionError(f"this {name} gives no numpy array: {error}") from error
    mask = getattr(array, "mask", None)
    if mask is None:
        return np.asarray(array)
    return np.ma.array(np.asarray(array), mask=mask, fill_value=getattr(array, "fill_value", None))
