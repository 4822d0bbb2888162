"""A dataset's filters, applied to one chunk at a time."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from h5lite._errors import H5Error, UnsupportedError, damaged, printable
from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, ReadOnlyCodec, as_bytes
from h5lite._filters.registry import FLETCHER32, GZIP, NAMES, NBIT, SCALEOFFSET, SHUFFLE, codec_class
from h5lite._format.filters import Filter

_ANY_CHUNK = ChunkSpec((1,), 1)


class Pipeline:
    """Encodes and decodes the chunks of one dataset. Any filters will do until a chunk needs one that is unknown."""

    __slots__ = ("_codecs", "checksummed", "chunk_bytes", "filters", "shuffles", "skip_all", "spec")

    def __init__(self, filters: tuple[Filter, ...], spec: ChunkSpec) -> None:
        self.filters, self.spec, self.chunk_bytes = filters, spec, spec.nbytes
        self.shuffles = spec.itemsize > 1 and bool(filters) and filters[0][:2] == (SHUFFLE, (spec.itemsize,))
        self.checksummed = any(step.id == FLETCHER32 for step in filters)
        self.skip_all = (1 << len(filters)) - 1
        self._codecs = [
            _bind(step, spec, spec.itemsize if index == 1 and self.shuffles else 1)
            for index, step in enumerate(filters)
        ]

    def __reduce__(self) -> tuple[type[Pipeline], tuple[tuple[Filter, ...], ChunkSpec]]:
        return Pipeline, (self.filters, self.spec)

    @property
    def lossy(self) -> bool:
        """Whether encoding may change values, or refuse them (a fixed number of `int_packing` bits)."""
        return any(codec.lossy for codec in self._codecs)

    def require_encoders(self) -> None:
        """Refuse now, rather than at the first chunk, if a filter is one that can't be written."""
        for codec in self._codecs:
            if isinstance(codec, ReadOnlyCodec):
                codec.encode(np.empty(0, np.uint8))

    def encode(
        self, chunk: Bytes, *, shuffled: bool = False, hastily: bool = False
    ) -> tuple[bytes | bytearray | memoryview, int]:
        """A whole chunk's stored bytes and filter mask. `shuffled` says that the caller has applied the shuffle."""
        data: Buffer = chunk
        mask = 0
        for index in range(shuffled, len(self._codecs)):
            codec = self._codecs[index]
            # Behind another filter the bytes are no longer numbers, and coding them as such would destroy them.
            misplaced = index and mask != (1 << index) - 1 and (codec.needs_items or codec.lossy)
            encode = codec.encode_hastily if hastily else codec.encode
            coded = None if misplaced else encode(as_bytes(data))
            if coded is None:
                mask |= 1 << index
            else:
                data = coded
        return (data.data if isinstance(data, np.ndarray) else data), mask

    def decode(self, data: Buffer, mask: int, in_use: int | None = None) -> tuple[Bytes, bool]:
        """A chunk's bytes, and whether the shuffle is still the caller's to undo.

        `in_use` is how many of an edge chunk's bytes reach its last element. Some writers deflate only those, and
        libhdf5 reads that. gzip's own checksum tells such a chunk from a damaged one. Its rest comes back as zeros.
        """
        shuffled = self.shuffles and not mask & 1
        ran = [index for index in range(shuffled, len(self._codecs)) if not mask >> index & 1]
        chunk = self._undo(ran, as_bytes(data))
        if len(chunk) == self.chunk_bytes:
            return chunk, shuffled
        is_checked = any(self.filters[index].id == GZIP for index in ran)
        if in_use is None or not is_checked or not in_use <= len(chunk) < self.chunk_bytes:
            raise damaged(f"a chunk holds {len(chunk)} bytes, not {self.chunk_bytes}")
        if shuffled:
            chunk = self._undo([0], chunk)
        return np.pad(chunk, (0, self.chunk_bytes - len(chunk))), False

    def _undo(self, ran: list[int], chunk: Bytes) -> Bytes:
        limits = [self.chunk_bytes]  # the most that each filter can have been given
        for index in ran[:-1]:
            limits.append(limits[-1] + self._codecs[index].growth)
        for index, limit in zip(reversed(ran), reversed(limits)):
            try:
                chunk = as_bytes(self._codecs[index].decode(chunk, limit))
            except H5Error:
                raise
            except Exception as error:  # each library has its own classes
                name = filter_name(self.filters[index])
                raise damaged(f"a chunk fails its {name} filter ({str(error) or type(error).__name__})") from error
        return chunk


class _Unknown(ReadOnlyCodec):
    def __init__(self, step: Filter, spec: ChunkSpec) -> None:
        super().__init__(step.params, spec)
        self.name = filter_name(step)

    def encode(self, data: Bytes) -> Buffer:
        raise UnsupportedError(
            f"h5lite has no codec for {self.name}. Rewrite the dataset with another filter, "
            "using a program that has this one (h5repack -f GZIP=5, with the filter's plugin)"
        )

    def decode(self, data: Bytes, limit: int) -> Buffer:
        return self.encode(data)


def _bind(step: Filter, spec: ChunkSpec, planes: int = 1) -> Codec:
    return codec_class(step.id)(step.params, spec, planes) if step.id in NAMES else _Unknown(step, spec)


def filter_name(filter: Filter) -> str:
    return NAMES.get(filter.id) or f"filter {filter.id}" + (f" ({printable(filter.name)})" if filter.name else "")


def describe_filter(step: Filter) -> str:
    """As `compress=` spells it, and after a space whatever else there is to say."""
    return filter_name(step) + _bind(step, _ANY_CHUNK).details()


def describe_filters(filters: Iterable[Filter]) -> str:
    return " -> ".join(map(describe_filter, filters)) or "none"


def shuffle_for(spec: ChunkSpec) -> list[Filter]:
    return [Filter(SHUFFLE, (spec.itemsize,))] if spec.itemsize > 1 else []


def checksum_for(spec: ChunkSpec) -> Filter:
    # libhdf5 won't create a variable-length dataset with a mandatory filter, so h5repack couldn't copy ours.
    return Filter(FLETCHER32, optional=spec.has_pointers)


def default_pipeline(spec: ChunkSpec, checksum: bool) -> Pipeline:
    """What stands in for a codec that can't take the data."""
    return Pipeline((*shuffle_for(spec), Filter(GZIP, (5,)), *([checksum_for(spec)] if checksum else [])), spec)


def refit(filters: tuple[Filter, ...], old: ChunkSpec, new: ChunkSpec) -> Pipeline:
    """The same codecs and settings for other chunks. A change of type is exact, so it ends any lossy setting."""
    retyped = (old.itemsize, old.kind, old.big_endian) != (new.itemsize, new.kind, new.big_endian)
    fitted = []
    for step in filters:
        codec = _bind(step, old)
        params = None if retyped and codec.lossy else codec.refit(new)
        if params is not None:
            fitted.append(step._replace(params=params, optional=step.optional or new.has_pointers))
        elif step.id not in (NBIT, SCALEOFFSET) or len(filters) == 1:
            return default_pipeline(new, any(step.id == FLETCHER32 for step in filters))
    # Single bytes had no need of the shuffle, and a packing filter took its place.
    if fitted and (old.itemsize == 1 or len(fitted) < len(filters)) and codec_class(fitted[0].id).wants_shuffle:
        fitted[:0] = shuffle_for(new)
    return Pipeline(tuple(fitted), new)
