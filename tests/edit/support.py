"""Judging an edited file: what libhdf5 finds in it, whether libhdf5 can change it, and who owns each byte."""

import ctypes
import io
import struct
from collections import Counter

import h5py
import numpy as np
from hypothesis import settings

import h5lite
from h5lite._api.target import Target
from h5lite._edit.free_space import read_list
from h5lite._format import datatypes as types
from h5lite._format.dtypes import raw_dtype
from h5lite._format.links import HARD
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes.node import Attribute, root
from h5lite._objects.nodes.source import field_view
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._structures.global_heap import as_pointers, collection_size, read_collection
from h5lite._structures.headers import read_header
from tests.platforms.support import hdf5_library

THOROUGH = settings().max_examples > 100  # with --hypothesis-profile=thorough


class Memory(io.BytesIO):
    """As with a real file, truncating can extend it. libhdf5 relies on that."""

    def truncate(self, size):
        if size > len(self.getvalue()):
            super().seek(size - 1)
            super().write(b"\0")
        return super().truncate(size)

    @property
    def size(self):
        return self.getbuffer().nbytes


def _share_messages(creation):
    """h5py doesn't wrap these calls."""
    library, handle = hdf5_library(), ctypes.c_int64(creation.id)
    assert library.H5Pset_shared_mesg_nindexes(handle, 1) >= 0
    assert library.H5Pset_shared_mesg_index(handle, 0, 0b1100000101010, 0) >= 0


def _track_order(creation):
    flags = h5py.h5p.CRT_ORDER_TRACKED | h5py.h5p.CRT_ORDER_INDEXED
    creation.set_link_creation_order(flags)
    creation.set_attr_creation_order(flags)


# Whether libhdf5 uses its latest structures, and what else is special about the file.
FORMATS = {
    "old": (False, lambda creation: None),
    "new": (True, lambda creation: None),
    "ordered": (False, _track_order),
    "user block": (False, lambda creation: creation.set_userblock(1024)),
    "paged": (True, lambda creation: creation.set_file_space_strategy(h5py.h5f.FSPACE_STRATEGY_PAGE, True, 1)),
    "persistent": (False, lambda creation: creation.set_file_space_strategy(h5py.h5f.FSPACE_STRATEGY_FSM_AGGR, 1, 1)),
    "narrow": (False, lambda creation: creation.set_sizes(4, 4)),
    "shared messages": (True, _share_messages),
}


def new_file(form):
    """An empty file in memory: "ours", or one of libhdf5's `FORMATS`."""
    memory = Memory()
    if form == "ours":
        h5lite.h5_create_file(memory)
        return memory
    is_latest, customise = FORMATS[form]
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    customise(creation)
    creation.set_obj_track_times(False)
    access.set_fileobj_driver(h5py.h5fd.fileobj_driver, memory)
    access.set_libver_bounds(h5py.h5f.LIBVER_LATEST if is_latest else h5py.h5f.LIBVER_EARLIEST, h5py.h5f.LIBVER_LATEST)
    h5py.h5f.create(b"memory", fcpl=creation, fapl=access).close()
    return memory


def libhdf5(file, form="old"):
    """The file, open for libhdf5 to add objects of that format."""
    is_latest = form == "ours" or FORMATS[form][0]
    return h5py.File(file, "r+", libver="latest" if is_latest else "earliest")


def _plain(value, oracle):
    if isinstance(value, h5py.Reference):
        if not value:
            return None
        target = oracle[value]
        return (target.name, target[value].tolist()) if isinstance(value, h5py.RegionReference) else target.name
    if isinstance(value, h5py.Empty):
        return repr(value)
    if isinstance(value, np.ndarray | np.generic):
        if not value.dtype.hasobject and not value.dtype.names:
            return str(value.dtype), value.shape, value.tobytes()
        if value.dtype.names:
            return {name: _plain(value[name], oracle) for name in value.dtype.names}
        return value.shape, [_plain(item, oracle) for item in value.flat]
    return value


def contents(file):
    """All that libhdf5 finds, in comparable form: each path's value, and each attribute's by (path, name)."""
    found = {}

    def visit(path, node, ancestors):
        names = list(node.attrs)
        assert len(names) == len(node.attrs)
        found.update({(path, name): _plain(node.attrs[name], oracle) for name in names})
        found[path] = _plain(node[()], oracle) if isinstance(node, h5py.Dataset) else type(node).__name__
        if isinstance(node, h5py.Group) and node not in ancestors:
            names = list(node)
            assert len(names) == len(node)
            for name in names:
                link, inner = node.get(name, getlink=True), f"{path.rstrip('/')}/{name}"
                if isinstance(link, h5py.HardLink):
                    visit(inner, node[name], [*ancestors, node])
                else:
                    found[inner] = getattr(link, "filename", ""), link.path

    with h5py.File(file, "r") as oracle:
        visit("/", oracle["/"], [])
    return found


def _objects(oracle):
    nodes = [oracle["/"]]
    oracle.visititems(lambda _, node: nodes.append(node))
    return nodes


def assert_libhdf5_can_edit(file):
    """On a copy, libhdf5 adds to every object without harming any, and then takes the whole file apart."""
    copy, before = Memory(file.getvalue()), contents(file)
    with libhdf5(copy) as oracle:
        for node in _objects(oracle):
            node.attrs["probe"] = "text"
            if isinstance(node, h5py.Group):
                node["probe"] = np.arange(40)
    after = contents(copy)
    assert {key: after[key] for key in before} == before
    with libhdf5(copy) as oracle:
        for node in _objects(oracle):
            if isinstance(node, h5py.Dataset) and node.shape and node.maxshape[0] is None and node.dtype.kind != "S":
                rows, last = len(node), node[-1:]
                node.resize(rows + len(last), axis=0)
                node[rows:] = last
                assert _plain(node[rows:], oracle) == _plain(node[rows - len(last) : rows], oracle)
        for name in list(oracle):
            del oracle[name]
    assert [key for key in contents(copy) if isinstance(key, str)] == ["/"]


def _pointers(volume, raw, stored):
    if isinstance(stored, types.CompoundType):
        for _, offset, member in stored.members:
            yield from _pointers(volume, field_view(raw, offset, raw_dtype(member)), member)
    elif types.is_variable(stored):
        yield from ((at, index) for _, at, index in as_pointers(volume, raw).tolist() if at)


def survey(volume):
    """The blocks in use, each with its owner, and how many users each object has."""
    blocks, users, pointers = [], Counter([volume.superblock.root]), set()
    if volume.superblock.extension is not None:
        blocks += [(*block, "extension") for block in read_header(volume, volume.superblock.extension).blocks]
    for node in walk_hard_links(root(volume)):
        own = [*node.header.blocks, *node.attribute_list.blocks()]
        sources = [Attribute(volume, record) for record in node.attribute_records()]
        if node.kind == "group":
            own += node.links.blocks()
            users.update(link.address for link in node.all_links() if link.kind == HARD)
        elif node.kind == "dataset":
            sources.append(StoredDataset(node))
            own += sources[-1].storage_blocks()
        for source in sources:
            users.update([source.committed] if source.committed else [])
            if source.space.size and any(map(types.is_variable, types.parts(source.type))):
                pointers.update(_pointers(volume, source.read_raw(), source.type))
        blocks += [(*block, node.path) for block in own if block[1]]
    assert all(index in read_collection(volume, address)[1].live for address, index in pointers)
    return blocks + [(at, collection_size(volume, at), "collection") for at in {at for at, _ in pointers}], users


def audit(file, *, interrupted=False):
    """No byte has two owners, the free list being one, and link counts are right. Returns the bytes with no owner.

    An interrupted call may leave a count too high, which only leaks.
    """
    with Target.of(file).session.reading() as volume:
        blocks, users = survey(volume)
        end = volume.superblock.end
        listed = read_list(volume.store, volume.base, end)
        blocks += [(*extent, "free") for extent in struct.iter_unpack("<QQ", listed[24:-4])]
        blocks = sorted([(0, len(volume.superblock.encode()), "superblock"), *blocks], key=lambda block: block[:2])
        for block, following in zip(blocks, [*blocks[1:], (end, 0, "the end")]):
            assert block[0] + block[1] <= following[0], f"{block} overlaps {following}"
        for address, count in users.items():
            stored = read_header(volume, address).link_count
            assert stored >= count if interrupted else stored == count
        return end - sum(block[1] for block in blocks)
