"""Byte planes are a plain transposition, whichever quicker way an element's width and a chunk's length lead to."""

import numpy as np
import pytest

from h5lite._objects.datasets.planes import Part, assemble, unshuffled


@pytest.mark.parametrize("count", [3, 600, 8192, 40_001])
@pytest.mark.parametrize("width", [*range(1, 14), 16, 21, 64, 131, 1027])
def test_elements_of_any_width_are_split_and_joined(width, count):
    table = np.random.default_rng(0).integers(0, 256, (count, width), np.uint8)
    elements = table.view(f"V{width}")[:, 0]
    planes = assemble((count,), width, [Part(0, elements.dtype, elements)], shuffle=True)
    assert planes.tobytes() == table.T.tobytes()
    assert unshuffled(planes, True, width).tobytes() == table.tobytes()


@pytest.mark.parametrize("count", [5, 9000])
@pytest.mark.parametrize("text", [b"a", b"ab", b"abcde"])
def test_short_text_is_padded_with_nuls_and_the_rest_of_the_chunk_is_filled(text, count):
    parts = [Part(0, np.dtype("S6"), np.full(count, text))]
    planes = assemble((count + 2,), 6, parts, shuffle=True, fill=b"filled")
    assert unshuffled(planes, True, 6).tobytes() == text.ljust(6, b"\0") * count + b"filled" * 2
