"""What a codec is to the pipeline, and what the codecs share."""

from __future__ import annotations

import math
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from h5lite._errors import UnsupportedError

Bytes: TypeAlias = NDArray[np.uint8]  # flat and contiguous
Buffer: TypeAlias = "bytes | bytearray | memoryview | Bytes"
Params: TypeAlias = tuple[int, ...]  # libhdf5's cd_values


class ChunkSpec(NamedTuple):
    """What every chunk of one dataset holds."""

    shape: tuple[int, ...]
    itemsize: int
    dtype: np.dtype[Any] | None = None  # with its byte order; only for plain integers and IEEE floats
    has_pointers: bool = False  # variable-length data: the items are heap addresses

    @property
    def items(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize

    @property
    def kind(self) -> str:
        """One of numpy's "i", "u" and "f", or "V" for anything else."""
        return "V" if self.dtype is None else self.dtype.kind

    @property
    def big_endian(self) -> bool:
        return self.dtype is not None and self.dtype.str[0] == ">"

    @property
    def is_float(self) -> bool:
        """Whether the items are float32 or float64, the only ones that a lossy filter may touch."""
        return self.kind == "f" and self.itemsize in (4, 8)


class Number(NamedTuple):
    """The number that may end a `compress` string."""

    meaning: str
    low: float
    high: float
    default: int | None = None  # None if it must be given
    whole: bool = True


class Request(NamedTuple):
    """A parsed `compress` string, with the settings that its codec applies itself."""

    form: str  # the string without its number
    number: float = 0
    delta: bool = False
    truncate: int | None = None


class Codec:
    """One filter of one dataset. It holds no state that changes, so threads can share it.

    Constructing one never fails: a file may store any parameters, and they count only for chunks that use the filter.
    """

    forms: ClassVar[dict[str, Number | None]] = {}  # the `compress` strings that select it
    stored_name: ClassVar[str] = ""
    needs_imagecodecs: ClassVar[bool] = False
    wants_shuffle: ClassVar[bool] = False  # whether h5_compression puts the byte shuffle in front
    needs_items: ClassVar[bool] = False  # whether it works only on the items as they are, so as the first filter

    def __init__(self, params: Params, spec: ChunkSpec, planes: int = 1) -> None:
        self.params, self.spec = params, spec
        self.planes = planes  # how many byte planes its input comes in

    @classmethod
    def require(cls, request: Request) -> None:
        """Raise UnsupportedError if the installed libraries can't write this."""
        if cls.needs_imagecodecs:
            imagecodecs(request.form)

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params | None:
        """The parameters to store, or None if it can't code such chunks."""
        return (int(request.number),)

    def refit(self, spec: ChunkSpec) -> Params | None:
        """The same settings for other chunks, or None if it can't code them."""
        return self.params

    def details(self) -> str:
        """What follows the filter's name when it is printed."""
        return f"-{self.params[0]}" if self.params else ""

    @property
    def lossy(self) -> bool:
        return False

    @property
    def growth(self) -> int:
        """The most that any encoder of this filter adds to a chunk's size."""
        return self.spec.nbytes // 5 + 1024

    def encode(self, data: Bytes) -> Buffer | None:
        """None skips the filter for this chunk."""
        raise NotImplementedError

    def encode_hastily(self, data: Bytes) -> Buffer | None:
        """For a chunk that will soon be written again, so that time counts for more than size."""
        return self.encode(data)

    def decode(self, data: Bytes, limit: int) -> Buffer:
        """Produce at most `limit` bytes. Damage may raise any exception: the pipeline reports it."""
        raise NotImplementedError

    def param(self, index: int, default: int = 0) -> int:
        return self.params[index] if index < len(self.params) else default


class ReadOnlyCodec(Codec):
    """A filter with no encoder. Data that is laid out anew gets the default pipeline."""

    def refit(self, spec: ChunkSpec) -> None:
        return None

    def details(self) -> str:
        return ""

    def encode(self, data: Bytes) -> Buffer:
        raise UnsupportedError(
            f"h5lite reads the {self.stored_name} codec, but can't write it. "
            "Give the dataset another first, as with h5_repack(file, compress='gzip')"
        )


def as_bytes(data: Buffer) -> Bytes:
    return data if isinstance(data, np.ndarray) else np.frombuffer(data, np.uint8)


def room(size: int, limit: int) -> memoryview:
    """A place to decode into, for a size that the chunk itself states."""
    check(0 <= size <= limit, f"it claims {size} bytes, and at most {limit} fit")
    return np.empty(size, np.uint8).data


def all_finite(values: NDArray[Any]) -> bool:
    # The extremes show any NaN or infinity, and need no array of flags.
    return values.size == 0 or bool(np.isfinite(values.min()) and np.isfinite(values.max()))


def check(condition: object, fault: str) -> None:
    """State something that holds for every undamaged chunk."""
    if not condition:
        raise ValueError(fault)


def signed(value: int, bits: int = 32) -> int:
    """Parameters are stored unsigned."""
    return value - (1 << bits) if value >> (bits - 1) else value


def imagecodecs(codec: str) -> Any:
    """The optional library behind most plugin filters."""
    try:
        import imagecodecs
    except ImportError:
        raise UnsupportedError(
            f"the {codec} codec needs the imagecodecs package. Install it with: pip install imagecodecs"
        ) from None
    return imagecodecs
