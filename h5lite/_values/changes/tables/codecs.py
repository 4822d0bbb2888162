"""The codec for a dataset that joins others."""

from __future__ import annotations

from contextlib import suppress

from h5lite._errors import UnsupportedError
from h5lite._filters.compression import Compression, h5_compression
from h5lite._filters.pipeline import describe_filter
from h5lite._filters.registry import FLETCHER32
from h5lite._format.filters import Filter


def lossless_like(filters: tuple[Filter, ...]) -> Compression:
    """A codec is described as `compress=` spells it. One that may round, or can't be written, gives way to gzip."""
    checksum = any(step.id == FLETCHER32 for step in filters)
    names = [describe_filter(step).partition(" ")[0] for step in filters if step.id != FLETCHER32]
    for name in names or ["none"]:
        with suppress(ValueError, UnsupportedError):
            if "zfp" not in name:
                return h5_compression(name, checksum=checksum)
    return h5_compression(checksum=checksum)
