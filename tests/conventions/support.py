"""What every convention's tests ask of an edit, and of a part of a value."""

import pytest

import h5lite as h5


def assert_refused(file, edit, match=None):
    before = file.read_bytes()
    with pytest.raises(h5.H5Error, match=match):
        edit()
    assert file.read_bytes() == before
