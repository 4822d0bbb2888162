"""Small values inside the hint: mapping keys, names, column labels and categories that aren't plain text."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array
from h5lite._format.ragged import object_array
from h5lite._hints.hint import Hint, StaleHintError
from h5lite._hints.specs import IndexHint, InlineCells, InlineIndex, LevelHint, Literal, Spec, Tagged
from h5lite._values.cells import Codes, Data, Numbers, Text, is_pandas, mask_of, values_of
from h5lite._values.own_classes import is_own_class, plain_key
from h5lite._values.python_types import registry
from h5lite._values.python_types.composites.catalogue import build_composite
from h5lite._values.python_types.mixed import DEEPEST, put_together, take_apart
from h5lite._values.python_types.numbers import dtype_named
from h5lite._values.stored_types.missing import zeroed
from h5lite._values.stored_types.text import from_strings

_MOST_LISTED_LABELS = 1000


def to_literal(value: Any, depth: int = 0) -> Literal:
    kind: type = type(value)
    is_plain = value is None or kind in (str, bool, bytes)
    if is_plain or (kind is int and abs(value) < 1 << 64) or (kind is float and math.isfinite(value)):
        plain: Literal = value
        return plain
    if kind is tuple and depth <= DEEPEST:
        return Tagged("tuple", tuple([to_literal(item, depth + 1) for item in value]))
    if is_own_class(kind):
        return to_literal(plain_key(value), depth)
    spec, data = registry.unpack(object_array([value]))
    if spec.type == "mixed" or not isinstance(data, Numbers | Text):
        return take_apart(value, depth)
    return Tagged("scalar", (_inline_cells(spec, data),))


def from_literal(literal: Literal) -> Any:
    if isinstance(literal, InlineCells):
        return _array_from(literal)
    if not isinstance(literal, Tagged):
        return literal
    if literal.tag == "scalar":
        return from_literal(literal.parts[0])[0]
    return tuple(map(from_literal, literal.parts)) if literal.tag == "tuple" else put_together(literal)


def wrapped(body: list[Any] | dict[Any, Any], hint: Hint) -> Any:
    """The set, Counter or the like that a list or a dict was stored for, if it still makes one."""
    if hint.wrapper is not None:
        with suppress(StaleHintError):
            return build_composite(hint.wrapper.tag, [body, *map(put_together, hint.wrapper.parts)])
    return body


def wrapper_name(wrapper: Tagged) -> str:
    return wrapper.tag.rpartition(".")[2]


def key_from(literal: Literal) -> Any:
    """A mapping's key, or the name of a Series or an index."""
    key = from_literal(literal)
    try:
        hash(key)
    except TypeError:
        raise StaleHintError from None
    return key


def _inline_cells(spec: Spec, data: Data) -> InlineCells:
    if isinstance(data, Codes):
        return InlineCells(spec._replace(categories=inline_index(data.labels)), tuple(data.values.tolist()))
    if isinstance(data, Text):
        items: list[Any] = data.to_list()
    elif isinstance(data, Numbers):
        values = zeroed(data)
        is_plain = values.dtype.kind in "iub" or (values.dtype == np.float64 and np.isfinite(values).all())
        items = values.tolist() if is_plain else values.astype(str).tolist()
    else:
        raise ConversionError(f"{spec.type} values can't be labels or keys. Use text, numbers or times")
    if data.missing is not None:
        items = [None if gap else item for item, gap in zip(items, data.missing)]
    return InlineCells(spec, tuple(items))


def _array_from(inline: InlineCells) -> Any:
    try:
        return registry.pack(inline.spec, _data_from(inline))
    except ConversionError as error:
        raise StaleHintError from error


def _data_from(inline: InlineCells) -> Data:
    spec, items = inline
    missing = mask_of(np.array([item is None for item in items], np.bool_))
    if spec.categories is not None:
        labels = index_from(spec.categories)
        if not all(type(code) is int and -1 <= code < len(labels) for code in items):
            raise StaleHintError
        return Codes(np.array(items, np.int64), labels)
    if registry.is_number(spec) or spec.type in ("timedelta", "none"):
        dtype = dtype_named(spec.type if registry.is_number(spec) else "int64")
        try:
            return Numbers(np.array([dtype.type(0 if item is None else item) for item in items], dtype), missing)
        except (ValueError, TypeError, OverflowError) as error:  # an item is no number of this dtype
            raise StaleHintError from error
    texts = [item for item in items if isinstance(item, str)]
    if registry.family_of(spec) not in registry.TEXT_FAMILIES or len(texts) + items.count(None) < len(items):
        raise StaleHintError
    return from_strings(texts, missing)


def as_index(values: Any) -> Any:
    import pandas as pd

    if values.dtype == np.float16:  # pandas has no index of these
        values = values.astype(np.float32)
    if values.dtype.kind in "SV" and isinstance(values, np.ndarray):
        values = object_array(values.tolist())
    return pd.Index(values, dtype=object if values.dtype == object else None, tupleize_cols=False, copy=False)


def describe_index(index: Any) -> IndexHint:
    """Its names and its frequency: all but its values."""
    is_named = any(name is not None for name in index.names)
    names = tuple(map(to_literal, index.names)) if is_named else None
    if not is_pandas(index, "MultiIndex"):
        return IndexHint(names=names, freq=_frequency_of(index))
    levels = tuple(map(_describe_level, index.levels, index.codes))
    return IndexHint(names=names, is_multi=True, levels=levels if any(map(any, levels)) else ())


def _describe_level(level: Any, codes: Array) -> LevelHint:
    """The order of its labels decides that of `unstack` and `sort_index`."""
    import pandas as pd

    described = LevelHint(freq=_frequency_of(level), is_range=isinstance(level, pd.RangeIndex))
    if level.is_monotonic_increasing and level.dtype != object:
        return described
    in_row_order = pd.unique(codes[codes >= 0])
    used = level.take(np.sort(in_row_order))
    if used.is_monotonic_increasing and used.inferred_type == "string":
        return described
    if len(used) > _MOST_LISTED_LABELS and (np.diff(in_row_order) > 0).all():
        return described._replace(is_in_row_order=True)
    return described._replace(order=inline_index(used.rename(None)))


def _frequency_of(index: Any) -> Literal:
    from pandas.tseries.frequencies import to_offset

    if not is_pandas(index, "DatetimeIndex", "TimedeltaIndex") or index.freq is None:
        return None
    with suppress(ValueError):
        if to_offset(index.freqstr) == index.freq:
            return str(index.freqstr)
    return take_apart(index.freq)


def _with_frequency(index: Any, freq: Literal) -> Any:
    if freq is not None and is_pandas(index, "DatetimeIndex", "TimedeltaIndex"):
        with suppress(ValueError, TypeError):  # rows were picked or appended out of step, or pandas has renamed it
            return type(index)(index, freq=from_literal(freq))
    return index


def _as_range(index: Any) -> Any:
    """The same labels as a RangeIndex, if they still make one."""
    import pandas as pd

    if index.dtype != np.int64 or not len(index):
        return index
    first, last = int(index[0]), int(index[-1])
    step = int(index[1]) - first if len(index) > 1 else 1
    is_even = max(abs(first), abs(last)) < 1 << 61 and bool((np.diff(index.to_numpy()) == step).all())
    return pd.RangeIndex(first, last + step, step) if is_even else index


def _with_level(index: Any, number: int, described: LevelHint) -> Any:
    """Labels that the hint doesn't list, since they were appended, go last."""
    import pandas as pd

    level, codes = index.levels[number], index.codes[number]
    first = np.zeros(0, np.intp)
    if described.is_in_row_order:
        first = pd.unique(codes)
    elif described.order is not None:
        first = pd.unique(level.astype(object).get_indexer(index_from(described.order).astype(object)))
    order = np.concatenate([first[first >= 0], np.setdiff1d(np.arange(len(level)), first)])
    levels, all_codes = list(index.levels), list(index.codes)
    ordered = _with_frequency(level.take(order), described.freq)
    levels[number] = _as_range(ordered) if described.is_range else ordered
    all_codes[number] = np.append(np.argsort(order), -1)[codes]
    return pd.MultiIndex(levels, all_codes, verify_integrity=False)


def restore_index(levels: list[Any], described: IndexHint) -> Any:
    import pandas as pd

    indexes = [level if isinstance(level, pd.Index) else as_index(level) for level in levels]
    if len(set(map(len, indexes))) > 1 or len(described.names or indexes) != len(indexes):
        raise StaleHintError
    if len(indexes) > 1 and not described.is_multi:
        raise StaleHintError
    index = pd.MultiIndex.from_arrays(indexes) if described.is_multi else indexes[0]
    for number, level in enumerate(described.levels[: len(indexes)]):
        if described.is_multi and any(level):
            index = _with_level(index, number, level)
    index = _with_frequency(index, described.freq)
    return index.set_names(list(map(key_from, described.names))) if described.names else index


def inline_index(index: Any) -> InlineIndex:
    if is_pandas(index, "RangeIndex"):
        return InlineIndex(describe_index(index), range(index.start, index.stop, index.step))
    levels = (index.get_level_values(number) for number in range(index.nlevels))
    return InlineIndex(describe_index(index), tuple(map(_inline_level, levels)))


def _inline_level(level: Any) -> InlineCells | tuple[Literal, ...]:
    if level.dtype == object:
        return tuple(map(to_literal, level))
    return _inline_cells(*registry.unpack(values_of(level)))


def index_from(inline: InlineIndex) -> Any:
    import pandas as pd

    if isinstance(inline.levels, range):
        return restore_index([pd.RangeIndex(inline.levels)], inline.described)
    return restore_index(list(map(_level_from, inline.levels)), inline.described)


def _level_from(level: InlineCells | tuple[Literal, ...]) -> Any:
    return _array_from(level) if isinstance(level, InlineCells) else object_array(list(map(from_literal, level)))
