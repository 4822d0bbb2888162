"""The former home of these functions."""

from __future__ import annotations

from typing import Any

from h5lite._edit.draft import Draft
from h5lite._edit.transaction import Transaction
from h5lite._filters.compression import Compression
from h5lite._format.datatypes import StoredType
from h5lite._format.filters import decode_filters
from h5lite._format.header import Kind
from h5lite._format.layout import decode_layout
from h5lite._objects.datasets.chunk_codec import encode_chunk
from h5lite._objects.datasets.creation import store_dataset
from h5lite._objects.datasets.messages import describe_dataset
from h5lite._objects.datasets.parts import attribute_record, cut, fitted_type, lay_out, raw_bytes
from h5lite._objects.nodes.plan import Elements

__all__ = ["attribute_record", "cut", "describe_dataset", "encode_chunk", "fitted_type", "lay_out", "raw_bytes"]


def store_elements(edit: Transaction, elements: Elements, stored: StoredType, compression: Compression) -> Any:
    draft = Draft(edit)
    store_dataset(draft, elements, compression)
    bodies = {message.kind: message.body for message in draft.messages}
    filters = decode_filters(bodies[Kind.FILTERS]) if Kind.FILTERS in bodies else ()
    return decode_layout(bodies[Kind.LAYOUT], edit.widths), filters
