"""Which scheduler computes a Dask collection that is being stored."""

from __future__ import annotations

from typing import Any

from h5lite._session.open_transaction import is_in_transaction

READ_TASK = "h5lite-read"  # in the name of each task that reads a dataset


def scheduler_for(collection: Any) -> str | None:
    """None for the caller's own. Workers that read a file would wait for the transaction that waits for them."""
    if is_in_transaction() and any(READ_TASK in str(key) for key in collection.__dask_graph__()):
        return "synchronous"
    return None
