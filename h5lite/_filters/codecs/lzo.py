"""Filter 305: bare LZO1X, as PyTables writes it."""

from __future__ import annotations

from h5lite._filters.codec import Buffer, Bytes, ReadOnlyCodec, imagecodecs, room

_BEST_RATIO = 255  # each further byte of a match's length adds this many


class Lzo(ReadOnlyCodec):
    stored_name = "lzo"

    def decode(self, data: Bytes, limit: int) -> Buffer:
        plain: Buffer = imagecodecs("lzo").lzo_decode(data.data, out=room(min(limit, _BEST_RATIO * len(data)), limit))
        return plain


CODEC = Lzo
