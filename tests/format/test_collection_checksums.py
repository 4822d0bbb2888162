"""An object's checksum doesn't depend on its neighbours, whose sizes decide how it is computed."""

import numpy as np

from h5lite._format.collection import decode_objects, encode_objects


def test_short_objects_get_the_same_checksums_beside_a_long_one():
    sizes = np.array([*range(1, 17), 200])
    data = np.random.default_rng(0).integers(0, 256, sizes.sum(), np.uint8)
    short = encode_objects(data[:-200], sizes[:-1], 1)
    assert short.tobytes() == encode_objects(data, sizes, 1)[: len(short)].tobytes()


def test_short_objects_are_the_same_bytes_as_among_long_ones_and_damage_is_seen():
    random = np.random.default_rng(0)
    sizes = np.append(random.integers(1, 9, 200), 200)
    data, indexes = random.integers(0, 256, sizes.sum(), np.uint8), np.arange(1, 201)
    short = encode_objects(data[:-200], sizes[:-1], 1)
    assert short.tobytes() == encode_objects(data, sizes, 1)[: len(short)].tobytes()
    assert decode_objects(short, indexes, sizes[:-1]).tobytes() == data[:-200].tobytes()
    short[24 * 7 + 16] ^= 1
    assert decode_objects(short, indexes, sizes[:-1]) is None
