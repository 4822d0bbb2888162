"""scipy's sparse matrices and arrays, as the arrays that scipy itself keeps."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from h5lite._errors import UnsupportedError
from h5lite._format.dtypes import Array
from h5lite._values.python_types.composites.composite import Composite

try:
    import scipy.sparse
except ImportError:
    raise UnsupportedError("a sparse matrix needs scipy", "Install it: pip install scipy") from None

_COMPRESSED = ("data", "indices", "indptr")
_ARRAYS = {"csr": _COMPRESSED, "csc": _COMPRESSED, "bsr": _COMPRESSED, "dia": ("data", "offsets")}
_AS_ROWS = ("lil", "dok")  # these keep Python objects, and are stored as csr


def _split(matrix: Any) -> tuple[dict[str, Array]]:
    matrix = matrix.tocsr() if matrix.format in _AS_ROWS else matrix
    if matrix.format == "coo":
        arrays = {"data": matrix.data, "coords": np.array(getattr(matrix, "coords", None) or (matrix.row, matrix.col))}
    else:
        arrays = {name: getattr(matrix, name) for name in _ARRAYS[matrix.format]}
    return (arrays | {"shape": np.array(matrix.shape, np.int64)},)


def _build(name: str, arrays: dict[str, Array]) -> Any:
    layout, _, flavour = name.partition("_")
    if layout in _AS_ROWS:
        return _build(f"csr_{flavour}", arrays).asformat(layout)
    parts: tuple[Any, ...] = tuple(arrays[part] for part in _ARRAYS.get(layout, ()))
    if layout == "coo":
        parts = arrays["data"], tuple(arrays["coords"])
    matrix = getattr(scipy.sparse, name)(parts, shape=tuple(arrays["shape"].tolist()))
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # scipy's compiled code trusts the indices
    return matrix


_NAMES = [f"{layout}_{flavour}" for layout in (*_ARRAYS, "coo", *_AS_ROWS) for flavour in ("matrix", "array")]

COMPOSITES = tuple(
    Composite(f"scipy.{name}", getattr(scipy.sparse, name), _split, partial(_build, name)) for name in _NAMES
)
