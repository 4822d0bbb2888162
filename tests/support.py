"""What "exactly the same" means, and libhdf5 as the judge of a file."""

import collections
import io
from contextlib import suppress

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite

LONG_DOUBLE = np.longdouble if np.longdouble().itemsize > 8 else np.float64  # on Windows the two dtypes are equal


def assert_same(got, want):
    """Same class, dtype, shape, order, labels and bits."""
    assert type(got) is type(want)
    if isinstance(want, pd.DataFrame | pd.Series):
        compare = pd.testing.assert_frame_equal if want.ndim == 2 else pd.testing.assert_series_equal
        compare(got, want, check_exact=True, check_index_type=True)
        assert_same(got.attrs, want.attrs)
    elif isinstance(want, pd.Index):
        pd.testing.assert_index_equal(got, want, exact=True)
    elif isinstance(want, pd.api.extensions.ExtensionArray):
        pd.testing.assert_extension_array_equal(got, want, check_exact=True)
    elif want is np.ma.masked or isinstance(want, set | frozenset):
        assert got is want or got == want
    elif isinstance(want, np.ma.MaskedArray):
        assert_same(np.ma.getmaskarray(got), np.ma.getmaskarray(want))
        assert_same(got.filled(), want.filled())
    elif isinstance(want, np.ndarray | np.generic):
        _assert_same_array(got, want)
    elif isinstance(want, dict):
        assert_same(list(got.items()), list(want.items()))
    elif isinstance(want, list | tuple | collections.deque):
        assert len(got) == len(want)
        for ours, theirs in zip(got, want):
            assert_same(ours, theirs)
    else:
        assert repr(got) == repr(want)


def _assert_same_array(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.names:
        for name in want.dtype.names:
            assert_same(np.asarray(got[name]), np.asarray(want[name]))
    elif want.dtype.hasobject or want.dtype.char in "gG":  # a long double's padding is arbitrary
        assert repr(got.tolist()) == repr(want.tolist())
    else:
        assert got.tobytes() == want.tobytes(), f"{got!r} is not {want!r}"


def link_or_skip(link, target):
    with suppress(OSError):
        link.symlink_to(target)
    if not link.is_symlink():
        pytest.skip("needs symbolic links, which Wine lacks and Windows may forbid")


def read_with_h5py(file):
    """Every dataset's value by path, and every attribute's by (path, name), as libhdf5 reads them."""
    found = {}

    def visit(name, node):
        found.update({(name, key): value for key, value in node.attrs.items()})
        if isinstance(node, h5py.Dataset):
            found[name] = node[()]

    with h5py.File(file, "r") as oracle:
        visit("/", oracle)
        oracle.visititems(visit)
    return found


def round_trip(value, **options):
    """Write a value, have libhdf5 read the file, and return what h5lite reads."""
    buffer = io.BytesIO()
    h5lite.h5_write(value, buffer, "x", **options)
    read_with_h5py(buffer)
    return h5lite.h5_read(buffer, "x")
