"""Each setting has an effect that can be seen, and one that can't be honoured is refused."""

import dataclasses
import gc
import io
import tracemalloc

import numpy as np
import pytest

from h5lite import Access, H5Error, UnsupportedError, h5_compression, h5_link, h5_open, h5_read, h5_write
from h5lite._format import checksum
from tests.storage.support import count_calls

NOISE = np.random.default_rng(0).random(1 << 18)  # 2 MiB
IN_CHUNKS = h5_compression("gzip", chunk_size=1 << 17)


@pytest.fixture
def calls(monkeypatch):
    return count_calls(monkeypatch)


def test_access_is_a_frozen_value():
    assert Access(libver=["v108", "v110"]) == Access(libver=("v108", "v110"))
    assert len({Access(), Access(), Access(chunk_cache=np.int64(1))}) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        Access().sync = "never"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, "sometimes") for name in ("locking", "sync", "memory", "write_mark", "swmr", "external")],
        *[("chunk_cache", -1), ("metadata_cache", 1.5), ("page_buffer", True), ("page_buffer", None)],
        *[("max_read_bytes", "1 GB"), ("lock_timeout", -1), ("lock_timeout", float("nan")), ("lock_timeout", None)],
        *[("libver", "latest"), ("libver", ("v114", "v110")), ("libver", ("v108", "v109")), ("libver", ([], []))],
        ("libver", ("earliest", "earliest")),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=name):
        Access(**{name: value})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"page_buffer": 1 << 20}, "sync='always' would empty"),
        ({"page_buffer": 4095, "sync": "on_close"}, "one page"),
        ({"page_buffer": 1 << 20, "sync": "on_close", "swmr": True}, "order of writes"),
        ({"page_buffer": 1 << 20, "sync": "on_close", "libver": ("v108", "v108")}, "Raise libver"),
        ({"swmr": True, "libver": ("v108", "v108")}, "Raise libver"),
    ],
)
def test_contradictions_are_refused_before_the_file_is_touched_but_not_held_against_readers(file, settings, cause):
    h5_write(1, file, "x")
    with pytest.raises(UnsupportedError, match=rf"data\.h5.*{cause}"):
        h5_open(file, "w", access=Access(**settings))
    assert h5_open(file, "r", access=Access(**settings)).read("x") == 1


@pytest.mark.parametrize("settings", [{"locking": "enabled"}, {"swmr": True}])
def test_a_file_object_refuses_what_needs_a_path(settings):
    with pytest.raises(UnsupportedError, match="Give its path"):
        h5_open(io.BytesIO(), access=Access(**settings))


@pytest.mark.parametrize(
    "settings", [{"memory": "mirrored"}, {"sync": "on_close"}, {"swmr": True}, {"page_buffer": 4096, "sync": "never"}]
)
def test_settings_that_keep_state_need_a_block(file, settings):
    handle = h5_open(file, access=Access(**settings))
    with pytest.raises(H5Error, match="`with` block"):
        handle.write(1, "x")
    assert not file.exists()
    with handle:
        handle.write(1, "x")
    assert h5_read(file, "x") == 1


@pytest.mark.parametrize(("sync", "in_calls", "at_close"), [("always", 1, 0), ("on_close", 0, 1), ("never", 0, 0)])
def test_when_each_policy_syncs(file, calls, sync, in_calls, at_close):
    h5_write(0, file, "x")
    with h5_open(file, access=Access(sync=sync)) as handle:
        for number in range(3):
            calls.clear()
            handle.write(number, "x")
            assert bool(calls["syncs"]) == in_calls
        calls.clear()
    assert calls["syncs"] == at_close


@pytest.mark.parametrize(("sync", "count"), [("always", 1), ("on_close", 1), ("never", 0)])
def test_a_new_file_and_its_name_are_synced(file, calls, sync, count):
    h5_open(file, "x", access=Access(sync=sync))
    assert (calls["syncs"], calls["folder syncs"]) == (count, count)


def test_sync_on_demand_covers_whatever_was_written(file, calls):
    handle = h5_open(file, access=Access(sync="never"))
    handle.sync()
    assert not file.exists()
    handle.write(1, "x")
    handle.sync()
    assert (calls["syncs"], calls["folder syncs"]) == (1, 1)
    with h5_open(file, access=Access(sync="on_close")) as reader:
        reader.read("x")
        reader.sync()
    assert calls["syncs"] == 1


def test_a_real_file_object_is_synced_too(file, calls):
    with open(file, "w+b") as stream:
        h5_write(1, stream, "x")
    assert calls["syncs"] > 0


def bytes_read_again(calls, read):
    read()
    calls.clear()
    read()
    return calls["bytes read"]


def test_the_chunk_cache_saves_reads_and_a_dataset_may_have_its_own(file, calls):
    h5_write(NOISE, file, "x", compress=IN_CHUNKS)
    with h5_open(file, "r") as handle:
        assert bytes_read_again(calls, lambda: handle["x"][5]) < 1000
        assert bytes_read_again(calls, lambda: handle["x"].with_chunk_cache(0)[5]) > 100_000
    with h5_open(file, "r", access=Access(chunk_cache=0)) as handle:
        assert bytes_read_again(calls, lambda: handle["x"][5]) > 100_000
        assert bytes_read_again(calls, lambda: handle["x"].with_chunk_cache(1 << 20)[5]) < 1000


def test_a_cached_chunk_is_not_shared_with_a_result_or_kept_past_a_change(file):
    with h5_open(file, "w") as handle:
        handle.append(np.array([0.5, 1.5]), "x")
        handle.read("x")[:] = 0
        assert handle.read("x").tolist() == [0.5, 1.5]
        h5_open(file).append(2.5, "x")
        assert handle.read("x").tolist() == [0.5, 1.5, 2.5]


def bytes_held(file, work, **settings):
    """In a block after `work`, and after the block."""
    checksum._recent.clear()  # if earlier tests have nearly filled it, it would empty and refill while memory is traced
    with h5_open(file, "r", access=Access(**settings)) as handle:
        work(handle)  # imports, checksums, and tables that are built once
    tracemalloc.start()
    try:
        with h5_open(file, "r", access=Access(**settings)) as handle:
            work(handle)
            gc.collect()
            inside = tracemalloc.get_traced_memory()[0]
        gc.collect()
        return inside, tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_the_chunk_cache_is_bounded_and_ends_with_the_block(file):
    h5_write(NOISE, file, "x", compress=IN_CHUNKS)
    inside, after = bytes_held(file, h5_read, chunk_cache=1 << 19)
    assert after < 1 << 17 < inside < (1 << 19) + (1 << 17)
    assert bytes_held(file, h5_read)[0] > NOISE.nbytes


def test_the_metadata_cache_saves_reads_and_is_bounded(file, calls):
    h5_write({f"group {number}": {"x": number} for number in range(200)}, file)
    with h5_open(file, "r") as handle:
        cached = bytes_read_again(calls, lambda: handle.dim("group 7/x"))
    with h5_open(file, "r", access=Access(metadata_cache=0)) as handle:
        assert bytes_read_again(calls, lambda: handle.dim("group 7/x")) > 500 + 5 * cached
        assert handle.read("group 7") == {"x": 7}
    small, large = (bytes_held(file, h5_read, metadata_cache=size)[0] for size in (1 << 15, 1 << 23))
    assert small < 3 << 15 < large


def test_a_mirror_holds_the_whole_file_and_a_bounded_handle_does_not(file):
    h5_write(NOISE, file, "x", compress="none")
    for memory, backing in ("auto", "bounded"), ("bounded", "bounded"), ("mirrored", "mirrored"):
        inside, after = bytes_held(file, lambda handle: handle["x"][7], memory=memory)
        assert (inside > NOISE.nbytes) == (backing == "mirrored")
        assert after < 1 << 17
        assert h5_open(file, access=Access(memory=memory)).backing == backing


def test_a_mirror_never_reads_again_and_writes_through(file, calls):
    h5_write(NOISE, file, "x")
    with h5_open(file, access=Access(memory="mirrored", chunk_cache=0, metadata_cache=0)) as handle:
        handle.write(1, "y")
        calls.clear()
        handle.write(2, "y")
        assert (handle["x"][7], calls["reads"]) == (NOISE[7], 0)
        assert h5_read(io.BytesIO(file.read_bytes()), "y") == 2
        h5_write(3, file, "y")
        assert handle.read("y") == 3


def test_external_says_where_links_may_lead(tmp_path):
    (tmp_path / "inner").mkdir()
    file = tmp_path / "inner" / "data.h5"
    for name, target in ("near", "near.h5"), ("far", "../far.h5"):
        h5_write(name, file.parent / target, "x")
        h5_link(file, name, "x", kind="external", target_file=target)
    for external, allowed in ("never", []), ("nearby", ["near"]), ("any", ["near", "far"]):
        handle = h5_open(file, access=Access(external=external))
        for name in "near", "far":
            if name in allowed:
                assert handle.read(name) == name
            else:
                with pytest.raises(UnsupportedError, match="external="):
                    handle.read(name)


def test_max_read_bytes_refuses_before_reading_but_allows_a_part(file, calls):
    h5_write(NOISE, file, "x", compress=IN_CHUNKS)
    handle = h5_open(file, access=Access(max_read_bytes=1 << 20))
    calls.clear()
    with pytest.raises(UnsupportedError, match=r"data\.h5: /x.*max_read_bytes"):
        handle.read("x")
    assert calls["bytes read"] < 10_000
    assert handle.read("x", count=3).tolist() == NOISE[:3].tolist()
