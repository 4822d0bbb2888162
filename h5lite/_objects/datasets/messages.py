"""The header messages that say how a dataset is stored."""

from __future__ import annotations

from functools import lru_cache

from h5lite._edit.draft import Draft
from h5lite._format import layout as layouts
from h5lite._format.cursor import Widths
from h5lite._format.dataspace import Dataspace, encode_dataspace
from h5lite._format.datatype_message import encode_datatype
from h5lite._format.datatypes import StoredType
from h5lite._format.filters import Filter, encode_filters
from h5lite._format.header import CONSTANT, Kind, Message
from h5lite._format.layout import Chunked, Compact, Contiguous, Fill, Layout

# When space is allocated follows from the kind of layout.
_ALLOCATIONS: dict[type, int] = {Compact: layouts.EARLY, Contiguous: layouts.LATE, Chunked: layouts.INCREMENTAL}


def describe_dataset(
    draft: Draft, stored: StoredType, space: Dataspace, layout: Layout, filters: tuple[Filter, ...], fill: bytes = b""
) -> None:
    """Give a new header the messages that make it a dataset."""
    widths = draft.edit.widths
    draft.messages += _common_messages(stored, space, filters, _ALLOCATIONS[type(layout)], fill, widths)
    draft.messages.append(Message(Kind.LAYOUT, layouts.encode_layout(layout, widths)))


@lru_cache(256)
def _common_messages(
    stored: StoredType, space: Dataspace, filters: tuple[Filter, ...], allocation: int, fill: bytes, widths: Widths
) -> tuple[Message, ...]:
    """Small datasets come in thousands, and differ only in their layout."""
    return (
        Message(Kind.DATASPACE, encode_dataspace(space, widths)),
        Message(Kind.DATATYPE, encode_datatype(stored), CONSTANT),
        Message(Kind.FILL, layouts.encode_fill(Fill(allocation, value=fill)), CONSTANT),
        *([Message(Kind.FILTERS, encode_filters(filters), CONSTANT)] if filters else ()),
    )


def put_storage(draft: Draft, layout: Layout, filters: tuple[Filter, ...], fill: Fill) -> None:
    """Replace a header's storage."""
    draft.drop(Kind.OLD_FILL, Kind.FILTERS)
    draft.put(Kind.FILL, layouts.encode_fill(fill._replace(allocation=_ALLOCATIONS[type(layout)])), CONSTANT)
    if filters:
        draft.put(Kind.FILTERS, encode_filters(filters), CONSTANT)
    draft.put(Kind.LAYOUT, layouts.encode_layout(layout, draft.edit.widths))
