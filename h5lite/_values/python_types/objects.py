"""Python objects of one class, with or without missing values: scalars, the items of a list, or an object array."""

from __future__ import annotations

import datetime as dt
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.specs import Spec
from h5lite._values.cells import Cells, Data, Mask, MixedError, Numbers, Runs, Text, brief, class_name, spread
from h5lite._values.own_classes import is_own_class, plain_form
from h5lite._values.python_types import numbers, sequences, spelled, strings, times
from h5lite._values.python_types.zones import build_zone, describe_zone
from h5lite._values.stored_types.text import from_strings

Unpack = Callable[[Any], Cells]
_DTYPES: dict[type, str] = {bool: "bool", float: "float64", complex: "complex128"}
_PLAIN = frozenset({str, int, float, bool})
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)


def _markers() -> dict[str, object]:
    pandas = sys.modules.get("pandas")
    return {"None": None} | ({"NA": pandas.NA, "NaT": pandas.NaT} if pandas else {})


def marker_named(name: str) -> object:
    if name in ("NA", "NaT"):
        import pandas as pd

        return getattr(pd, name)
    return np.nan if name == "nan" else None


def _places(items: Array, item: object) -> Array:
    """Where an object array holds this very object. Its buffer is its items' identities."""
    flags: Array = np.frombuffer(items.tobytes(), np.intp) == np.frombuffer(object_array([item]).tobytes(), np.intp)
    return flags


def _find_missing(items: Array, classes: set[type], is_list: bool) -> tuple[str | None, Mask]:
    """The marker's name and its places. Its class is taken out of `classes`."""
    found = {name: marker for name, marker in _markers().items() if type(marker) in classes}
    classes -= {type(marker) for marker in found.values()}
    masks = {name: _places(items, marker) for name, marker in found.items()}
    if float in classes and classes - ({float, int} if is_list or masks else {float}):
        is_float = _places(np.fromiter(map(type, items), object, len(items)), float)
        if np.isnan(items[is_float].astype(float)).all():
            masks["nan"] = is_float
            classes.remove(float)
    if len(masks) > 1:
        raise MixedError(f"this has both {' and '.join(masks)} for missing values")
    return next(iter(masks.items()), (None, None))


def classes_of(items: list[Any]) -> set[type]:
    return set(map(type, items))


def unpack(items: list[Any] | Array, shape: tuple[int, ...], unpack_array: Unpack, is_list: bool = False) -> Cells:
    """`items` is flat. In a list, a NaN among ints is a number. Raises MixedError unless they share one type."""
    present = items if isinstance(items, list) else items.tolist()
    classes, marker, missing = classes_of(present), None, None
    are_plain = classes <= _PLAIN
    if not are_plain and any(map(is_own_class, classes)):
        return unpack(list(map(plain_form, present)), shape, unpack_array, is_list)
    if len(classes) > 1 or not (are_plain or classes.isdisjoint(map(type, _markers().values()))):
        items = object_array(items) if isinstance(items, list) else items
        marker, missing = _find_missing(items, classes, is_list)
        present = present if missing is None else items[~missing].tolist()
    spec, data = _unpack_present(present, classes, unpack_array)
    cells = Cells(spec if marker in (None, "None") else spec._replace(na=marker), _placed(data, missing, shape))
    return numbers.held_in(spec.holder or "object", cells) if spec.type.startswith(("float", "complex")) else cells


def _unpack_present(items: list[Any], classes: set[type], unpack_array: Unpack) -> Cells:
    if not classes:
        return Cells(Spec("none", "object"), Numbers(np.zeros(0)))
    if len(classes) == 1:
        return _unpack_class(classes.pop(), items, unpack_array)
    if classes == {int, float} and numbers.are_told_apart_as_floats(items):
        return Cells(Spec("float64", "object", has_ints=True), Numbers(np.array(items, np.float64)))
    telling = sorted(items, key=lambda item: type(item) is float and item != item)  # a NaN is seldom the cause
    first = telling[0]
    other = next(item for item in telling if type(item) is not type(first))
    raise MixedError(
        f"this mixes {class_name(type(first))} ({brief(first)}) and {class_name(type(other))} ({brief(other)})"
    )


def _placed(data: Data, missing: Mask, shape: tuple[int, ...]) -> Data:
    if data.missing is not None:
        raise MixedError("a NaT can't be told from a missing value here. Make it an array of times first")
    mask = None if missing is None else missing.reshape(shape)
    if isinstance(data, Text):
        values = data.values if missing is None else data.runs.spread(missing)
        return Text(values.reshape(shape), mask)
    if isinstance(data, Numbers):
        return Numbers(spread(data.values, missing).reshape(shape), mask)
    if isinstance(data, Runs):
        return data._replace(values=spread(data.values, missing).reshape(shape), missing=mask)
    if missing is not None:
        raise MixedError("raw bytes and records can't be missing. Fill the gaps first")
    return data._replace(values=data.values.reshape(shape))


def _integer_dtype(least: int, greatest: int) -> str | None:
    if least >= -(1 << 63) and greatest < 1 << 63:
        return "int64"
    return "uint64" if least >= 0 and greatest < 1 << 64 else None


def _unpack_class(kind: type, items: list[Any], unpack_array: Unpack) -> Cells:
    holder = "object"
    if kind is str:
        return Cells(strings.OBJECTS, from_strings(items))
    if dtype := _integer_dtype(min(items), max(items)) if kind is int else _DTYPES.get(kind):
        return Cells(Spec(dtype, holder), Numbers(np.array(items, dtype)))
    if kind in (dt.datetime, dt.date, dt.timedelta):
        cells = _unpack_times(kind, items)
    elif issubclass(kind, np.generic):
        cells, holder = unpack_array(_numpy_array(items)), "scalars"
    elif kind in (bytes, bytearray, list, tuple, np.ndarray):
        cells = sequences.unpack(kind, items)
    elif kind.__module__.startswith("pandas") and kind.__name__ in ("Timestamp", "Timedelta", "Period", "Interval"):
        cells, holder = unpack_array(_pandas_array(items)), "pandas"
    else:
        cells = spelled.unpack(kind, items)
    return Cells(cells.spec._replace(holder=holder), cells.data)


def _numpy_array(items: list[Any]) -> Array:
    if isinstance(items[0], str | bytes):
        if any(item[-1:] in ("\0", b"\0") for item in items):
            raise MixedError("one of these ends in a NUL, which an array drops")
    elif len({item.dtype for item in items}) > 1:
        raise MixedError("these numpy scalars differ in their dtype")
    elif items[0].dtype.names is not None:
        raise MixedError("separate records make no array", "Convert them with np.array")
    return np.array(items)


def _pandas_array(items: list[Any]) -> Any:
    import pandas as pd

    def traits(item: Any) -> object:
        if isinstance(item, pd.Interval):
            return item.closed, traits(item.left), traits(item.right)
        zone = getattr(item, "tz", None)
        return (
            type(item),
            getattr(item, "unit", None),
            getattr(item, "freqstr", None),
            zone and repr(describe_zone(zone)),
        )

    if len(set(map(traits, items))) > 1:
        raise MixedError("these differ in their unit, zone or frequency")
    first = items[0]
    if isinstance(first, pd.Interval) and traits(first.left) != traits(first.right):
        raise MixedError("the two ends of these intervals differ in their class")
    if isinstance(first, pd.Timestamp | pd.Timedelta):
        array = pd.array(np.array([item.asm8 for item in items]))
        return array.tz_localize("UTC").tz_convert(first.tz) if getattr(first, "tz", None) else array
    return pd.array(items)


def _unpack_times(kind: type, items: list[Any]) -> Cells:
    if kind is dt.date:
        return times.unpack_numpy(np.array(items, "M8[D]"))
    if kind is dt.timedelta:
        counts = [item // _MICROSECOND for item in items]
        if max(map(abs, counts)) >> 63:
            raise MixedError("one of these durations is over 292,000 years")
        return times.unpack_numpy(np.array(counts, np.int64).view("m8[us]"))
    zones = {zone and describe_zone(zone) for zone in {id(item.tzinfo): item.tzinfo for item in items}.values()}
    if len(zones) > 1:
        raise MixedError("these times differ in their zone")
    for item in items:
        if not _follows_from_its_instant(item):
            raise MixedError(f"{brief(item)} says more than its instant in UTC")
    zone = zones.pop()
    origin = _EPOCH if zone else _EPOCH.replace(tzinfo=None)
    counts = [(item - origin) // _MICROSECOND for item in items]
    spec, data = times.unpack_numpy(np.array(counts, np.int64).view("M8[us]"))
    return Cells(spec._replace(zone=zone), data)


def _follows_from_its_instant(item: dt.datetime) -> bool:
    """A fold that no zone explains doesn't, nor a time that the clocks skipped."""
    if item.tzinfo is None:
        return not item.fold
    try:
        again = (_EPOCH + (item - _EPOCH)).astimezone(item.tzinfo)
    except OverflowError:
        return False
    return (again.replace(tzinfo=None), again.fold) == (item.replace(tzinfo=None), item.fold)


def box(spec: Spec, packed: Any, data: Data) -> Array:
    """The packed elements as an object array."""
    shape, holder = data.values.shape, spec.holder
    if isinstance(packed, np.ndarray) and packed.dtype == object:
        items = packed
    elif spec.has_ints:
        items = numbers.with_ints(packed)
    elif holder == "scalars":
        items = object_array(list(packed.flat), shape)
    elif holder == "pandas":
        import pandas as pd

        items = object_array(list(pd.array(packed.reshape(-1)) if isinstance(packed, np.ndarray) else packed), shape)
    else:
        items = packed.astype(object)
        if packed.dtype.kind in "mM" and int in set(map(type, items.flat)):
            raise ConversionError("a time is too fine or too far out for Python's own class. Use pandas or numpy times")
        if spec.zone is not None:
            zone = build_zone(spec.zone)
            items = object_array([item and item.replace(tzinfo=dt.UTC).astimezone(zone) for item in items.flat], shape)
    if data.missing is not None:
        items[data.missing] = marker_named(spec.na or "None")
    return items
