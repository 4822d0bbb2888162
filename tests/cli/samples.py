"""Files that libhdf5 writes, which between them give rise to every production of the DDL."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
from h5py import h5d, h5f, h5p, h5s, h5t

TEXT = h5py.string_dtype()
COLOUR = h5py.enum_dtype({"RED": 0, "GREEN": 1, "a rather long label, really": -2, 'who\'s "it"?\\': 7}, "i1")
RECORD = np.dtype([("id", ">i4"), ("name", "S5"), ("grid", "f4", (2, 3)), ("inner", [("x", "u1"), ("c", COLOUR)])])


def store(group, name, stored, raw, shape=None):
    """A dataset of a type that numpy lacks, from its bytes."""
    shape = (len(raw) // stored.get_size(),) if shape is None else shape
    dataset = h5d.create(group.id, name.encode(), stored, h5s.create_simple(shape))
    dataset.write(h5s.ALL, h5s.ALL, np.frombuffer(raw, np.uint8), mtype=stored)


def changed(stored, **settings):
    stored = stored.copy()
    for name, value in settings.items():
        getattr(stored, f"set_{name}")(*value if isinstance(value, tuple) else [value])
    return stored


def ragged(items, dtype):
    array = np.empty(len(items), h5py.vlen_dtype(dtype))
    array[:] = [np.array(item, dtype) for item in items]
    return array


def numbers(file):
    for code in [order + kind + size for order in "<>" for kind in "iu" for size in "1248"]:
        limits = np.iinfo(code)
        file[code] = np.array([limits.min, 0, 7, limits.max], code)
    for code in ["<f2", ">f2", "<f4", ">f4", "<f8", ">f8"]:
        file[code] = np.array([0, -0.0, 0.1, 1e-5, 1234.5678, np.inf, -np.inf, np.nan, -np.nan], code)
    file["long double"] = np.array([1, -3, 1e10, 3e-7], np.longdouble) / 3
    file["pairs"] = np.array([1 + 2j, -0.5j])
    file["flags"] = [True, False]
    store(file, "12 bits", changed(h5t.STD_I16LE, precision=12, offset=2), b"\x04\x00\xfc\x3f")
    store(file, "3 bytes", changed(h5t.STD_U32BE, size=3), b"\1\2\3\4\5\6")
    store(file, "16 bytes", changed(h5t.STD_I64LE, size=16, precision=128), bytes([5] + [0] * 15 + [255] * 16))
    small = changed(h5t.IEEE_F32LE, fields=(23, 16, 7, 0, 16), precision=24, size=3, ebias=63)
    store(file, "24-bit float", small, b"\0\0\x3f\0\x80\xc0")
    for stored in (h5t.STD_B8LE, h5t.STD_B16BE, h5t.STD_B32LE, h5t.STD_B64BE):
        store(file, f"bits {stored.get_size()}", stored, bytes(range(16)))
    store(file, "odd bits", h5t.decode(h5t.STD_B16LE.encode()[:-2] + b"\x09\0"), b"\1\1")
    store(file, "time", h5t.UNIX_D32LE, bytes(8))


def shapes(file):
    file["scalar"], file["null"], file["no rows"] = 4, h5py.Empty("f4"), np.zeros((0, 3))
    file["line"] = np.arange(150) ** 3
    file["grid"] = np.arange(12 * 40).reshape(12, 40) * 37
    file["cube"] = np.arange(4 * 5 * 6).reshape(4, 5, 6) / 7
    file["column"] = np.arange(3).reshape(3, 1)
    file["deep"] = np.arange(48, dtype="u1").reshape(2, 3, 2, 4)
    file.create_dataset("growing", data=[[1, 2]], maxshape=(None, 5))
    file.create_dataset("many axes", (1,) * 24, "i1")
    file.attrs.update({"scalar": 1.5, "null": h5py.Empty("i2"), "grid": np.arange(90).reshape(3, 30), "a/b": 1})
    file["grid"].attrs.update({"units": "m", "none": np.zeros(0)})


def texts(file):
    words = ["", "plain", 'a "quote" and a \\', "two\nlines", "tab\t", "\x01\x7f", "long " * 30, "end"]
    file["variable"] = np.array(words, TEXT)
    file["fixed"] = np.array([word[:20] for word in words], "S20").reshape(2, 4)
    file.create_dataset("unwritten", (2,), h5py.string_dtype("ascii"))
    for name, padding in ("terminated", h5t.STR_NULLTERM), ("spaces", h5t.STR_SPACEPAD):
        store(file, name, changed(h5t.C_S1, size=4, strpad=padding), b"ab\0cabcdab  \0\0\0\0")
    store(file, "tagged", changed(h5t.create(h5t.OPAQUE, 3), tag=b"my tag"), bytes(range(90)))
    file["opaque"] = np.frombuffer(b"\1\xff", "V1")
    file.attrs.update({"note": "hello", "notes": np.array(["a", "b"], TEXT), "fixed": np.bytes_("abc")})


def composites(file):
    records = np.zeros((2, 2), RECORD)
    records["id"], records["name"], records["grid"] = [[1, 2], [3, 4]], "ab", np.arange(6).reshape(2, 3) / 3
    file["records"], file["record"], file.attrs["records"] = records, records[0, 0], records[0]
    file["enum"] = np.array([0, 1, -2, 7, 5] * 5, COLOUR)
    file["wide enum"] = np.array([1, 258], h5py.enum_dtype({"ONE": 1, "BIG": 2**32 - 1}, "<u4"))
    file["swapped enum"] = np.array([258, 1], h5py.enum_dtype({"ONE": 1, "MORE": 258}, ">i2"))
    file["ragged"] = ragged([[], [1], range(60), [2, 3], [4]], "i4")
    file["ragged records"] = ragged([[(1, 2.5)], [(3, 4), (5, 6)]], np.dtype([("a", "i1"), ("b", "f8")]))
    file.create_dataset("arrays", (3,), np.dtype(("i2", (2, 3))))[...] = np.arange(18).reshape(3, 2, 3)
    file.create_dataset("long arrays", (2,), np.dtype(("f8", (40,))))[...] = np.arange(80).reshape(2, 40) / 3
    file.create_dataset("short arrays", (30,), np.dtype(("u1", (2,))))
    file.create_dataset("record arrays", (2,), np.dtype((RECORD, (2,))))
    file.create_dataset("text arrays", (2,), np.dtype((TEXT, (2,))))
    store(file, "nested arrays", h5t.array_create(h5t.array_create(h5t.STD_U8LE, (2,)), (2, 3)), bytes(range(24)))
    file["mixed"] = np.array([("x", np.arange(3)), ("y\nz", np.arange(0))], [("t", TEXT), ("v", h5py.vlen_dtype("i8"))])


def links(file):
    with h5py.File(Path(file.filename).with_name("far.h5"), "w") as far:
        far["group/x"], far["type"] = [1, 2], np.dtype("i2")
        far["group/back"] = h5py.ExternalLink("links.h5", "/a")
        far["group"].attrs["far"] = 1
    file["a/b/data"] = [1, 2, 3]
    file["a/b/up"], file["twin"], file["a/root"] = file["a"], file["a/b/data"], file["/"]
    file["a"].attrs["n"], file["twin"].attrs["m"] = 1, 2
    file["soft"], file["dangling"] = h5py.SoftLink("/a/b"), h5py.SoftLink("nowhere")
    for name, target in {"group": "/group", "data": "/group/x", "type": "type", "gone": "/gone"}.items():
        file[f"to {name}"] = h5py.ExternalLink("far.h5", target)
    file["to no file"] = h5py.ExternalLink("missing.h5", "/")
    file["types/record"], file["types/number"], file["doomed"] = RECORD, np.dtype("f4"), np.dtype("u2")
    file["types/same"], file["types/number"].attrs["why"] = file["types/number"], "because"
    file.create_dataset("typed", (1,), file["types/record"]).attrs.create("t", 1, dtype=file["types/number"])
    file.create_dataset("unnamed", (2,), file["doomed"])
    del file["doomed"]
    file.id.set_comment(b"a", b"about a")
    file.id.set_comment(b"twin", b"about the data")


def references(file):
    grid = file.create_dataset("grid", data=np.arange(600).reshape(20, 30))
    words = file.create_dataset("group/words", data=np.array(["a", "b", "c"], TEXT))
    records = file.create_dataset("group/records", (3,), RECORD)
    file["type"] = np.dtype("i1")
    objects = [words.ref, file["group"].ref, h5py.Reference(), file["type"].ref, file.ref, records.ref]
    file["objects"] = file.attrs["objects"] = np.array(objects, h5py.ref_dtype)
    file["indirect"] = np.array([[file["objects"].ref], [grid.ref]], h5py.ref_dtype)
    mask = np.arange(600).reshape(20, 30) % 37 == 0
    regions = [
        grid.regionref[index] for index in (np.s_[1:3, :], np.s_[0:8:3, 1:20:4], mask, np.s_[[1, 2, 7, 8, 10, 11], 3:5])
    ]
    regions += [grid.regionref[...], words.regionref[1:], records.regionref[:2], h5py.RegionReference()]
    regions += [grid.regionref[0:0], records.regionref[np.array([True, False, True])]]
    file["regions"] = file.attrs["regions"] = np.array(regions, h5py.regionref_dtype)
    members = [("o", h5py.ref_dtype), ("r", h5py.regionref_dtype)]
    file["inside"] = np.array(list(zip(objects, regions[2:])), members)
    file["scale"] = np.arange(20)
    file["scale"].make_scale("y")
    grid.dims[0].attach_scale(file["scale"])


def storage(file):
    data, folder = np.arange(200, dtype="i4").reshape(10, 20), Path(file.filename).parent
    file["contiguous"] = data
    file.create_dataset("unwritten", (3,), "f4", fillvalue=1.5)
    file.create_dataset("sparse", (4, 4), "i2", chunks=(2, 2), fillvalue=-1)[0, 0] = 5
    file.create_dataset("no chunks", (4,), "i2", compression="gzip")
    file.create_dataset("never filled", data=[1], fill_time="never")
    file.create_dataset("gzip", data=data, chunks=(5, 5), compression=6, shuffle=True, fletcher32=True)
    file.create_dataset("checked", data=data, fletcher32=True)
    file.create_dataset("scaled", data=data, scaleoffset=0)
    if find_spec("imagecodecs") and "szip" in h5py.filters.encode:
        file.create_dataset("szip", data=data, compression="szip")
    file.create_dataset("packed text", data=np.array(["a"] * 50, TEXT), compression="gzip")
    file.create_dataset("packed records", data=np.array([("a", 1)] * 50, [("t", TEXT), ("n", "i1")]), shuffle=True)
    file.create_dataset("text fill", (2,), TEXT, fillvalue="none")
    file.create_dataset("record fill", (1,), RECORD, fillvalue=np.ones((), RECORD))
    file.create_dataset("external", (4,), "u1", external=[("one.raw", 2, 3), ("two.raw", 0, h5f.UNLIMITED)])
    (folder / "one.raw").write_bytes(bytes(range(5)))
    (folder / "two.raw").write_bytes(b"\x09")
    for name, settings in {"compact": {"layout": h5d.COMPACT}, "nbit": {"chunk": ((2,),), "filter": 5}}.items():
        properties = changed(h5p.create(h5p.DATASET_CREATE), **settings)
        file.create_dataset(name, data=np.arange(4, dtype="i2"), dcpl=properties)


def plugins(file):
    file.create_dataset("lzf", data=np.zeros(500), compression="lzf")
    file.create_dataset("zstd", data=np.zeros(500), **hdf5plugin.Zstd(3))


def virtual(file):
    file["source"] = np.arange(24).reshape(4, 6)
    file.create_dataset("log", data=np.arange(3), maxshape=(None,))
    layout, source = h5py.VirtualLayout((9, 6), "i8"), h5py.VirtualSource(".", "source", (4, 6))
    layout[:4], layout[4, ::2], layout[[5, 6, 8], :2] = source, source[1, :3], source[[0, 1, 3], 4:]
    file.create_virtual_dataset("parts", layout, fillvalue=-1)
    layout, source = h5py.VirtualLayout((3,), "i8", (None,)), h5py.VirtualSource(file["log"])
    layout[: h5s.UNLIMITED] = source[: h5s.UNLIMITED]
    file.create_virtual_dataset("endless", layout)
    properties, space = h5p.create(h5p.DATASET_CREATE), h5s.create_simple((3,))
    properties.set_virtual(space, b".", b"log", space)
    h5d.create(file.id, b"all", h5t.STD_I64LE, h5s.create_simple((3,)), properties)


def paged(file):
    file["x"] = [1]


MAKERS = [numbers, shapes, texts, composites, links, references, storage, plugins, virtual, paged]
_SETTINGS = {
    paged: {"fs_strategy": "page", "fs_persist": True, "fs_threshold": 8, "fs_page_size": 8192, "userblock_size": 8192},
    virtual: {"libver": ("v110", "v114")},
    composites: {"track_order": True},
}


def make_all(folder: Path) -> None:
    for maker in MAKERS:
        with h5py.File(folder / f"{maker.__name__}.h5", "w", **_SETTINGS.get(maker, {})) as file:
            maker(file)
