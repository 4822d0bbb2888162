"""An object's checksum doesn't depend on its neighbours, whose sizes decide how it is computed."""

import numpy as np

from h5lite._format.collection import encode_objects


def test_short_objects_get_the_same_checksums_beside_a_long_one():
    sizes = np.array([*range(1, 17), 100])
    data = np.random.default_rng(0).integers(0, 256, sizes.sum(), np.uint8)
    short = encode_objects(data[:-100], sizes[:-1], 1)
    assert short.tobytes() == encode_objects(data, sizes, 1)[: len(short)].tobytes()
