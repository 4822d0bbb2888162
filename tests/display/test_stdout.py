import io
import sys

import pytest

from h5lite._display.stdout import for_stdout

TEXT = "├── é × 2\n└── 水"


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [("utf-8", TEXT), ("cp1252", "|-- é × 2\n`-- \\u6c34"), ("ascii", "|-- \\xe9 x 2\n`-- \\u6c34"), (None, TEXT)],
)
def test_only_what_the_encoding_lacks_is_replaced(monkeypatch, encoding, shown):
    monkeypatch.setattr(sys, "stdout", encoding and io.TextIOWrapper(io.BytesIO(), encoding))
    assert for_stdout(TEXT) == shown
