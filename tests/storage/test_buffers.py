"""A buffered store behaves as the plain bytes would."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from h5lite._storage.buffers import Mirror, PageBuffer
from h5lite._storage.cache import Cache, MetadataCache
from h5lite._storage.store import FileObjectStore

SIZES = st.integers(0, 30_000) | st.sampled_from([1, 4095, 4096, 4097, 8192])
STEPS = st.lists(st.tuples(st.sampled_from(["write", "write", "read", "truncate", "sync"]), SIZES, SIZES), max_size=25)


def mirrored(store):
    mirror = Mirror(store)
    mirror.load()
    return mirror


@pytest.mark.parametrize("wrap", [mirrored, lambda s: PageBuffer(s, 4096), lambda s: PageBuffer(mirrored(s), 1 << 14)])
@given(STEPS)
def test_any_steps_give_the_bytes_of_a_plain_file(wrap, steps):
    model = bytearray(b"\xff" * 9000)
    file = io.BytesIO(model)
    store = wrap(FileObjectStore(file, True))
    for number, (step, offset, size) in enumerate(steps, 1):
        if step == "write" and size:
            store.write(offset, bytes([number]) * size)
            model = model.ljust(offset, b"\0")
            model[offset : offset + size] = bytes([number]) * size
        elif step == "truncate":
            store.truncate(offset)
            model = model[:offset].ljust(offset, b"\0")
        elif step == "sync":
            store.sync()
            assert file.getvalue() == model
        assert (store.read(offset, size), store.size()) == (model[offset : offset + size], len(model))
    store.sync()
    assert file.getvalue() == model


def test_the_cache_drops_the_least_recently_used_and_skips_what_is_too_large():
    cache = Cache(30)
    for key in "abc":
        cache.put(key, key, 10)
    cache.get("a")
    cache.put("d", "d", 10)
    cache.put("huge", "huge", 31)
    assert [cache.get(key) for key in (*"abcd", "huge")] == ["a", None, "c", "d", None]


def test_the_metadata_cache_gives_the_latest_value_wherever_it_keeps_it():
    cache = MetadataCache(160)
    for number in range(30):
        cache.put(number, "old", 5)
    for number in (0, 29):
        cache.put(number, "new", 5)
    cache.forget(1)
    cache.forget(28)
    assert [cache.get(number) for number in (0, 1, 27, 28, 29)] == ["new", None, "old", None, "new"]
