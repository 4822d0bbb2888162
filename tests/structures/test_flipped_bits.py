"""One flipped bit, anywhere in a file written with the defaults, gives an error or the right value."""

import io
import random

import numpy as np
import pandas as pd
import pytest

from h5lite import H5Error, h5_append, h5_attrs, h5_read, h5_write


def _group(file):
    h5_write({f"sample{number}": number + 0.1 for number in range(10)}, file)
    h5_write(1.5, file, "later")


def _attributes(file):
    h5_write({}, file, attrs={f"a{number}": number + 0.1 for number in range(9)})


def _arrays(file):
    h5_write({"x": np.arange(12) / 7, "text": ["ann", "bob"], "note": "n" * 260}, file)
    for number in range(2):
        h5_append([number + 0.1], file, "log")


def _frame(file):
    frame = pd.DataFrame({"n": [1, 300], "kind": pd.Categorical(["u", "v"]), "x": [0.1, np.nan]}, index=["p", "q"])
    h5_write(frame, file, "frame")


def _gaps(file):
    h5_write(["pay 100", None], file, "text")


def seen(image):
    file = io.BytesIO(image)
    with np.printoptions(precision=17):
        return repr((h5_read(file), h5_attrs(file, "/")))


def offsets(image):
    """Every byte, but for the inside of long runs of zeros."""
    return [at for at in range(len(image)) if any(image[max(0, at - 8) : at + 8])]


@pytest.mark.parametrize("fill", [_group, _attributes, _arrays, _frame, _gaps])
def test_no_flipped_bit_gives_a_wrong_value(fill):
    fill(file := io.BytesIO())
    image, rng, wrong = file.getvalue(), random.Random(0), {}
    right = seen(image)
    for at in offsets(image):
        damaged = bytearray(image)
        damaged[at] ^= 1 << rng.randrange(8)
        try:
            if (found := seen(damaged)) != right:
                wrong[at] = found
        except H5Error:
            continue
    assert not wrong


def test_no_flipped_bit_in_a_heap_makes_the_next_write_destroy_members():
    _group(file := io.BytesIO())
    image, members = file.getvalue(), h5_read(file)
    trailer = image.rindex(b"h5lt")
    for at in range(trailer, trailer + 8):
        damaged = io.BytesIO(image)
        damaged.getbuffer()[at] ^= 1
        with pytest.raises(H5Error, match="checksum"):
            h5_write(99, damaged, "new")
        damaged.getbuffer()[at] ^= 1
        assert h5_read(damaged) == members
