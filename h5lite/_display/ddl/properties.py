"""How a file and its datasets were created: the SUPER_BLOCK production, and layouts, filters and fill values."""

from __future__ import annotations

from math import prod

import numpy as np

from h5lite._display.ddl import regions
from h5lite._display.ddl.context import Context
from h5lite._display.ddl.printer import Printer
from h5lite._display.ddl.spelling import plain, quoted
from h5lite._display.ddl.targets import speller
from h5lite._display.ddl.types import listed
from h5lite._errors import damaged
from h5lite._format import datatypes as types
from h5lite._format.dataspace import Region
from h5lite._format.dtypes import raw_dtype
from h5lite._format.filters import Filter
from h5lite._format.header import Kind
from h5lite._format.layout import Chunked, Compact, Contiguous, Virtual
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.flat_reader import external_files
from h5lite._objects.datasets.virtual import mappings_of
from h5lite._structures.extension import file_space, tree_ranks
from h5lite._structures.volume import Volume

_STRATEGIES = dict(enumerate(f"H5F_FSPACE_STRATEGY_{name}" for name in ("FSM_AGGR", "PAGE", "AGGR", "NONE")))
_FILL_TIMES = dict(enumerate(f"H5D_FILL_TIME_{name}" for name in ("ALLOC", "NEVER", "IFSET")))
_ALLOCATIONS = dict(enumerate(f"H5D_ALLOC_TIME_{name}" for name in ("DEFAULT", "EARLY", "LATE", "INCR")))
_DEFLATE, _SHUFFLE, _FLETCHER32, _SZIP, _NBIT, _SCALE_OFFSET = range(1, 7)
_FILTER_LINES = {
    _DEFLATE: "COMPRESSION DEFLATE {{ LEVEL {} }}",
    _SHUFFLE: "PREPROCESSING SHUFFLE",
    _FLETCHER32: "CHECKSUM FLETCHER32",
    _NBIT: "COMPRESSION NBIT",
    _SCALE_OFFSET: "COMPRESSION SCALEOFFSET {{ MIN BITS {} }}",
}
# Each field, with the bits of szip's options that choose its value, in order of precedence.
_SZIP_FIELDS = {
    "MODE": {2: "HARDWARE", 1: "K13"},
    "CODING": {4: "ENTROPY", 32: "NEAREST NEIGHBOUR"},
    "BYTE_ORDER": {8: "LSB", 16: "MSB"},
    "HEADER": {128: "RAW"},
}
_MOST_PARAMS = 20  # that h5dump shows


def print_superblock(out: Printer, volume: Volume) -> None:
    ranks, space = tree_ranks(volume), file_space(volume)
    fields = {
        "SUPERBLOCK_VERSION": volume.superblock.version,
        **dict.fromkeys(["FREELIST_VERSION", "SYMBOLTABLE_VERSION", "OBJECTHEADER_VERSION"], 0),  # the only ones
        "OFFSET_SIZE": volume.widths.offsets,
        "LENGTH_SIZE": volume.widths.lengths,
        "BTREE_RANK": ranks.group_node,
        "BTREE_LEAF": ranks.group_leaf,
        "ISTORE_K": ranks.chunk_node,
        "FILE_SPACE_STRATEGY": _STRATEGIES.get(space.strategy, "Unknown strategy"),
        "FREE_SPACE_PERSIST": str(space.persist).upper(),
        "FREE_SPACE_SECTION_THRESHOLD": space.threshold,
        "FILE_SPACE_PAGE_SIZE": space.page_size,
    }
    with out.block("SUPER_BLOCK"):
        for name, value in fields.items():
            out.line(f"{name} {value}")
        out.lines_in("USER_BLOCK", f"USERBLOCK_SIZE {volume.base}")


def print_properties(context: Context, dataset: StoredDataset) -> None:
    out, fill, is_virtual = context.out, dataset.fill, isinstance(dataset.layout, Virtual)
    with out.block("STORAGE_LAYOUT"):
        _print_layout(out, dataset)
    if not is_virtual:
        with out.block("FILTERS"):
            for step in dataset.filters:
                _print_filter(out, step)
            if not dataset.filters:
                out.line("NONE")
    with out.block("FILLVALUE"):
        out.line(f"FILL_TIME {_FILL_TIMES.get(fill.when, fill.when)}")
        out.line("VALUE  " + _fill_value(context, dataset, fill.value))
    if not is_virtual:
        out.lines_in("ALLOCATION_TIME", _ALLOCATIONS.get(fill.allocation, str(fill.allocation)))


def _fill_value(context: Context, dataset: StoredDataset, value: bytes | None) -> str:
    if not value:
        is_defined = value is not None and dataset.node.header.find(Kind.FILL)  # files before HDF5 1.6 lack it
        return "H5D_FILL_VALUE_DEFAULT" if is_defined else "H5D_FILL_VALUE_UNDEFINED"
    if len(value) != dataset.type.size:
        raise damaged("a fill value doesn't match its dataset's type", dataset.node.address)
    raw = np.frombuffer(value, raw_dtype(dataset.type))
    return speller(context, dataset.volume).spell(raw, dataset.type, context.out.level)[0]


def _size_in_c(stored: types.StoredType) -> int:
    """What h5dump's compression ratio counts for an element: for variable-length data, only the pointer."""
    if types.is_variable(stored):
        return 16 if isinstance(stored, types.SequenceType) else 8
    if isinstance(stored, types.ArrayType):
        return _size_in_c(stored.base) * prod(stored.shape)
    members = stored.members if isinstance(stored, types.CompoundType) else ()
    return stored.size + sum(_size_in_c(member.type) - member.type.size for member in members)


def _print_layout(out: Printer, dataset: StoredDataset) -> None:
    layout, size = dataset.layout, sum(size for _, size in dataset.data_blocks())
    if isinstance(layout, Chunked):
        ratio = dataset.space.size * _size_in_c(dataset.type) / size if size else 0
        out.line(f"CHUNKED ( {listed(layout.shape)} )")
        out.line(f"SIZE {size} ({ratio:.3f}:1 COMPRESSION)" if dataset.filters else f"SIZE {size}")
    elif isinstance(layout, Compact):
        out.line("COMPACT")
        out.line(f"SIZE {len(layout.data)}")
    elif isinstance(layout, Contiguous):
        out.line("CONTIGUOUS")
        if dataset.external_files is None:
            out.line(f"SIZE {size}")
            out.line(f"OFFSET {'HADDR_UNDEF' if layout.address is None else dataset.volume.base + layout.address}")
        else:
            files = external_files(dataset.volume, dataset.external_files)
            out.lines_in("EXTERNAL", *[f"FILENAME {plain(name)} SIZE {n} OFFSET {at}" for name, at, n in files])
    else:
        _print_mappings(out, dataset)


def _print_mappings(out: Printer, dataset: StoredDataset) -> None:
    for number, mapping in enumerate(mappings_of(dataset)):
        out.line(f"MAPPING {number} {{ ")
        with out.braces():
            with out.block("VIRTUAL"):
                _print_selection(out, mapping.target)
            with out.block("SOURCE"):
                out.line(f"FILE {quoted(mapping.file)}")
                out.line(f"DATASET {quoted(mapping.dataset)}")
                _print_selection(out, mapping.source)


def _print_selection(out: Printer, region: Region) -> None:
    if region.kind in ("all", "none"):
        out.line(f"SELECTION {region.kind.upper()}")
        return
    stripes = regions.regular_stripes(region)
    hyperslab = "REGULAR_HYPERSLAB" if stripes else "IRREGULAR_HYPERSLAB"
    out.line(f"SELECTION {'POINT' if region.points else hyperslab} {{ ")
    with out.braces():
        for keyword, numbers in zip(("START", "STRIDE", "COUNT", "BLOCK"), zip(*stripes)):
            out.line(f"{keyword} ({listed(numbers, ',')})")
        if not stripes:
            out.line()
            with out.indented(-1):
                out.add_list(regions.item_texts(region))


def _print_filter(out: Printer, step: Filter) -> None:
    first, second, *_ = (*step.params, 0, 0)
    if step.id in _FILTER_LINES:
        out.line(_FILTER_LINES[step.id].format(first))
    elif step.id == _SZIP:
        chosen = {field: [name for bit, name in names.items() if first & bit] for field, names in _SZIP_FIELDS.items()}
        fields = [f"{field} {names[0]}" for field, names in chosen.items() if names]
        out.lines_in("COMPRESSION SZIP", f"PIXELS_PER_BLOCK {second}", *fields)
    else:
        signed = np.array(step.params[:_MOST_PARAMS], np.uint32).view(np.int32).tolist()
        comment = [f"COMMENT {plain(step.name)}"] if step.name else []
        params = [f"PARAMS {{ {listed(signed, ' ')} }}"] if signed else []
        out.lines_in("USER_DEFINED_FILTER", f"FILTER_ID {step.id}", *comment, *params)
