"""Datasets that take up only their header and at most one block, and that no other object needs to hear of.

They come in hundreds of thousands, so deleting them skips all that the others need.
"""

from __future__ import annotations

from functools import lru_cache

from h5lite._edit.free_space import Extent
from h5lite._format.attribute import decode_attribute
from h5lite._format.cursor import Widths
from h5lite._format.datatype_message import decode_datatype
from h5lite._format.datatypes import has_addresses
from h5lite._format.header import SHARED, Header, Kind, Message
from h5lite._format.layout import Chunked, Compact, Contiguous, Index, decode_layout
from h5lite._format.links import decode_list_info

_HOLD_NOTHING = {Kind.DATASPACE, Kind.FILL, Kind.OLD_FILL, Kind.FILTERS, Kind.TIME, Kind.OLD_TIME, Kind.COMMENT}
_LARGEST_REMEMBERED = 1024


def plain_blocks(header: Header, widths: Widths) -> list[Extent] | None:
    """What a plain dataset takes up outside its header. None for any other object."""
    layout = None
    for message in header.messages:
        kind, body, flags, _ = message
        if flags & SHARED:
            return None
        if kind == Kind.LAYOUT:
            layout = decode_layout(body, widths)
        elif kind not in _HOLD_NOTHING and not (len(body) <= _LARGEST_REMEMBERED and _is_plain(message, widths)):
            return None
    if isinstance(layout, Compact):
        return []
    if isinstance(layout, Chunked) and layout.indexing == Index.SINGLE:
        size = layout.single[0] if layout.single else layout.chunk_bytes
        return [] if layout.address is None else [(layout.address, size)]
    if isinstance(layout, Contiguous) and layout.size is not None:
        return [] if layout.address is None else [(layout.address, layout.size)]
    return None


@lru_cache(256)
def _is_plain(message: Message, widths: Widths) -> bool:
    """Whether the message leads to nothing else in the file. Scales and labels are tied on by references."""
    if message.kind == Kind.DATATYPE:
        return not has_addresses(decode_datatype(message.body))
    if message.kind == Kind.ATTRIBUTE:
        record = decode_attribute(message.body)
        return not record.flags and not has_addresses(decode_datatype(record.datatype))
    return message.kind == Kind.ATTRIBUTE_INFO and decode_list_info(message.body, widths, 2).heap is None
