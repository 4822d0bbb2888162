"""What a user asks of compression, and the pipeline that this gives for one dataset."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from h5lite._filters.codec import ChunkSpec, Request, all_finite
from h5lite._filters.pipeline import Pipeline, checksum_for, default_pipeline, describe_filters, shuffle_for
from h5lite._filters.registry import SCALEOFFSET, codec_class
from h5lite._filters.strings import NONE, parse
from h5lite._format.filters import Filter

_DEFAULTS: dict[str, Any] = {
    "chunk_size": 1048576,
    "checksum": False,
    "int_packing": False,
    "float_rounding": None,
    "blosc2_delta": False,
    "blosc2_truncate": None,
}
_LARGEST_CHUNK = 2**30  # leaves every codec's 31-bit sizes room for data that grows


class Compression:
    """A codec and its settings, as `h5_compression` returns them. It can't be changed, and it prints its pipeline.

    >>> setting = h5_compression("gzip-9", checksum=True)
    >>> setting.compress, setting.chunk_size
    ('gzip-9', 1048576)
    >>> setting
    <Compression: shuffle -> gzip-9 -> fletcher32, in chunks of up to 1048576 bytes>
    """

    __module__ = "h5lite"

    compress: str
    chunk_size: int
    checksum: bool
    int_packing: bool | int
    float_rounding: int | None
    blosc2_delta: bool
    blosc2_truncate: int | None
    _filter_id: int
    _request: Request
    _key: str
    _has_our_level: bool  # whether it is gzip or zstd, and the caller left the level to us

    def __init__(self, compress: str | int | None = "gzip", **settings: Any) -> None:
        filter_id, request, spelling = parse(_plain(compress))
        settings = _checked(_DEFAULTS | {name: _plain(value) for name, value in settings.items()})
        request = request._replace(delta=settings["blosc2_delta"], truncate=settings["blosc2_truncate"])
        # As text, since True equals 1, and int_packing tells them apart.
        key = repr((spelling, *settings.values()))
        vars(self).update(settings, compress=spelling, _filter_id=filter_id, _request=request, _key=key)
        vars(self)["_has_our_level"] = compress is True or compress in ("gzip", "zstd")
        _check_combination(self)
        if filter_id != NONE:
            codec_class(filter_id).require(request)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Compression can't be changed. Make another with h5_compression()")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Compression) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(h5_compression, **{name: getattr(self, name) for name in _DEFAULTS}), (self.compress,)

    def __repr__(self) -> str:
        if not needs_chunks(self):
            return "<Compression: none, contiguous>"
        floats, integers = (
            describe_filters(_pipeline(self, ChunkSpec((64, 64), 8, np.dtype(kind)), False).filters)
            for kind in ("<f8", "<i8")
        )
        steps = floats if floats == integers else f"{floats} for floats, {integers} for integers"
        return f"<Compression: {steps}, in chunks of up to {self.chunk_size} bytes>"


def h5_compression(
    compress: str | int | Compression | None = "gzip",
    *,
    chunk_size: int = 1048576,
    checksum: bool = False,
    int_packing: bool | int = False,
    float_rounding: int | None = None,
    blosc2_delta: bool = False,
    blosc2_truncate: int | None = None,
) -> Compression:
    """Choose a codec and its settings, to pass as `compress=` to the functions that write.

    Args:
        compress: "none", "gzip[-1..9]", "zstd[-1..22]", "bzip2[-1..9]", or ZFP: "zfp-rev" (exact),
            "zfp-acc-<tolerance>", "zfp-prec-<bits>", "zfp-rate-<bits>". With imagecodecs also "lz4[-0..12]",
            "lzf", "snappy", "szip-nn", "szip-ec", "bshuf-lz4", "bshuf-zstd[-1..22]", "blosc1", "blosc2", either of
            those two with "-lz4", "-gzip" or "-zstd" and a level, "blosc1-snappy", "blosc2-ndlz", and
            "blosc2-zfp-acc-…", "-prec-…" or "-rate-…". True means gzip, False and None mean none, and a number is
            a gzip level. Of a Compression, only the codec is taken.
        chunk_size: The most bytes in a chunk before compression. Reading one value decodes its whole chunk.
        checksum: Add a Fletcher32 checksum to each chunk.
        int_packing: Store integers as offsets from each chunk's smallest, in the fewest bits (True) or in this many.
            Too few bits is a ConversionError.
        float_rounding: Round floats to this many decimals, and pack them likewise. Lossy.
        blosc2_delta: Have Blosc2 store differences between values.
        blosc2_truncate: Have Blosc2 keep this many bits of each float's mantissa. Lossy.

    Lossy settings reach only float32 and float64 arrays with no NaN or infinity, and never labels. Data that a codec
    can't take is stored with the default, gzip; `h5_inspect` shows what was used.

    >>> h5_write([1.5, 2.5], "example.h5", "checked", compress=h5_compression("gzip-9", checksum=True))
    >>> h5_compression(chunk_size=65536)
    <Compression: shuffle -> gzip-5, in chunks of up to 65536 bytes>
    """
    return Compression(
        compress.compress if isinstance(compress, Compression) else compress,
        chunk_size=chunk_size,
        checksum=checksum,
        int_packing=int_packing,
        float_rounding=float_rounding,
        blosc2_delta=blosc2_delta,
        blosc2_truncate=blosc2_truncate,
    )


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    flags = {"checksum": (False, True), "int_packing": (False, True), "blosc2_delta": (False, True)}
    words: dict[str, tuple[bool | None, ...]] = {**flags, "float_rounding": (None,), "blosc2_truncate": (None,)}
    ranges = {
        "chunk_size": (1, _LARGEST_CHUNK),
        "int_packing": (1, 64),
        "float_rounding": (0, 22),  # the powers of ten that a float64 holds exactly
        "blosc2_truncate": (1, 52),
    }
    for name, value in settings.items():
        if name not in _DEFAULTS:
            raise TypeError(f"there is no compression setting {name!r}. The settings are {', '.join(_DEFAULTS)}")
        is_number = type(value) is int and name in ranges
        if any(value is word for word in words.get(name, ())) or (
            is_number and ranges[name][0] <= value <= ranges[name][1]
        ):
            continue
        choices = [repr(word) for word in words.get(name, ())]
        choices += ["a whole number from {} to {}".format(*ranges[name])] if name in ranges else []
        raise (ValueError if is_number else TypeError)(f"{name}={value!r}: give {' or '.join(choices)}")
    return settings


def _check_combination(compression: Compression) -> None:
    form = compression._request.form
    prefilters = compression.blosc2_delta or compression.blosc2_truncate is not None
    if prefilters and (not form.startswith("blosc2") or form.startswith(("blosc2-zfp", "blosc2-ndlz"))):
        raise ValueError(
            f"blosc2_delta and blosc2_truncate don't apply to {form}. "
            "Use 'blosc2', 'blosc2-lz4', 'blosc2-gzip' or 'blosc2-zstd'"
        )
    packs = compression.int_packing or compression.float_rounding is not None
    if packs and (prefilters or form.startswith(("szip", "zfp", "bshuf", "blosc2-zfp", "blosc2-ndlz"))):
        raise ValueError(
            f"int_packing and float_rounding leave packed bits, and {'a Blosc2 pre-filter' if prefilters else form} "
            "needs whole values. Drop one of them, or use a codec such as 'gzip' or 'zstd'"
        )


@lru_cache(64, typed=True)
def _from_simple(compress: str | int | None) -> Compression:
    return Compression(compress)


def as_compression(compress: Any) -> Compression:
    """Whatever the verbs take as `compress=`."""
    if isinstance(compress, Compression):
        return compress
    return _from_simple(compress) if isinstance(compress, str | int | None) else Compression(compress)


DEFAULT_COMPRESSION = as_compression("gzip")  # for what a change adds, such as labels and columns


def hurried(compression: Compression) -> Compression:
    """For data that is small already, gzip or zstd at its quickest level. A chosen level stays."""
    if not compression._has_our_level:
        return compression
    return Compression(f"{compression._request.form}-1", **{name: getattr(compression, name) for name in _DEFAULTS})


def needs_chunks(compression: Compression) -> bool:
    return bool(
        compression._filter_id != NONE
        or compression.checksum
        or compression.int_packing
        or compression.float_rounding is not None
    )


def choose_pipeline(
    compression: Compression, spec: ChunkSpec, values: NDArray[Any] | None = None, *, exact: bool = False
) -> Pipeline:
    """The filters for a new dataset. `values` is all its data, where known; `exact` rules out anything lossy."""
    pipeline = _pipeline(compression, spec, exact)
    if values is not None and spec.kind == "f" and pipeline.lossy and not all_finite(values):
        return _pipeline(compression, spec, True)
    return pipeline


@lru_cache(1024)
def _pipeline(compression: Compression, spec: ChunkSpec, exact: bool) -> Pipeline:
    filters = _packing(compression, spec, exact)
    if compression._filter_id != NONE:
        codec = codec_class(compression._filter_id)
        request = compression._request._replace(truncate=None) if exact else compression._request
        params = codec.plan(request, spec)
        if params is None or (exact and codec(params, spec).lossy):
            return default_pipeline(spec, compression.checksum)
        if codec.wants_shuffle and not filters:
            filters = shuffle_for(spec)
        filters.append(Filter(compression._filter_id, params, name=codec.stored_name))
    if compression.checksum:
        filters.append(checksum_for(spec))
    return Pipeline(tuple(filters), spec)


def _packing(compression: Compression, spec: ChunkSpec, exact: bool) -> list[Filter]:
    """The scale-offset filter, if a setting asks for it and it suits the data."""
    if spec.kind in "iu" and compression.int_packing:
        number = 0 if exact or compression.int_packing is True else compression.int_packing
    elif spec.is_float and compression.float_rounding is not None and not exact:
        number = compression.float_rounding
    else:
        return []
    params = codec_class(SCALEOFFSET).plan(Request("", number), spec)
    return [] if params is None else [Filter(SCALEOFFSET, params)]
