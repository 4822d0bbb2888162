"""Which module holds which filter. A new codec is a module in `codecs/` that defines `CODEC`, and a row here."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from h5lite._filters.codec import Codec

GZIP, SHUFFLE, FLETCHER32, NBIT, SCALEOFFSET = 1, 2, 3, 5, 6

# By The HDF Group's registered id. The name is also the module's.
NAMES = {
    GZIP: "gzip",
    SHUFFLE: "shuffle",
    FLETCHER32: "fletcher32",
    4: "szip",
    NBIT: "nbit",
    SCALEOFFSET: "scaleoffset",
    305: "lzo",
    307: "bzip2",
    32000: "lzf",
    32001: "blosc1",
    32003: "snappy",
    32004: "lz4",
    32008: "bitshuffle",
    32013: "zfp",
    32015: "zstd",
    32020: "vbz",
    32026: "blosc2",
}


@cache
def codec_class(filter_id: int) -> type[Codec]:
    found: type[Codec] = import_module(f"h5lite._filters.codecs.{NAMES[filter_id]}").CODEC
    return found
