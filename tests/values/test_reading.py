"""What other programs' data is read as, and how a whole file is walked."""

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import Access, H5Warning, h5_attrs, h5_ls, h5_open, h5_read
from tests.support import assert_same, link_or_skip

COLOURS = h5py.enum_dtype({"red": 5, "blue": 2}, "i1")
TEXT = h5py.string_dtype()


def foreign(file, data, **options):
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("x", data=data, **options)
    return h5_read(file, "x")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (np.array([1], ">u2"), np.array([1], "u2")),
        (np.int8(3), 3),
        (np.float32(0.5), 0.5),
        (np.True_, True),
        (np.array([True]), np.array([True])),
        (np.array([1j], "c8"), np.array([1j], "c8")),
        (np.array([b"a", b"\xff"]), np.array(["a", "\udcff"], object)),
        ("2020-01-01T00:00:00Z", "2020-01-01T00:00:00Z"),
        (h5py.Empty("f4"), None),
        (np.array([5, 2, 9], COLOURS), pd.Categorical(["red", "blue", None], ["blue", "red"])),
        (np.array([[5, 9]], COLOURS), np.array([["red", None]], object)),
        (np.array(5, COLOURS), "red"),
        (np.array([b"ab"], "V2"), np.array([b"ab"], "V2")),
        (np.array(["2020"], "M8[s]").astype(h5py.opaque_dtype("M8[s]")), np.array(["2020"], "M8[s]")),
        (np.array([(1, "é")], [("n", "u1"), ("s", TEXT)]), pd.DataFrame({"n": [1], "s": ["é"]})),
        (
            np.array([(1, b"a")], [("n", "u1"), ("s", "S1")]).reshape(1, 1),
            np.array([[(1, "a")]], [("n", "u1"), ("s", object)]),
        ),
        (np.ones(1, [("a", "f4", (2,))]), np.ones(1, [("a", "f4", (2,))])),
        (np.ones((), [("a", "i2")]), np.ones((), [("a", "i2")])[()]),
    ],
)
def test_data_without_a_hint(file, data, expected):
    assert_same(foreign(file, data), expected)
    assert h5lite.h5_class(file, "x") == type(expected).__name__


def test_a_big_endian_table_is_a_frame_that_groups(file):
    frame = foreign(file, np.array([(1, 0.5), (1, 1.5)], [("k", ">i2"), ("v", ">f8")]))
    assert frame.groupby("k").v.sum().to_dict() == {1: 2.0}


def test_bytes_that_are_not_utf8_survive_in_a_frame(file):
    assert foreign(file, np.array([(b"\xe9",)], [("s", "S1")])).s[0].encode(errors="surrogateescape") == b"\xe9"


@pytest.mark.parametrize("base", ["<i2", ">u8"])
def test_sequences_are_arrays_in_an_object_array(file, base):
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("x", (2,), h5py.vlen_dtype(base))[0] = [1, 2]
    assert [cell.tolist() for cell in h5_read(file, "x")] == [[1, 2], []]


@pytest.mark.parametrize(("size", "value", "dtype"), [(3, -70_000, "i4"), (6, -(2**40), "i8"), (16, -(2**62), object)])
def test_odd_integers_widen(file, size, value, dtype):
    datatype = h5py.h5t.STD_I64BE.copy()
    datatype.set_size(size)
    datatype.set_precision(8 * size)
    with h5py.File(file, "w") as oracle:
        dataset = h5py.h5d.create(oracle.id, b"x", datatype, h5py.h5s.create_simple((1,)))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([value]))
    assert_same(h5_read(file, "x"), np.array([value], dtype))
    h5lite.h5_append([-5], file, "x")
    assert (h5_read(file, "x").tolist(), h5lite.h5_datatype(file, "x").size) == ([value, -5], size)


def test_text_scales_label_what_they_are_attached_to(file):
    with h5py.File(file, "w") as oracle:
        oracle.update(vector=np.array([1, 2], "u1"), matrix=np.eye(2), table=np.ones(2, [("v", "u1")]), grid=np.eye(2))
        oracle.update(who=["a", "b"], lat=[0.5, 1.5])
        oracle["table"].attrs.update(gains=[1, 2], unit="m")
        for scale, owners in {"who": ("vector", "matrix", "table"), "lat": ("grid",)}.items():
            oracle[scale].make_scale()
            for owner in owners:
                oracle[owner].dims[0].attach_scale(oracle[scale])
    table = pd.DataFrame({"v": [1, 1]}, ["a", "b"])
    table.attrs = {"gains": [1, 2], "unit": "m"}
    assert_same(h5_read(file, "table"), table)
    assert_same(h5_read(file, "vector"), pd.Series([1, 2], ["a", "b"]))
    assert_same(h5_read(file, "matrix", start=1), pd.DataFrame([[0.0, 1.0]], ["b"]))
    assert_same(h5_read(file, "grid"), np.eye(2))
    assert h5lite.h5_dimnames(file, "grid") == [[0.5, 1.5], None]
    assert (len(h5_ls(file)), h5_attrs(file, "who")) == (6, {})


def test_references_are_accepted_as_names(file):
    values = np.arange(20).reshape(4, 5)
    with h5py.File(file, "w") as oracle:
        target = oracle.create_dataset("g/x", data=values)
        oracle.create_dataset("objects", (2,), h5py.ref_dtype)[0] = target.ref
        oracle["regions"] = np.array(
            [target.regionref[1:3, ::2], target.regionref[values % 7 == 0]], h5py.regionref_dtype
        )
    (whole, null), (block, points) = h5_read(file, "objects"), h5_read(file, "regions")
    assert (whole.path, whole.selection, bool(whole), bool(null)) == ("/g/x", None, True, False)
    for reference, expected in ((whole, values), (block, values[1:3, ::2]), (points, np.array([0, 7, 14]))):
        assert_same(h5_read(file, reference), expected)
        assert_same(values[reference.selection or ...], expected)
    with pytest.raises(h5lite.NotFoundError, match="null"):
        h5_read(file, null)


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("track_order", [False, True])
def test_large_groups_and_attribute_sets_come_in_h5pys_order(file, libver, track_order):
    names = [f"é{n * 37 % 1500}" for n in range(1500)]
    with h5py.File(file, "w", libver=libver, track_order=track_order) as oracle:
        oracle.update(zip(names, range(1500)))
        oracle.attrs.update(zip(names[:50], range(50)))
        if libver == "latest":
            oracle.attrs["huge"] = "x" * 10, *["y"] * 9000
        members, attributes = list(oracle), list(oracle.attrs)
    assert list(h5_read(file).items()) == [(name, names.index(name)) for name in members]
    assert list(h5_attrs(file)) == attributes
    assert [h5_read(file, name) for name in names[::97]] == list(range(0, 1500, 97))


def test_a_whole_file_passes_over_types_dangling_links_and_cycles(file):
    h5lite.h5_write({"y": 2}, file.with_name("other.h5"))
    with h5py.File(file, "w") as oracle:
        oracle.update({"g/x": 1, "type": np.dtype("i4"), "soft": h5py.SoftLink("g/x"), "broken": h5py.SoftLink("/no")})
        oracle.update(far=h5py.ExternalLink("other.h5", "/y"), gone=h5py.ExternalLink("gone.h5", "/"))
        oracle.update({"g/up": oracle["/"], "loop": h5py.SoftLink("/loop")})
    with pytest.warns(H5Warning) as caught:
        assert h5_read(file) == {"far": 2, "g": {"x": 1}, "soft": 1}
    assert [str(warning.message).split(": ")[1] for warning in caught] == [
        f"/{name} is skipped" for name in ("broken", "g/up", "gone", "loop")
    ]
    assert caught[0].filename == __file__
    assert h5_ls(file) == ["broken", "far", "g", "g/up", "g/x", "gone", "loop", "soft", "type"]
    assert not h5lite.h5_exists(file, "broken")


@pytest.mark.parametrize("name", ["up", "absolute", "alias"])
def test_links_stay_near_the_file_unless_told_otherwise(tmp_path, name):
    (tmp_path / "inner").mkdir()
    h5lite.h5_write({"y": 2}, tmp_path / "secret.h5")
    file = tmp_path / "inner" / "data.h5"
    if name == "alias":
        link_or_skip(tmp_path / "inner" / "alias.h5", tmp_path / "secret.h5")
    targets = {"up": "../secret.h5", "absolute": tmp_path / "secret.h5", "alias": "alias.h5"}
    with h5py.File(file, "w") as oracle:
        oracle[name] = h5py.ExternalLink(targets[name], "/y")
    with pytest.raises(h5lite.UnsupportedError, match="outside the file's folder.*external='any'"):
        h5_read(file, name)
    assert h5_open(file, access=Access(external="any")).read(name) == 2


def test_an_unreadable_member_is_named_with_the_way_to_skip_it(file):
    with h5py.File(file, "w") as oracle:
        oracle["g/fine"] = 1
        odd = oracle.create_dataset("g/odd", (2,), "u1", chunks=(2,), compression=40_000, allow_unknown_filter=True)
        odd.id.write_direct_chunk((0,), b"ab")
    with pytest.raises(h5lite.UnsupportedError, match="/g/odd.*filter 40000.*as_={'odd': 'skip'}"):
        h5_read(file)
    assert h5_read(file, as_={"odd": "skip"}) == {"g": {"fine": 1}}


def test_groups_that_share_members_do_not_multiply(file):
    with h5py.File(file, "w") as oracle:
        group = oracle["/"]
        for _ in range(60):
            group["b"] = group = group.create_group("a")
    value = h5_read(file)
    assert value["a"] is value["b"] and len(h5_ls(file)) < 200_000 and len(h5lite.h5_str(file).splitlines()) == 121


def test_nesting_past_the_limit_is_an_error_with_a_way_out(file):
    with h5py.File(file, "w") as oracle:
        oracle["/".join("g" * 300) + "/x"] = 1
    with pytest.raises(h5lite.UnsupportedError, match="over 200 deep.*further down"):
        h5_read(file)
    assert len(str(h5_read(file, "/".join("g" * 110)))) > 1000
