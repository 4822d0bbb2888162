"""The DDL, against literal text."""

from __future__ import annotations

import re
import tracemalloc

import h5py
import numpy as np
import pytest
from h5py import h5t

from h5lite._display.ddl.dump import dump, dump_text
from h5lite._display.ddl.options import Options
from h5lite._errors import NotFoundError, UnsupportedError
from h5lite._objects.nodes.node import split_path
from h5lite._session.session import Session
from h5lite._storage.location import locate
from tests.cli.samples import TEXT, changed, store


@pytest.fixture
def file(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w", libver="latest") as made:
        yield made


def reading(file):
    path = file.filename
    file.close()
    return Session(locate(path)).reading()


def ddl(file, name="/", attr=None, header_only=False, properties=False):
    with reading(file) as volume:
        return dump_text(volume, "x.h5", split_path(name), attr, header_only=header_only, properties=properties)


def streamed(volume, write, **options):
    dump(volume, "x.h5", [], Options(**options), write, pytest.fail)


def test_a_file(file):
    file["g/x"] = np.arange(6, dtype=">i2").reshape(2, 3)
    file["g"].attrs["rate"] = 0.5
    file["soft"], file["twin"] = h5py.SoftLink("/g"), file["g/x"]
    file["type"] = np.dtype([("n", "u1"), ("v", "<f4", (2,))])
    file.create_dataset("rows", data=np.array([(1, (2, 3))], file["type"].dtype), dtype=file["type"])
    assert ddl(file) == (
        """\
HDF5 "x.h5" {
GROUP "/" {
   GROUP "g" {
      ATTRIBUTE "rate" {
         DATATYPE  H5T_IEEE_F64LE
         DATASPACE  SCALAR
         DATA {
         (0): 0.5
         }
      }
      DATASET "x" {
         DATATYPE  H5T_STD_I16BE
         DATASPACE  SIMPLE { ( 2, 3 ) / ( 2, 3 ) }
         DATA {
         (0,0): 0, 1, 2,
         (1,0): 3, 4, 5
         }
      }
   }
   DATASET "rows" {
      DATATYPE  "/type"
      DATASPACE  SIMPLE { ( 1 ) / ( 1 ) }
      DATA {
      (0): {
            1,
            [ 2, 3 ]
         }
      }
   }
   SOFTLINK "soft" {
      LINKTARGET "/g"
   }
   DATASET "twin" {
      HARDLINK "/g/x"
   }
   DATATYPE "type" H5T_COMPOUND {
      H5T_STD_U8LE "n";
      H5T_ARRAY { [2] H5T_IEEE_F32LE } "v";
   }
}
}
"""
    )


def test_a_header_with_properties(file):
    file.create_dataset("g/x", (4,), "u1", maxshape=(None,), chunks=(2,), compression=3, fillvalue=9)
    assert ddl(file, "g/x", header_only=True, properties=True) == (
        """\
HDF5 "x.h5" {
DATASET "/g/x" {
   DATATYPE  H5T_STD_U8LE
   DATASPACE  SIMPLE { ( 4 ) / ( H5S_UNLIMITED ) }
   STORAGE_LAYOUT {
      CHUNKED ( 2 )
      SIZE 0 (0.000:1 COMPRESSION)
   }
   FILTERS {
      COMPRESSION DEFLATE { LEVEL 3 }
   }
   FILLVALUE {
      FILL_TIME H5D_FILL_TIME_IFSET
      VALUE  9
   }
   ALLOCATION_TIME {
      H5D_ALLOC_TIME_INCR
   }
}
}
"""
    )


def test_an_attribute(file):
    file.attrs["a/b"] = h5py.Empty("i1")
    lines = ['HDF5 "x.h5" {', 'ATTRIBUTE "a/b" {', "DATATYPE  H5T_STD_I8LE", "DATASPACE  NULL", "DATA {", "}", "}", "}"]
    assert [line.strip() for line in ddl(file, attr="a/b").splitlines()] == lines


@pytest.mark.parametrize(("name", "attr"), [("nothing", None), ("/", "nothing"), ("#1", None)])
def test_a_missing_name(file, name, attr):
    with pytest.raises(NotFoundError):
        ddl(file, name, attr)


def test_the_types_of_hdf5_2(file):
    values = np.array([1 + 2j, -0.5 - 1e9j])
    store(file, "a", h5t.COMPLEX_IEEE_F32LE, values.astype("<c8").tobytes())
    store(file, "b", h5t.COMPLEX_IEEE_F64BE, values.astype(">c16").tobytes())
    store(file, "c", changed(h5t.IEEE_F32LE, fields=(15, 7, 8, 0, 7), precision=16, size=2), b"\x80\x3f\x49\x40")
    assert re.findall(r"(?:DATATYPE |\(0\):) (.*)", ddl(file)) == [
        *("H5T_COMPLEX_IEEE_F32LE", "1+2i, -0.5-1e+09i"),
        *("H5T_COMPLEX_IEEE_F64BE", "1+2i, -0.5-1e+09i"),
        *("H5T_FLOAT_BFLOAT16LE", "1, 3.14062"),
    ]


def test_control_characters_are_spelled_out_everywhere(file):
    bad = "\x1b[2J\r\b\x7f\x9b\u202e"
    data = file.create_dataset(bad, data=np.array([bad], TEXT), fillvalue=bad)
    data.attrs[bad] = np.array([(0, data.ref)], [(bad, h5py.enum_dtype({bad: 0})), ("to", h5py.ref_dtype)])
    file["soft"], file["far"], file["to"] = h5py.SoftLink(bad), h5py.ExternalLink(bad, bad), data.ref
    file["twin"], file["type" + bad], file[b"\xff\x9b"] = data, np.dtype("i1"), np.bytes_(b"\xff\x9b")
    file.create_dataset("typed", (0,), file["type" + bad])
    file.create_dataset("outside", (0,), "u1", external=[(bad, 0, 1)])
    layout = h5py.VirtualLayout((1,), "i1")
    layout[:] = h5py.VirtualSource(bad, bad, (1,))
    file.create_virtual_dataset("virtual", layout)
    store(file, "tagged", changed(h5t.create(h5t.OPAQUE, 1), tag=bad.encode()), b"\x1b")
    file.id.set_comment(b"/", bad.encode())
    parts = []
    with reading(file) as volume:
        streamed(volume, parts.append, properties=True)
        streamed(volume, parts.append, contents="attributes")
    text = "".join(parts)
    assert text.replace("\n", "").isprintable()
    assert r'DATASET "\033[2J\r\b\177\302\233\342\200\256" {' in text
    assert r'DATASET "\377\233" {' in text


def test_a_reference_loop_ends(file):
    loop = file.create_dataset("loop", (1,), h5py.ref_dtype)
    loop[0] = loop.ref
    assert ddl(file).count('DATASET "x.h5/loop"') == 2


def test_a_reference_to_what_is_gone(file):
    file["gone"] = [1]
    file["to"] = file["gone"].ref
    file["to"].id.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array(1 << 40, "u8"), mtype=h5t.STD_REF_OBJ)
    assert 'UNKNOWN "x.h5"' in ddl(file, "to")


def test_nesting_beyond_the_limit_is_an_error(file):
    file.create_group("/".join("g" * 300))
    with pytest.raises(UnsupportedError, match="nested"):
        ddl(file)


class Enough(Exception):
    pass


@pytest.mark.parametrize(("shape", "chunks"), [((10**12,), (1000,)), ((10**4, 10**8), None)])
def test_terabytes_stream_in_bounded_memory(file, shape, chunks):
    file.create_dataset("x", shape, "f8", chunks=chunks)
    sizes = []

    def write(text):
        sizes.append(len(text))
        if sum(sizes) > 200_000:
            raise Enough

    with reading(file) as volume:
        tracemalloc.start()
        try:
            with pytest.raises(Enough):
                streamed(volume, write)
            assert tracemalloc.get_traced_memory()[1] < 32 << 20
        finally:
            tracemalloc.stop()
