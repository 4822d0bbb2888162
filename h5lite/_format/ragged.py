"""Many runs of bytes in one buffer: how text and sequences travel between the layers with no loop per element."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from h5lite._format.cursor import to_text

_BLOCK_BYTES = 1 << 20  # masks are built for this much at a time, so that they stay in the cache
_SHORT = 8  # bytes. Runs of up to this length are fetched as one word each
_FEW_COLUMNS, _MANY_ROWS = 4, 1024
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(_SHORT + 1)], "<u8")


class Ragged(NamedTuple):
    data: NDArray[np.uint8]  # the runs, end to end
    lengths: NDArray[np.int64]  # in bytes, and in the shape of the array. A missing run is empty
    missing: NDArray[np.bool_] | None = None  # None if nothing is

    @classmethod
    def of(cls, runs: Sequence[bytes]) -> Ragged:
        return cls(np.frombuffer(b"".join(runs), np.uint8), np.fromiter(map(len, runs), np.int64, len(runs)))

    @classmethod
    def from_fixed(cls, fixed: NDArray[np.bytes_]) -> Ragged:
        """From text that is padded with NULs."""
        if lacks_only_last_byte(fixed):
            lengths = np.broadcast_to(np.int64(fixed.itemsize - 1), fixed.shape)
            return cls(byte_table(_in_width(fixed, fixed.itemsize - 1)).reshape(-1), lengths)
        lengths = np.char.str_len(fixed).astype(np.int64, copy=False).reshape(fixed.shape)
        longest = int(lengths.max(initial=0))
        if longest and lengths.min() == longest:
            return cls(byte_table(_in_width(fixed, longest)).reshape(-1), lengths)
        return cls(byte_table(fixed)[_leading(lengths.reshape(-1), fixed.itemsize)], lengths)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.lengths.shape

    @property
    def offsets(self) -> NDArray[np.int64]:
        """Where each run starts, and then the end."""
        if length := self._one_length():
            return np.arange(0, len(self.data) + 1, length, dtype=np.int64)
        offsets = np.zeros(self.lengths.size + 1, np.int64)
        np.cumsum(self.lengths.reshape(-1), out=offsets[1:])
        return offsets

    def _one_length(self) -> int:
        """The length that all runs have, or else 0."""
        length, rest = divmod(len(self.data), max(1, self.lengths.size))
        return length if length and not rest and (self.lengths == length).all() else 0

    def reshape(self, shape: tuple[int, ...]) -> Ragged:
        return Ragged(
            self.data, self.lengths.reshape(shape), None if self.missing is None else self.missing.reshape(shape)
        )

    def blocks(self, count: int) -> Iterator[Ragged]:
        """So many runs at a time, flat and with none marked as missing. Work on them stays in the cache."""
        lengths, start = self.lengths.reshape(-1), 0
        for first in range(0, len(lengths), count):
            own = lengths[first : first + count]
            stop = start + int(own.sum())
            yield Ragged(self.data[start:stop], own)
            start = stop

    def with_missing(self, missing: NDArray[np.bool_] | None) -> Ragged:
        """Empty the runs that are missing."""
        if missing is None or not missing.any():
            return self
        lengths = np.where(missing, 0, self.lengths)
        is_empty = lengths.sum() == len(self.data)
        data = self.data if is_empty else self.data[np.repeat(~missing.reshape(-1), self.lengths.reshape(-1))]
        return Ragged(data, lengths, missing if self.missing is None else missing | self.missing)

    def spread(self, missing: NDArray[np.bool_] | None) -> Ragged:
        """Put these runs in the places that aren't missing."""
        if missing is None:
            return self
        lengths = np.zeros(missing.shape, np.int64)
        lengths[~missing] = self.lengths.reshape(-1)
        return Ragged(self.data, lengths, missing)

    def take(self, numbers: NDArray[np.integer[Any]]) -> Ragged:
        lengths, flat = self.lengths.reshape(-1)[numbers], numbers.reshape(-1)
        missing = None if self.missing is None else self.missing.reshape(-1)[numbers]
        widest = int(self.lengths.max(initial=0))
        if 0 < widest * max(len(flat), self.lengths.size) < 4 * (lengths.sum() + 16 * len(flat)):
            table = byte_table(self.to_fixed(widest).reshape(-1)[flat])
            return Ragged(table[_leading(lengths.reshape(-1), widest)], np.asarray(lengths), missing)
        return Ragged(gather(self.data, self.offsets[flat], lengths.reshape(-1)), np.asarray(lengths), missing)

    def to_fixed(self, width: int) -> NDArray[np.bytes_]:
        """Pad each run with NULs. None may be longer than `width`."""
        lengths = self.lengths.reshape(-1)
        if length := self._one_length():
            return _in_width(np.ascontiguousarray(self.data).view(f"S{length}"), width).reshape(self.shape)
        if width <= _SHORT and len(lengths):
            words = _words_at(self.data, self.offsets[:-1]) & _LOW_BYTES.take(lengths)
            fixed: NDArray[np.bytes_] = words.view(f"S{_SHORT}").astype(f"S{width}", copy=False)
            return fixed.reshape(self.shape)
        table, step = np.zeros((len(lengths), width), np.uint8), max(1, _BLOCK_BYTES // width)
        for number, block in enumerate(self.blocks(step)):
            table[number * step : (number + 1) * step][_leading(block.lengths, width)] = block.data
        return table.view(f"S{width}").reshape(self.shape)

    def joined(self) -> memoryview | None:
        """The runs with a NUL between each two, or None if a run holds one."""
        if not self.data.all():
            return None
        lengths = self.lengths.reshape(-1)
        is_data = np.ones(len(self.data) + len(lengths), np.bool_)
        is_data[np.cumsum(lengths + 1) - 1] = False
        buffer = np.zeros(len(is_data), np.uint8)
        buffer[is_data] = self.data
        return buffer[:-1].data

    def to_bytes(self) -> list[bytes]:
        data, offsets = self.data.tobytes(), self.offsets.tolist()
        return list(map(data.__getitem__, map(slice, offsets, offsets[1:])))

    def to_texts(self) -> list[str]:
        joined = self.joined() if self.lengths.size > 8 else None
        if joined is None:
            return list(map(to_text, self.to_bytes()))
        return str(joined, "utf-8", "surrogateescape").split("\0")


def byte_table(array: NDArray[Any]) -> NDArray[np.uint8]:
    """One row of bytes for each element."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).reshape(array.size, array.itemsize)


def _in_width(fixed: NDArray[np.bytes_], width: int) -> NDArray[np.bytes_]:
    """Each text cut or padded. numpy's cast makes a call for each, which takes longer than copying a few columns."""
    kept = min(width, fixed.itemsize)
    if width == fixed.itemsize or kept > _FEW_COLUMNS or fixed.size < _MANY_ROWS:
        return fixed.astype(f"S{width}", copy=False)
    old, new = byte_table(fixed), np.zeros((fixed.size, width), np.uint8)
    for column in range(kept):
        new[:, column] = old[:, column]
    return new.view(f"S{width}").reshape(fixed.shape)


def lacks_only_last_byte(fixed: NDArray[np.bytes_]) -> bool:
    """Whether each text has just one NUL, at its end, as codes and times do."""
    table = byte_table(fixed)
    return fixed.itemsize > 1 and np.count_nonzero(table) == table.size - len(table) and not table[:, -1].any()


def object_array(items: Sequence[Any], shape: tuple[int, ...] | None = None) -> NDArray[np.object_]:
    """An array of exactly these items, even where they are sequences themselves."""
    array = np.fromiter(items, object, len(items))
    return array if shape is None else array.reshape(shape)


def _leading(lengths: NDArray[np.int64], width: int) -> NDArray[np.bool_]:
    """A table in which the first `length` cells of each row are true."""
    if width < 256 and len(lengths) > width:
        return np.tri(width + 1, width, -1, np.bool_).take(lengths, axis=0)
    return np.arange(width) < lengths[:, None]


def leading_bytes(words: NDArray[np.uint64], lengths: NDArray[np.int64]) -> NDArray[np.uint8]:
    """So many of each word's bytes, end to end."""
    is_kept = (_LOW_BYTES & np.uint64(0x0101010101010101)).take(lengths).view(np.bool_)
    data: NDArray[np.uint8] = words.view(np.uint8).compress(is_kept)
    return data


def run_mask(starts: NDArray[np.int64], lengths: NDArray[np.int64], size: int) -> NDArray[np.bool_]:
    """True inside the runs, which must be in order and apart."""
    edges = np.empty(2 * len(starts) + 2, np.int64)
    edges[0], edges[1:-1:2], edges[2:-1:2], edges[-1] = 0, starts, starts + lengths, size
    inside = np.zeros(len(edges) - 1, np.bool_)
    inside[1::2] = True
    return np.repeat(inside, np.diff(edges))


def _words_at(data: NDArray[np.uint8], starts: NDArray[np.int64]) -> NDArray[np.uint64]:
    """The eight bytes from each of these places on, with zeros past the end."""
    if starts.max() + _SHORT > len(data):
        data = np.concatenate([data, np.zeros(_SHORT, np.uint8)])
    words: NDArray[np.uint64] = np.ndarray((len(data) - _SHORT + 1,), "<u8", np.ascontiguousarray(data), strides=(1,))
    return words[starts]


def gather(data: NDArray[np.uint8], starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.uint8]:
    """The runs at these places, end to end."""
    if (starts[1:] >= (starts + lengths)[:-1]).all():
        return data[run_mask(starts, lengths, len(data))]
    ends = np.cumsum(lengths)
    places: NDArray[np.int64] = np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1])
    return data[places]
