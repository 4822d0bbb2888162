"""Filter 6: each chunk's minimum, then every value's distance from it in as few bits as will do.

Floats are first multiplied by a power of ten and rounded. A code of all ones stands for the fill value.
"""

from __future__ import annotations

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from h5lite._errors import ConversionError
from h5lite._filters.bitpack import pack, unpack
from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, Params, Request, all_finite, check, signed

_HEAD = struct.Struct("<IB8s8x")  # bits, the minimum's size, the minimum
_DECIMALS, _INTEGER = 0, 2
_ROUNDING_BOUND = 0.55  # of the last decimal kept: a half, and a little for the type's own rounding


class _Layout(NamedTuple):
    scheme: int
    factor: int  # decimals; for integers the bits, or 0 for the fewest
    count: int  # type: ignore[assignment]
    is_float: int
    size: int
    is_signed: int
    big_endian: int
    has_fill: int

    @property
    def possible(self) -> bool:
        if self.is_float:
            return self.scheme == _DECIMALS and self.size in (4, 8) and abs(signed(self.factor)) < 308
        return self.scheme == _INTEGER and self.size in (1, 2, 4, 8) and self.bits <= 8 * self.size

    @property
    def bits(self) -> int:
        return 0 if self.is_float else max(0, signed(self.factor))

    @property
    def little(self) -> np.dtype[Any]:
        if self.is_float:
            return np.dtype(f"<f{self.size}")
        return np.dtype(f"<i{self.size}" if self.is_signed else f"<u{self.size}")

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.little.newbyteorder(">" if self.big_endian else "<")


class ScaleOffset(Codec):
    """The parameters are those of `_Layout`, then the fill value."""

    needs_items = True
    growth = _HEAD.size + 1

    def __init__(self, params: Params, spec: ChunkSpec, planes: int = 1) -> None:
        super().__init__(params, spec, planes)
        self.layout = _Layout(*(self.param(index) for index in range(8)))

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params | None:
        factor, is_float = int(request.number), spec.is_float
        if not is_float and (spec.kind not in "iu" or spec.itemsize not in (1, 2, 4, 8) or factor >= 8 * spec.itemsize):
            return None
        # With zero as the fill value, the padding of an edge chunk doesn't widen its range.
        scheme = _DECIMALS if is_float else _INTEGER
        fields = (scheme, factor, spec.items, is_float, spec.itemsize, spec.kind == "i", spec.big_endian, 1)
        return (*map(int, fields), *[0] * 12)

    def refit(self, spec: ChunkSpec) -> Params | None:
        if not self.layout.possible:
            return None
        if spec.dtype is not None and spec.dtype == self.layout.dtype:
            return (*self.params[:2], spec.items, *self.params[3:])
        return self.plan(Request(""), spec) if spec.kind in "iu" else None

    def details(self) -> str:
        if self.layout.is_float:
            return f" ({signed(self.layout.factor)} decimals)"
        return f" ({self.layout.bits} bits)" if self.layout.bits else ""

    @property
    def lossy(self) -> bool:
        return bool(self.layout.is_float or self.layout.bits)

    def _fill(self) -> Any:
        return np.frombuffer(struct.pack("<2I", self.param(8), self.param(9)), self.layout.little, 1)[0]

    def encode(self, data: Bytes) -> Buffer | None:
        layout = self.layout
        if not layout.possible or len(data) != layout.count * layout.size:
            return None
        if layout.bits == 8 * layout.size:
            return data
        values = data.view(layout.dtype)
        with np.errstate(all="ignore"):
            coded = self._from_floats(values) if layout.is_float else self._from_integers(values)
        if coded is None:
            return None
        codes, bits, low = coded
        size = layout.count * bits // 8 + 1
        return b"".join([_HEAD.pack(bits, 8, low), pack(codes, bits)[:size].tobytes().ljust(size, b"\0")])

    def _offsets(self, values: NDArray[Any], is_fill: NDArray[np.bool_]) -> tuple[NDArray[np.uint64], int, int]:
        """The codes of whole numbers, how many bits those need, and the minimum."""
        real = values[~is_fill] if is_fill.any() else values
        low, high = (int(real.min()), int(real.max())) if len(real) else (0, 0)
        bits = max(1, (high - low + bool(self.layout.has_fill)).bit_length())
        if 0 < self.layout.bits < bits:
            raise ConversionError(
                f"int_packing={self.layout.bits} is too few bits: values from {low} to {high} need {bits}. "
                "Give more bits, or int_packing=True for the fewest that fit"
            )
        bits = self.layout.bits or bits
        codes = values.astype(np.uint64) - np.uint64(low % 2**64)
        codes[is_fill] = (1 << min(bits, 64)) - 1
        return codes, bits, low

    def _from_integers(self, values: NDArray[Any]) -> tuple[NDArray[np.uint64], int, bytes] | None:
        codes, bits, low = self._offsets(values, (values == self._fill()) & bool(self.layout.has_fill))
        return (codes, bits, (low % 2**64).to_bytes(8, "little")) if bits < 8 * self.layout.size else None

    def _from_floats(self, values: NDArray[Any]) -> tuple[NDArray[np.uint64], int, bytes] | None:
        # libhdf5 counts steps from the smallest value. Counting from a round one gives round values back,
        # and coding those again, as an append does, adds no further error.
        scale, wide = 10.0 ** signed(self.layout.factor), values.astype(np.float64)
        steps, fill = np.rint(wide * scale), float(self._fill())
        if not all_finite(steps) or np.abs(steps).max() >= 2**52:
            return None
        is_fill = ((wide == fill) | (steps == fill * scale)) & bool(self.layout.has_fill)
        codes, bits, low_step = self._offsets(steps.astype(np.int64), is_fill)
        low = np.array(low_step / scale, self.layout.little).tobytes()
        if bits >= 8 * self.layout.size:
            return None
        error = np.abs(self._values(codes, bits, low) - wide).max()
        return (codes, bits, low) if error * scale <= _ROUNDING_BOUND else None

    def _values(self, codes: NDArray[np.uint64], bits: int, low: bytes) -> NDArray[Any]:
        """In the item's own type, as libhdf5 computes them."""
        little = self.layout.little
        values = codes.astype(little)
        with np.errstate(all="ignore"):
            if self.layout.is_float:
                values /= little.type(10.0 ** signed(self.layout.factor))
            values += np.frombuffer(low, little, 1)[0]
        if self.layout.has_fill:
            values[codes == np.uint64((1 << bits) - 1)] = self._fill()
        return values

    def decode(self, data: Bytes, limit: int) -> Buffer:
        layout = self.layout
        check(layout.possible and layout.count * layout.size <= limit, "its parameters are impossible")
        if layout.bits == 8 * layout.size:
            return data
        bits, low_size, low = _HEAD.unpack_from(data.data)
        body = data[_HEAD.size :]
        check(bits <= 8 * layout.size, "it claims more bits than an item has")
        check(8 * len(body) >= layout.count * bits, "it is cut short")
        if bits == 8 * layout.size:
            values = body[: layout.count * layout.size].view(layout.little)
        else:
            codes = unpack(body, bits, layout.count) if bits else np.zeros(layout.count, np.uint64)
            values = self._values(codes, bits, low[:low_size].ljust(8, b"\0"))
        return values.astype(layout.dtype, copy=False).view(np.uint8)


CODEC = ScaleOffset
