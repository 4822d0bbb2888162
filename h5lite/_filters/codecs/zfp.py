"""Filter 32013: a ZFP stream whose header lies in the parameters."""

from __future__ import annotations

from typing import ClassVar

from h5lite._filters.codec import Buffer, Bytes, ChunkSpec, Codec, Number, Params, Request, check
from h5lite._filters.codecs import zfp_stream
from h5lite._filters.codecs.zfp_stream import REVERSIBLE, Field, Mode

_VERSIONS = 0x10105111  # zfp 1.0.1, its codec 5, and the filter's 1.1.1


def _params(name: str, number: float, spec: ChunkSpec) -> Params | None:
    if spec.kind == "V" or spec.itemsize not in (4, 8) or spec.big_endian:
        return None
    item = f"{'f' if spec.is_float else 'i'}{spec.itemsize}"
    shape = tuple(size for size in spec.shape if size > 1)
    if name == "rev" or not spec.is_float:  # the lossy modes count an integer's bits from the top, and lose small ones
        mode = REVERSIBLE
    elif name == "acc":
        mode = zfp_stream.accuracy(number)
    elif name == "prec":
        mode = Mode(precision=int(number))
    else:
        mode = zfp_stream.rate(number, len(shape), item)
    field = Field(item, shape, mode)
    if not field.possible:
        return None
    header, bits = field.header()
    return (_VERSIONS, *(header >> start & 0xFFFFFFFF for start in range(0, bits, 32)))


class Zfp(Codec):
    forms: ClassVar = {
        "zfp-rev": None,
        "zfp-acc": Number("tolerance", 1e-100, 1e100, whole=False),
        "zfp-prec": Number("bits", 1, 64),
        "zfp-rate": Number("bits", 0.01, 64, whole=False),
    }
    stored_name = "zfp"
    needs_items = True

    def __init__(self, params: Params, spec: ChunkSpec, planes: int = 1) -> None:
        super().__init__(params, spec, planes)
        # None where the C filter met a shape that it can't code: all such chunks skip it.
        self.field = zfp_stream.parse_header(sum(word << 32 * index for index, word in enumerate(params[1:6])))
        self.name = self.field.mode.name if self.field else ""

    @classmethod
    def plan(cls, request: Request, spec: ChunkSpec) -> Params | None:
        return _params(request.form.removeprefix("zfp-"), request.number, spec)

    def _number(self) -> float | None:
        """The mode's tolerance or bits."""
        if self.field is None or self.name in ("rev", "expert"):
            return None
        mode = self.field.mode
        if self.name == "acc":
            return 2.0**mode.min_exponent
        return mode.precision if self.name == "prec" else mode.max_bits / 4.0 ** len(self.field.shape)

    def refit(self, spec: ChunkSpec) -> Params | None:
        number = self._number()
        return _params("rev", 0, spec) if number is None else _params(self.name, number, spec)

    def details(self) -> str:
        number = self._number()
        mode = f"-{self.name}" if self.name else ""
        return mode if number is None else f"{mode}-{number:g}"

    @property
    def lossy(self) -> bool:
        return self.name not in ("", "rev")

    @property
    def growth(self) -> int:
        return 20 * self.spec.nbytes + 4096  # axes are padded to multiples of four

    def encode(self, data: Bytes) -> Buffer | None:
        if self.field is None or self.field.nbytes != len(data) or (self.lossy and self.spec.big_endian):
            return None
        return zfp_stream.compress(data, self.field)

    def decode(self, data: Bytes, limit: int) -> Buffer:
        if self.field is None:
            raise ValueError("its parameters hold no ZFP header")
        check(self.field.nbytes <= limit, f"it claims {self.field.nbytes} bytes, and at most {limit} fit")
        return zfp_stream.decompress(data, self.field)


CODEC = Zfp
