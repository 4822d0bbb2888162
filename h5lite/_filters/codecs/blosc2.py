"""Filter 32026: a Blosc2 frame of one chunk. It says how to decode itself: the parameters serve only to write."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

import numpy as np

from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, Number, Params, Request, all_finite, as_bytes
from h5lite._filters.codecs import blosc2_chunk, blosc2_frame, blosc2_zfp
from h5lite._filters.codecs.blosc1 import BITSHUFFLE, CODEC_NAMES, LEVELS, SHUFFLE_NAMES, USUAL_LEVEL, codec_and_level
from h5lite._filters.codecs.blosc2_chunk import DELTA, NDLZ

# The C filter has no room for a second pre-filter or a codec's setting. R's h5lite packs them into the first
# parameter, which the C filter never reads: this mark, flags from bit 16, a byte of setting, and the revision.
_PACKED, _DELTA_FLAG, _TRUNCATE_FLAG = 0xB21, 4, 8
_NDLZ_CELL = 4
_LARGEST_BLOCK = 2**28
_MANTISSA_BITS = {4: 23, 8: 52}


class _Settings(NamedTuple):
    codec: int
    level: int
    shuffle: int = 0
    delta: bool = False
    truncate: bool = False
    meta: int = 0  # the bits that truncation keeps, or the codec's setting


def _read(params: Params) -> _Settings:
    first, _, _, _, level, last_filter, codec = (*params, *(1, 0, 0, 0, USUAL_LEVEL, 1, 0)[len(params) :])[:7]
    if first >> 20 == _PACKED:
        flags, meta = first >> 16 & 15, first >> 8 & 255
    elif first == 2:  # R's h5lite 2.1, whose setting we don't look for
        flags, meta = last_filter & 7, 0
    else:
        flags, meta = {1: 1, BITSHUFFLE: 2, DELTA: _DELTA_FLAG}.get(last_filter, 0), 0
    if codec in blosc2_zfp.NAMES and first >> 20 != _PACKED:
        codec = -1  # ZFP at an unknown setting: not ours to write
    return _Settings(codec, min(level, 9), min(flags & 3, 2), bool(flags & _DELTA_FLAG), flags >= _TRUNCATE_FLAG, meta)


def _grid_shape(codec: int, spec: ChunkSpec) -> tuple[int, ...] | None:
    """The array that ZFP or NDLZ codes, or None if it can't. Other codecs need no shape."""
    if codec == NDLZ:
        row = spec.shape[-1] * spec.itemsize if len(spec.shape) > 1 else spec.itemsize
        shape: tuple[int, ...] = (spec.nbytes // row, row)
    elif codec in blosc2_zfp.NAMES and spec.is_float and not spec.big_endian:
        shape = tuple(size for size in spec.shape if size > 1)
        if not (1 < len(shape) <= 4 and 4 <= min(shape) <= max(shape) <= 1 << 48 // len(shape)):
            shape = (spec.items,)
    else:
        return None if codec in blosc2_zfp.NAMES else ()
    return shape if min(shape) >= 4 and spec.nbytes <= _LARGEST_BLOCK else None


def _write(settings: _Settings, spec: ChunkSpec) -> Params | None:
    shape = _grid_shape(settings.codec, spec)
    if shape is None or settings.codec < 0:
        return None
    if settings.truncate and not (spec.is_float and settings.meta < _MANTISSA_BITS[spec.itemsize]):
        settings = settings._replace(truncate=False, meta=0)
    flags = settings.shuffle | _DELTA_FLAG * settings.delta | _TRUNCATE_FLAG * settings.truncate
    first = _PACKED << 20 | flags << 16 | settings.meta << 8 | 1 if settings.delta or settings.meta or shape else 1
    width = 1 if settings.codec == NDLZ else spec.itemsize
    dims = (len(shape), *shape) if len(shape) > 1 else ()
    return (first, 0, width, spec.nbytes, settings.level, settings.shuffle, settings.codec, *dims)


class Blosc2(Codec):
    """The parameters are revision, block, item and chunk size, level, pre-filter and codec; then perhaps a shape."""

    forms: ClassVar = {
        "blosc2": None,
        **{f"blosc2-{name}": LEVELS[name] for name in LEVELS},
        "blosc2-ndlz": None,
        "blosc2-zfp-acc": Number("tolerance", 1e-100, 1e100, whole=False),
        "blosc2-zfp-prec": Number("bits", 1, 64),
        "blosc2-zfp-rate": Number("bits", 0.01, 64, whole=False),
    }
    stored_name = "blosc2"
    needs_imagecodecs = True

    def __init__(self, params: Params, spec: ChunkSpec, planes: int = 1) -> None:
        super().__init__(params, spec, planes)
        self.settings = _read(params)

    @classmethod
    def require(cls, request: Request) -> None:
        super().require(request)
        if request.form == "blosc2-ndlz":
            blosc2_chunk.with_plugins("NDLZ codec")

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params | None:
        if request.form == "blosc2-ndlz":
            return _write(_Settings(NDLZ, USUAL_LEVEL, meta=_NDLZ_CELL), spec)
        for codec, name in blosc2_zfp.NAMES.items():
            if request.form.endswith(name):
                # The C filter can't see the setting, and would wreck what it writes. At level 0 it stores it as is.
                return _write(_Settings(codec, 0, meta=blosc2_zfp.to_meta(codec, request.number, spec.itemsize)), spec)
        codec, level = codec_and_level(request)
        bits = request.truncate or 0
        return _write(_Settings(codec, level, BITSHUFFLE, request.delta, bits > 0, bits), spec)

    def refit(self, spec: ChunkSpec) -> Params | None:
        return _write(self.settings, spec)

    def details(self) -> str:
        codec, level, shuffle, delta, truncate, meta = self.settings
        if codec in blosc2_zfp.NAMES:
            return f"-{blosc2_zfp.describe(codec, meta)}"
        name = {**CODEC_NAMES, NDLZ: "ndlz", -1: "zfp"}.get(codec, codec)
        steps = [f"level {level}", *[f"{meta} mantissa bits"] * truncate, *["delta"] * delta, SHUFFLE_NAMES[shuffle]]
        return f"-{name} ({', '.join(steps)})"

    @property
    def lossy(self) -> bool:
        return self.settings.truncate or self.settings.codec in (-1, *blosc2_zfp.NAMES)

    def encode(self, data: Bytes) -> Buffer | None:
        codec, level, shuffle, delta, truncate, meta = self.settings
        if codec == NDLZ or codec in blosc2_zfp.NAMES:
            return self._encode_grid(data)
        if codec not in (0, 1, 2, 4, 5) or len(data) >= 2**31 - 1024:
            return None
        encode = blosc2_chunk.encode_delta if delta else blosc2_chunk.encode
        chunk = encode(self._truncated(data, meta) if truncate else data, self.param(2), codec, level, shuffle)
        frame = blosc2_frame.build(chunk, level)
        return frame if len(frame) < len(data) else None

    def _truncated(self, data: Bytes, bits: int) -> Bytes:
        dtype = self.spec.dtype
        if dtype is None or not self.spec.is_float or not 0 < bits < _MANTISSA_BITS[dtype.itemsize]:
            return data
        if not all_finite(data.view(dtype)):  # a NaN could turn into an infinity
            return data
        keep = np.array([-1 << _MANTISSA_BITS[dtype.itemsize] - bits], dtype.str.replace("f", "i"))
        kept: Bytes = (data.view(f"u{dtype.itemsize}") & keep.view(f"u{dtype.itemsize}")).view(np.uint8)
        return kept

    def _encode_grid(self, data: Bytes) -> Buffer | None:
        codec, level, *_, meta = self.settings
        shape = _grid_shape(codec, self.spec)
        # The C filter refuses a frame whose shape isn't the one in the parameters.
        if not shape or len(data) != self.spec.nbytes or self.params[8:] != (shape if len(shape) > 1 else ()):
            return None
        if codec == NDLZ:
            return blosc2_chunk.ndlz_frame(data, shape, level, 8 if meta == 8 <= min(shape) else _NDLZ_CELL)
        chunk = blosc2_zfp.encode(data, codec, meta, shape, self.spec.itemsize)
        return chunk and blosc2_frame.build(chunk, USUAL_LEVEL, shape)

    def decode(self, data: Bytes, limit: int) -> Buffer:
        frame = blosc2_frame.parse(data, limit)
        plain = as_bytes(blosc2_chunk.decode(frame))
        return frame.grid.assemble(plain, frame.width) if frame.grid else plain


CODEC = Blosc2
