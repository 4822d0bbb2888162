"""From a pickle to a value, in two steps: unpickle it to inert stand-ins, then build values from those ourselves."""

from __future__ import annotations

import io
import pickle
import warnings
from collections.abc import Callable
from typing import Any

from h5lite._conventions.pickles import arrays, plain, times
from h5lite._conventions.pickles.opcodes import defused
from h5lite._conventions.pickles.stand_ins import Call, Named, StandIn, checked, stand_in_for
from h5lite._errors import H5Error, UnsupportedError

_BUILDERS = plain.BUILDERS | arrays.BUILDERS | times.BUILDERS
_RECONSTRUCTOR = "copyreg._reconstructor"  # protocols 0 and 1 make an instance with it: (class, base, base's value)
# Classes that only ever stand as an argument. Very old versions of pandas note an index's class so.
_MENTIONED = {"builtins.object", "numpy.ndarray", "zoneinfo.ZoneInfo"}
_MENTIONED |= {"pandas.DatetimeIndex", "pandas.PeriodIndex"}
_KNOWN = {*_BUILDERS, *_MENTIONED, _RECONSTRUCTOR, "pandas.NA"}
_RENAMED = {"__builtin__": "builtins", "copy_reg": "copyreg"}  # by Python 3
_ATOMS = frozenset({str, int, float, bool, bytes, bytearray, type(None)})
_DEEPEST = 100


class MalformedPickleError(Exception):
    """The bytes are not a pickle, or not one that Python could have written."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]  # what lies between has changed with almost every version
        key = f"{_RENAMED.get(package, package)}.{name}"
        if not all(part.isidentifier() for part in f"{module}.{name}".split(".")):
            raise ValueError("it names something that is no class")
        if key not in _KNOWN:
            raise UnsupportedError(
                f"this holds a pickled {module[:200]}.{name[:200]}, and h5lite runs no code that a file names. "
                'Read it with the library that wrote it, if you trust the file, or pass as_="stored" for its bytes'
            )
        return stand_in_for(key)

    def persistent_load(self, pid: Any) -> Any:
        """See `defused`, which lets no other use of it through."""
        items, name = pid
        container = stand_in_for(f"builtins.{name}")()
        container.items += items
        return container


class _Values:
    """Builds each object once, however often the pickle refers to it."""

    def __init__(self, spend: Callable[[int], None], size: int) -> None:
        self._spend, self._heaviest = spend, (1 << 16) + 4 * size
        self._built: dict[int, Any] = {}
        self._weights: dict[int, int] = {}  # of tuples: a bound on both the depth and the work of hashing one

    def of(self, item: Any, depth: int = 0) -> Any:
        if type(item) in _ATOMS:
            return item
        if depth > _DEEPEST:
            raise ValueError(f"it contains itself, or is nested over {_DEEPEST} deep")
        if id(item) not in self._built:
            self._built[id(item)] = self._build(item, depth + 1)
        return self._built[id(item)]

    def _each(self, items: Any, depth: int) -> list[Any]:
        return list(items) if _ATOMS.issuperset(map(type, items)) else [self.of(item, depth) for item in items]

    def _build(self, item: Any, depth: int) -> Any:
        if isinstance(item, list):
            return self._each(item, depth)
        if isinstance(item, tuple):
            return self._weighed(tuple(self._each(item, depth)))
        if isinstance(item, memoryview):
            return item.tobytes()
        if isinstance(item, StandIn):
            return self._called(item, depth)
        if item.name == "pandas.NA":
            import pandas as pd

            return pd.NA
        return Named(item.name)

    def _weighed(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        weight = len(items) + 2 * sum([self._weights.get(id(item), 0) for item in items])
        if weight > self._heaviest:
            raise ValueError("its tuples are nested too deep")
        self._weights[id(items)] = weight
        return items

    def _called(self, item: StandIn, depth: int) -> Any:
        name, arguments = item.name, tuple(self._each(item.arguments, depth))
        if name == _RECONSTRUCTOR:
            name, arguments = checked(arguments[0], Named).name, ()
        if name not in _BUILDERS:
            raise TypeError(f"it calls {name}")
        call = Call(name, arguments, self.of(item.state, depth), self._each(item.items, depth), item, self._spend)
        return _BUILDERS[name](call)


def unpickle(data: bytes, afford: Callable[[int, str], None]) -> Any:
    """`afford` refuses a size that is too large. Python 2's `str` is read as any text in a file is."""
    spent = 0

    def spend(size: int) -> None:
        nonlocal spent
        spent += size
        afford(spent, "a pickle")

    try:
        with warnings.catch_warnings(action="ignore"):  # of what was deprecated since the file was written
            stand_ins = _Unpickler(io.BytesIO(defused(data, spend)), encoding="utf-8", errors="surrogateescape").load()
            return _Values(spend, len(data)).of(stand_ins)
    except (H5Error, MemoryError):
        raise
    except Exception as error:  # pickle's documentation allows any, and the builders are given any argument
        raise MalformedPickleError(f"a pickle can't be read: {str(error)[:200].rstrip('.')}") from error
