"""Missing values among floats: the NaN that R calls NA."""

from __future__ import annotations

from itertools import compress

import numpy as np

from h5lite._errors import ConversionError
from h5lite._format.dtypes import Array, DType
from h5lite._runtime.workers import all_results
from h5lite._values.cells import Mask, Numbers
from h5lite._values.stored_types.casts import cast
from h5lite._values.stored_types.narrowing import BLOCK, blocks_of

# A NaN that means "missing". In 64 bits it is R's NA, whose low word is 1954. R's own is a signalling NaN, which makes
# np.nanmax and np.fmax wrong, so ours is the quiet one that R also takes as NA.
_NA_BITS = {2: 0x7FA2, 4: 0x7FC007A2, 8: 0x7FF80000000007A2}
_QUIET_BITS = {2: 1 << 9, 4: 1 << 22, 8: 1 << 51}
_SIGNALLING_NA = 0x7FF00000000007A2
_SIGNALLING_BYTES = np.uint64(_SIGNALLING_NA).tobytes()
_FEW = 1024  # elements, whose bytes are searched in less time than numpy takes to start


def _float_bits(values: Array) -> Array:
    part = values.real
    if part.itemsize not in _NA_BITS:
        raise ConversionError(f"{values.dtype} has no mark for a missing value. Convert it to float64")
    return part.view(part.dtype.str.replace("f", "u"))


def is_na(values: Array) -> Array:
    """Arithmetic may flip the sign or quiet the NaN, so those bits don't count."""
    bits = _float_bits(values)
    sign_bit, quiet_bit = 1 << (8 * bits.itemsize - 1), _QUIET_BITS[bits.itemsize]
    ignored = bits.dtype.type(sign_bit | quiet_bit)
    flags: Array = np.asarray((bits | ignored) == (bits.dtype.type(_NA_BITS[bits.itemsize]) | ignored))
    return flags


def _has_nan(block: Array) -> bool:
    with np.errstate(invalid="ignore"):
        return bool(np.isnan(block.min()))


def _signalling_blocks(values: Array) -> list[Array]:
    """The bits of the blocks that hold R's NA as R and release 1.0.0 wrote it."""
    if values.dtype != np.float64 or not values.size:
        return []
    if values.size <= _FEW:
        suspects = [values] if _SIGNALLING_BYTES in values.tobytes() else []
    elif values.size <= 8 * BLOCK:
        suspects = [values] if _has_nan(values) else []
    else:
        blocks = list(blocks_of(values, 8 * BLOCK))
        suspects = list(compress(blocks, all_results(_has_nan, blocks, blocks[0].nbytes)))
    return [block.view(np.uint64) for block in suspects if (block.view(np.uint64) == _SIGNALLING_NA).any()]


def has_signalling_na(values: Array) -> bool:
    return bool(_signalling_blocks(values))


def quieten_na(values: Array) -> None:
    """In place."""
    for bits in _signalling_blocks(values):
        bits[bits == _SIGNALLING_NA] = _NA_BITS[8]


def with_na(values: Array, missing: Mask) -> Array:
    if missing is None:
        return values
    values = np.array(values)
    values[missing] = 0
    _float_bits(values)[missing] = _NA_BITS[values.real.itemsize]
    return values


def zeroed(data: Numbers) -> Array:
    return data.values if data.missing is None else np.where(data.missing, np.zeros((), data.values.dtype), data.values)


def with_gaps_as_nan(data: Numbers, dtype: DType, rounds: bool = False) -> Array:
    if data.missing is not None and dtype.kind not in "fc":
        position = int(np.argmax(data.missing))
        raise ConversionError(f"{dtype} can't hold the missing value at position {position}", "Choose a float type")
    return with_na(cast(zeroed(data), dtype, rounds), data.missing)
