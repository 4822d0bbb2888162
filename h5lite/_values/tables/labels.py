"""What a table's hint says of its column labels, where the stored names don't say all."""

from __future__ import annotations

from typing import Any

from h5lite._errors import About
from h5lite._hints.hint import Hint
from h5lite._values.columns import literals
from h5lite._values.python_types import registry, strings


def with_labels(hint: Hint, labels: Any, stored_names: list[str]) -> Hint:
    is_plain = labels.nlevels == 1 and labels.name is None and not hasattr(labels, "categories")
    if is_plain and all(type(label) is str for label in labels) and list(labels) == stored_names:
        if labels.dtype == object:
            return hint._replace(column_index=None, column_text=strings.OBJECTS)
        if len(labels):
            spec = registry.unpack(labels.array[:0]).spec
            return hint._replace(column_index=None, column_text=None if spec == strings.PANDAS_DEFAULT else spec)
    with About(part="the column labels"):
        return hint._replace(column_index=literals.inline_index(labels), column_text=None)
