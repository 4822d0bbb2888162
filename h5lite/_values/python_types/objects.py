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
from h5lite._values.python_types import numbers, sequences, spelled, strings, times
from h5lite._values.python_types.zones import build_zone, describe_zone
from h5lite._values.stored_types.text import from_strings

Unpack = Callable[[Any], Cells]
_DTYPES = {bool: np.bool_, float: np.float64, complex: np.complex128}
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)


def _markers() -> dict[str, object]:
    pandas = sys.modules.get("pandas")
    return {"None": None} | ({"NA": pandas.NA, "NaT": pandas.NaT} if pandas else {})


def _marker(name: str) -> object:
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
    if float in classes and classes - {float, *([int] * is_list)}:
        is_float = _places(np.fromiter(map(type, items), object, len(items)), float)
        if np.isnan(items[is_float].astype(float)).all():
            masks["nan"] = is_float
            classes.remove(float)
    if len(masks) > 1:
        raise MixedError(
            f"this has both {' and '.join(masks)} for missing values, and a file has only one. "
            "Use one of them, as in column.where(column.notna(), None)"
        )
    return next(iter(masks.items()), (None, None))


def classes_of(items: list[Any]) -> set[type]:
    classes = list(map(type, items))
    return set(classes[:1] if classes and classes.count(classes[0]) == len(classes) else classes)


def unpack(items: list[Any] | Array, shape: tuple[int, ...], unpack_array: Unpack, is_list: bool = False) -> Cells:
    """`items` is flat. In a list, ints may stand among floats."""
    present = items if isinstance(items, list) else items.tolist()
    classes, marker, missing = classes_of(present), None, None
    if len(classes) > 1 or not classes.isdisjoint(map(type, _markers().values())):
        items = object_array(items) if isinstance(items, list) else items
        marker, missing = _find_missing(items, classes, is_list)
        present = present if missing is None else items[~missing].tolist()
    if is_list and classes == {int, float} and all(abs(item) <= 1 << 53 for item in present if type(item) is int):
        classes = {float}
    if len(classes) > 1:
        telling = sorted(present, key=lambda item: type(item) is float and item != item)  # a NaN is seldom the cause
        first = telling[0]
        other = next(item for item in telling if type(item) is not type(first))
        raise MixedError(
            f"this mixes {class_name(type(first))} ({brief(first)}) and {class_name(type(other))} ({brief(other)}), "
            "and an array has one type. Store .to_dict() to keep each, or convert it, for example with .astype(str)"
        )
    spec, data = (
        _unpack_class(classes.pop(), present, unpack_array)
        if classes
        else Cells(Spec("none", "object"), Numbers(np.zeros(0)))
    )
    cells = Cells(spec if marker in (None, "None") else spec._replace(na=marker), _placed(data, missing, shape))
    return numbers.held_in(spec.holder or "object", cells) if spec.type.startswith(("float", "complex")) else cells


def _placed(data: Data, missing: Mask, shape: tuple[int, ...]) -> Data:
    if data.missing is not None:
        raise MixedError("a NaT can't be told from a missing value here. Make it an array of times first")
    mask = None if missing is None else missing.reshape(shape)
    if isinstance(data, Text):
        values = data.values if missing is None else data.runs.spread(missing)
        return Text(values.reshape(shape), mask)
    if isinstance(data, Numbers | Runs):
        return data._replace(values=spread(data.values, missing).reshape(shape), missing=mask)
    if missing is not None:
        raise MixedError("raw bytes and records can't be missing. Fill the gaps first")
    return data._replace(values=data.values.reshape(shape))


def _unpack_class(kind: type, items: list[Any], unpack_array: Unpack) -> Cells:
    holder = "object"
    if kind is str:
        return Cells(strings.OBJECTS, from_strings(items))
    if kind in _DTYPES:
        cells = numbers.unpack_numpy(np.array(items, _DTYPES[kind]))
    elif kind is int and (low := min(items)) >= -(1 << 63) and (high := max(items)) < 1 << (63 if low < 0 else 64):
        cells = numbers.unpack_numpy(np.array(items, np.uint64 if high >> 63 > 0 else np.int64))
    elif kind in (dt.datetime, dt.date, dt.timedelta):
        cells = _unpack_times(kind, items)
    elif issubclass(kind, np.generic):
        if kind not in (np.str_, np.bytes_) and len({item.dtype for item in items}) > 1:
            raise MixedError(
                "these numpy scalars differ in their dtype, and an array has one. Make them an array first"
            )
        cells, holder = unpack_array(np.array(items)), "scalars"
    elif kind in (bytes, bytearray, list, tuple, np.ndarray):
        cells = sequences.unpack(kind, items)
    elif kind.__module__.startswith("pandas") and kind.__name__ in ("Timestamp", "Timedelta", "Period", "Interval"):
        cells, holder = unpack_array(_pandas_array(items)), "pandas"
    else:
        cells = spelled.unpack(kind, items)
    return Cells(cells.spec._replace(holder=holder), cells.data)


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
        raise MixedError(
            "these differ in their unit, zone or frequency, and an array has one. Convert them to one first"
        )
    first = items[0]
    if isinstance(first, pd.Timestamp | pd.Timedelta):
        array = pd.array(np.array([item.asm8 for item in items]))
        return array.tz_localize("UTC").tz_convert(first.tz) if getattr(first, "tz", None) else array
    return pd.array(items)


def _unpack_times(kind: type, items: list[Any]) -> Cells:
    zones = {id(item.tzinfo): item.tzinfo for item in items}.values() if kind is dt.datetime else [None]
    stored = {repr(zone and describe_zone(zone)): zone for zone in zones}
    if len(stored) > 1:
        raise MixedError("these times differ in their zone, and an array has one. Convert them to one zone first")
    (zone,) = stored.values()
    if kind is dt.date:
        return times.unpack_numpy(np.array(items, "M8[D]"))
    origin = dt.timedelta() if kind is dt.timedelta else _EPOCH if zone else _EPOCH.replace(tzinfo=None)
    counts = [(item - origin) // _MICROSECOND for item in items]
    if max(map(abs, counts)) >> 63:
        raise ConversionError("a duration of over 292,000 years can't be stored. Store its days as a number")
    spec, data = times.unpack_numpy(np.array(counts, np.int64).view("m8[us]" if kind is dt.timedelta else "M8[us]"))
    if zone:
        spec = spec._replace(zone=describe_zone(zone))
        for item in items:
            if not dt.MINYEAR < item.year < dt.MAXYEAR and not _is_convertible(item):
                raise ConversionError(f"{item} lies outside the years 1 to 9999 in UTC. Store it without its zone")
            if item.astimezone(dt.UTC).astimezone(zone).replace(tzinfo=None) != item.replace(tzinfo=None):
                raise ConversionError(f"{item} does not exist in its time zone. Convert it to UTC first")
    return Cells(spec, data)


def _is_convertible(item: dt.datetime) -> bool:
    try:
        item.astimezone(dt.UTC)
    except OverflowError:
        return False
    return True


def box(spec: Spec, packed: Any, data: Data) -> Array:
    """The packed elements as an object array."""
    shape, holder = data.values.shape, spec.holder
    if isinstance(packed, np.ndarray) and packed.dtype == object:
        items = packed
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
        items[data.missing] = _marker(spec.na or "None")
    return items
