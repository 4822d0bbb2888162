"""What a condition gives for each row of a batch.

pandas does the comparisons, so that the result is pandas'. Those that it would only hand on to numpy go there directly.
"""

from __future__ import annotations

import datetime
import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from h5lite._errors import H5Error
from h5lite._format.dtypes import Array
from h5lite._values.cells import is_pandas, values_of
from h5lite._values.columns.indexes import as_series
from h5lite._values.queries.condition import (
    Comparison,
    Constant,
    Expression,
    IsMissing,
    Junction,
    Membership,
    Name,
    Negation,
    StartsWith,
    names_in,
)
from h5lite._values.tables.searchable import Coded

_COMPARE = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
REFUSALS = (TypeError, ValueError, ArithmeticError, NotImplementedError)  # how pandas and Arrow refuse a comparison


def is_true(outcome: Any) -> Array:
    """An undecided row is not picked."""
    flags: Array = outcome.to_numpy(np.bool_, na_value=False) if outcome.dtype != np.bool_ else outcome.to_numpy()
    return flags


class Batch:
    """Some rows of the columns that a condition names. Each is an array, a Series with a default index, or `Coded`."""

    def __init__(
        self, columns: Mapping[str, Any], size: int, distinct: Mapping[str, Any], by_code: dict[int, Any] | None = None
    ) -> None:
        """`distinct` has all the values of each column that follows an `in`.

        `by_code` keeps, from one batch to the next, what each part of the condition gives for a column's codes.
        """
        self._columns, self._size, self._distinct = columns, size, distinct
        self._by_code = {} if by_code is None else by_code

    def picks(self, condition: Expression) -> Array:
        """For each row, whether the condition is true."""
        match condition:
            case Junction():  # a junction is true only by its true parts, so undecided ones may count as false
                combine = operator.and_ if condition.needs_all else operator.or_
                flags: Array = reduce(combine, map(self.picks, condition.parts))
            case Comparison(left=Name(text=name), right=Constant(value=value)) if _are_plain(
                self._columns[name], value
            ):
                flags = _COMPARE[condition.operator](self._columns[name], value)
            case _:
                flags = is_true(self.outcome(condition))
        return flags

    def outcome(self, condition: Expression) -> Any:
        """A Series of booleans. A nullable one leaves rows undecided, which `and`, `or` and `not` respect."""
        import pandas as pd

        value = self.value(condition)
        if isinstance(condition, Constant):
            if not isinstance(value, bool | np.bool_):
                raise condition.place.error("this is a value, where a condition is needed. Compare a column with it")
            return pd.Series(np.full(self._size, value))
        if value.dtype.kind == "b" and isinstance(value.dtype, pd.ArrowDtype):
            return value.astype("boolean")  # pandas can't combine its two kinds of undecided booleans
        if value.dtype.kind == "b" and not isinstance(value.dtype, pd.SparseDtype):
            return value
        if value.dtype.kind == "b" or (value.dtype == object and _holds_only(value, "boolean")):
            return value.astype(object).astype("boolean")
        raise condition.place.error(f"this holds {value.dtype} values, not True and False. Compare it with something")

    def value(self, expression: Expression) -> Any:
        if isinstance(expression, Constant):
            return expression.value
        name, *others = names_in(expression) or [""]
        column = self._columns.get(name)
        if isinstance(column, Coded) and not others:  # once for each distinct value is enough
            if id(expression) not in self._by_code:
                each = Batch({name: column.values}, len(column.values), self._distinct).value(expression)
                self._by_code[id(expression)] = values_of(each)
            return as_series(_taken(self._by_code[id(expression)], column.codes))
        try:
            return self._computed(expression)
        except H5Error:
            raise
        except REFUSALS as error:
            raise expression.place.error(
                f"pandas can't compare these ({error}). Use a value of the column's type"
            ) from None

    def _computed(self, expression: Expression) -> Any:
        match expression:
            case Name():
                return series_of(self._columns[expression.text])
            case Comparison():
                return compare(self.value(expression.left), expression.operator, self.value(expression.right))
            case Membership():
                return _is_among(self.value(expression.subject), self._members(expression))
            case IsMissing():
                return self.value(expression.subject).isna()
            case StartsWith():
                return _starts_with(self.value(expression.subject), expression)
            case Negation():
                return ~self.outcome(expression.subject)
        assert isinstance(expression, Junction)
        return reduce(operator.and_ if expression.needs_all else operator.or_, map(self.outcome, expression.parts))

    def _members(self, membership: Membership) -> Any:
        among = membership.among
        return self._distinct[among.text] if isinstance(among, Name) else among.value


def series_of(column: Any) -> Any:
    return column if is_pandas(column, "Series") else as_series(column)


def _are_plain(column: Any, value: Any) -> bool:
    is_wide = type(column) is np.ndarray and column.dtype in (np.int64, np.float64)
    return is_wide and (type(value) is float or (type(value) is int and value.bit_length() < 64))


def _taken(values: Any, codes: Array) -> Any:
    """The last of the values is for the code -1."""
    if values.dtype == np.bool_ and np.count_nonzero(values) == 1 and not values[-1]:  # as for `city == 'Oslo'`
        return codes == int(values.argmax())
    return values.take(codes)


def compare(column: Any, sign: str, other: Any) -> Any:
    import pandas as pd

    if not isinstance(other, pd.Series):
        other = comparable(column, other)
    return _COMPARE[sign](column, other)


def _holds_only(column: Any, *kinds: str) -> bool:
    from pandas.api.types import infer_dtype

    return infer_dtype(column.dropna()) in (*kinds, "empty")


def comparable(column: Any, value: Any) -> Any:
    """A constant as the column is compared with it."""
    if column.dtype == np.float32 and isinstance(value, float | int | np.number) and not isinstance(value, complex):
        with np.errstate(over="ignore"):
            return np.float32(value)
    if column.dtype.kind == "M" and type(value) in (int, datetime.date):  # 20240131 is a date
        value = str(value)
    return _as_time(column, value) if isinstance(value, str) else value


def _as_time(column: Any, text: str) -> Any:
    """The text as a time, if the column holds times. Without an offset, it is in the column's zone."""
    import pandas as pd

    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _as_time(pd.Series(dtype.categories), text)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.Period(text, dtype.freq)
    if dtype.kind == "m":
        return pd.Timedelta(text)
    if dtype.kind == "M" and dtype.type is not datetime.date:
        return _instant(text, column.dt.tz)
    if dtype.kind == "M":
        return _day(text)
    return _as_time_object(column, text) if column.dtype == object else text


def _as_time_object(column: Any, text: str) -> Any:
    if not len(column):
        return text
    first = column.iloc[0 if isinstance(column.iloc[0], str) else int(column.notna().argmax())]
    try:
        if isinstance(first, datetime.datetime) and _holds_only(column, "datetime"):
            return _instant(text, first.tzinfo)
        if isinstance(first, datetime.date) and _holds_only(column, "date"):
            return _day(text)
    except ValueError:  # other rows of an object column may hold just this text
        pass
    return text


def _instant(text: str, zone: datetime.tzinfo | None) -> Any:
    import pandas as pd

    instant = pd.Timestamp(text)
    return instant if instant.tzinfo is not None else instant.tz_localize(zone)


def _day(text: str) -> Any:
    instant = _instant(text, None)
    if instant != instant.normalize():
        raise ValueError(f"{text!r} has a time of day, and the column holds dates")
    return instant.date()


def comparable_members(column: Any, members: Any) -> Any:
    """A list of constants as the column is compared with it."""
    import pandas as pd

    holds_text = isinstance(column.dtype, pd.StringDtype)
    if holds_text or (hasattr(members, "dtype") and members.dtype.kind not in "OUT"):
        return members
    if column.dtype == object and _holds_only(column, "string"):
        return members
    return [_as_time(column, member) if isinstance(member, str) else member for member in members]


def _is_among(column: Any, members: Any) -> Any:
    return column.isin(comparable_members(column, members))


def _starts_with(column: Any, test: StartsWith) -> Any:
    if_missing = test.if_missing
    if column.dtype == object:
        found = column.map(lambda cell: cell.startswith(test.prefixes) if isinstance(cell, str) else bool(if_missing))
        return found.astype(np.bool_)
    if not hasattr(column, "str"):
        raise test.place.error(f"this column holds {column.dtype} values, not text. Use a comparison")
    if if_missing is None and column.dtype == "category":  # pandas 2 gives objects, which are no mask
        if_missing = False
    options = {} if if_missing is None else {"na": if_missing}
    return column.str.startswith(test.prefixes, **options)
