"""The header messages that say how a dataset is stored."""

from __future__ import annotations

from h5lite._edit.draft import Draft
from h5lite._format import layout as layouts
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
    draft.messages += [
        Message(Kind.DATASPACE, encode_dataspace(space, widths)),
        Message(Kind.DATATYPE, encode_datatype(stored), CONSTANT),
        Message(Kind.FILL, layouts.encode_fill(Fill(_ALLOCATIONS[type(layout)], value=fill)), CONSTANT),
        *([Message(Kind.FILTERS, encode_filters(filters), CONSTANT)] if filters else ()),
        Message(Kind.LAYOUT, layouts.encode_layout(layout, widths)),
    ]


def put_storage(draft: Draft, layout: Layout, filters: tuple[Filter, ...], fill: Fill) -> None:
    """Replace a header's storage."""
    draft.drop(Kind.OLD_FILL, Kind.FILTERS)
    draft.put(Kind.FILL, layouts.encode_fill(fill._replace(allocation=_ALLOCATIONS[type(layout)])), CONSTANT)
    if filters:
        draft.put(Kind.FILTERS, encode_filters(filters), CONSTANT)
    draft.put(Kind.LAYOUT, layouts.encode_layout(layout, draft.edit.widths))
