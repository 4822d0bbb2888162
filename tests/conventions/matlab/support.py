"""MATLAB v7.3 files, laid out here with h5py as MATLAB lays them out."""

import itertools
from contextlib import contextmanager
from dataclasses import dataclass, field

import h5py
import numpy as np

HEADER = b"MATLAB 7.3 MAT-file, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM"
CUBE = np.arange(24.0).reshape(2, 3, 4)
ONE = np.ones((1, 1))
TAG = 0xDD000000
_CLASSES = {"float64": "double", "float32": "single", "bool": "logical", "complex128": "double"}
_NUMBERS = itertools.count()


@dataclass(eq=False)
class Object:
    """With `custom`, the class chose what to save. `added` are its dynamic properties."""

    class_name: str
    properties: dict
    custom: bool = False
    added: dict = field(default_factory=dict)


@dataclass
class Objects:
    rows: list


@dataclass
class Members:
    """An array of an enumeration's members."""

    names: list
    codes: np.ndarray


def mark(node, name, **more):
    node.attrs.update(MATLAB_class=np.bytes_(name), **more)
    return node


def cell(*rows):
    items = np.empty((len(rows), len(rows[0]) if rows else 0), object)
    for row, column in np.ndindex(items.shape):
        items[row, column] = rows[row][column]
    return items


def column(*numbers, dtype=float):
    return np.array(numbers, dtype).reshape(-1, 1)


def string(*rows):
    texts = cell(*rows)
    units = [None if text is None else text.encode("utf-16-le", "surrogatepass") for text in texts.ravel("F")]
    lengths = [2**64 - 1 if text is None else len(text) // 2 for text in units]
    data = b"".join(filter(None, units))
    words = np.frombuffer(data + bytes(-len(data) % 8), "<u8").tolist()
    return Object("string", {"any": np.array([[1, 2, *texts.shape, *lengths, *words]], "u8")}, custom=True)


def datetime(milliseconds, zone=""):
    return Object("datetime", {"data": np.atleast_2d(milliseconds), "tz": zone})


def duration(milliseconds):
    return Object("duration", {"millis": np.atleast_2d(milliseconds), "fmt": "s"})


def categorical(labels, codes, ordinal=False):
    properties = {"categoryNames": cell(labels).T, "codes": np.array(codes, "u1"), "isOrdinal": np.array([[ordinal]])}
    return Object("categorical", properties)


def table(variables, rows, row_names=(), **notes):
    sizes = {"nrows": ONE * rows, "nvars": ONE * len(variables), "rownames": cell(row_names).T}
    data = {"data": cell(list(variables.values())), "varnames": cell(list(variables))}
    return Object("table", data | sizes | {"props": {"Description": "", **notes}})


def timetable(variables, rows, times):
    data = {"data": cell(list(variables.values())), "varNames": cell(list(variables)), "numRows": ONE * rows}
    return Object("timetable", {"any": data | {"rowTimes": times, "dimNames": cell(["Time", "Variables"])}}, True)


def mapping(keys, values):
    return Object("containers.Map", {"serialization": {"keys": cell(keys), "values": cell(values)}})


class Mat:
    """A tuple stands for a char matrix, a list of dicts for a struct array, and an array of objects for a cell."""

    def __init__(self, file):
        self.file, self.defaults = file, {}
        self._objects, self._names, self._classes, self._is_inside = [], [], [], False

    def put(self, group, name, value):
        if isinstance(value, Object | Objects):
            return self._put_pointer(group, name, cell(*getattr(value, "rows", [[value]])))
        if isinstance(value, Members):
            names = column(*(_number(self._names, name) for name in value.names), dtype="u4")
            fields = {"EnumerationInstanceTag": column(TAG, dtype="u4"), "ValueNames": names}
            node = self.put(group, name, fields | {"ValueIndices": value.codes.astype("u4")})
            return node if self._is_inside else mark(node, "Colour", MATLAB_object_decode=3)
        if isinstance(value, dict | list):
            return self._put_struct(group, name, value)
        if hasattr(value, "tocsc"):
            return _put_sparse(group, name, value.tocsc())
        return self._put_array(group, name, value)

    def _put_array(self, group, name, value):
        is_text = isinstance(value, str | tuple)
        if is_text:
            value = np.array([np.frombuffer(row.encode("utf-16-le"), "u2") for row in np.atleast_1d(value)])
        kind = "char" if is_text else _CLASSES.get(value.dtype.name, value.dtype.name).replace("object", "cell")
        if not value.size:
            return mark(group.create_dataset(name, data=np.array(value.shape, "u8")), kind, MATLAB_empty=np.uint8(1))
        if kind == "cell":
            return mark(self._put_referenced(group, name, value), kind)
        return mark(group.create_dataset(name, data=_stored(value).T), kind)

    def _put_referenced(self, group, name, items):
        store, cells = self.file.require_group("#refs#"), np.empty(items.shape, h5py.ref_dtype)
        for at in np.ndindex(items.shape):
            cells[at] = self.put(store, str(next(_NUMBERS)), items[at]).ref
        return group.create_dataset(name, data=cells.T)

    def _put_struct(self, group, name, value):
        fields = value if isinstance(value, dict) else value[0]
        node, names = mark(group.create_group(name), "struct"), np.empty(len(fields), h5py.vlen_dtype("S1"))
        for at, own in enumerate(fields):
            names[at] = np.frombuffer(own.encode(), "S1")
            if isinstance(value, dict):
                self.put(node, own, value[own])
            else:
                self._put_referenced(node, own, cell([item[own] for item in value]))
        if fields:
            node.attrs["MATLAB_fields"] = names
        return node

    def _put_pointer(self, group, name, objects):
        numbers, kind = [_number(self._objects, each) for each in objects.ravel("F")], objects.flat[0].class_name
        words = np.array([[TAG, 2, *objects.shape, *numbers, _number(self._classes, kind)]], "u4")
        node = group.create_dataset(name, data=words)
        return mark(node, "uint32") if self._is_inside else mark(node, kind, MATLAB_object_decode=3)

    def finish(self):
        """Write the subsystem. The list of objects grows as their properties are written."""
        self._is_inside, store, cells = True, self.file.require_group("#refs#"), []
        listed, blocks, added = [0] * 6, {True: [[0]], False: [[0]]}, [[0]]
        for number, each in enumerate(self._objects, 1):
            block = [len(each.properties)]
            for name, value in each.properties.items():
                block += [_number(self._names, name), 1, len(cells)]
                cells.append(self.put(store, str(next(_NUMBERS)), value).ref)
            places = [len(blocks[True]), 0] if each.custom else [0, len(blocks[False])]
            listed += [_number(self._classes, each.class_name), 0, 0, *places, number]
            blocks[each.custom].append(block)
            described = [{"DynamicName_": name, "DynamicValue_": value} for name, value in each.added.items()]
            added.append([len(described), *(_number(self._objects, Object("meta.Dynamic", own)) for own in described)])
        defaults = cell([{}, *(self.defaults.get(name, {}) for name in self._classes)]).T
        catalog = self._catalog([_padded(blocks[True]), listed, _padded(blocks[False]), _padded(added)])
        around = [self.put(store, str(next(_NUMBERS)), value).ref for value in (catalog, ONE[:0], defaults)]
        references = np.array([[*around[:2], *cells, around[2]]], h5py.ref_dtype)
        mark(self.file.create_dataset("#subsystem#/MCOS", data=references), "FileWrapper__")

    def _catalog(self, regions):
        classes = [0] * 4
        for package, _, name in (name.rpartition(".") for name in self._classes):
            classes += [(package and _number(self._names, package)) or 0, _number(self._names, name), 0, 0]
        names = "".join(f"{name}\0" for name in self._names).encode()
        parts = [names + bytes(-len(names) % 8), *(np.array(words, "<u4").tobytes() for words in (classes, *regions))]
        offsets = (40 + np.cumsum(list(map(len, parts)))).tolist()
        header = np.array([2, len(self._names), *offsets, 0, 0], "<u4").tobytes()
        return np.frombuffer(header + b"".join(parts), "u1").reshape(-1, 1)


def _number(known, item):
    if item not in known:
        known.append(item)
    return known.index(item) + 1


def _padded(blocks):
    return [word for block in blocks for word in (*block, *[0] * (len(block) % 2))]


def _stored(numbers):
    return np.ascontiguousarray(numbers).view(
        {"b": "u1", "c": [("real", "f8"), ("imag", "f8")]}.get(numbers.dtype.kind, numbers.dtype)
    )


def _put_sparse(group, name, matrix):
    node = mark(group.create_group(name), _CLASSES[matrix.dtype.name], MATLAB_sparse=np.uint64(matrix.shape[0]))
    node["jc"] = matrix.indptr.astype("u8")
    if matrix.nnz:
        node["ir"], node["data"] = matrix.indices.astype("u8"), _stored(matrix.data)
    return node


@contextmanager
def new_mat(file):
    with h5py.File(file, "w", userblock_size=512) as oracle:
        yield (mat := Mat(oracle))
        if mat._objects or mat._names:
            mat.finish()
    with open(file, "r+b") as raw:
        raw.write(HEADER)


def save(file, **variables):
    with new_mat(file) as mat:
        for name, value in variables.items():
            mat.put(mat.file, name, value)
    return file
