"""`xarray.open_dataset(file, engine="h5lite")`. It hands xarray the stored values, lazily, and xarray decodes them.

Only xarray imports this module, through the entry point. No file stays open: each read opens it under the lock.
"""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, TypeVar

import numpy as np
import xarray
from xarray.backends import AbstractDataStore, BackendArray, BackendEntrypoint, StoreBackendEntrypoint
from xarray.backends.locks import SerializableLock
from xarray.core import indexing

from h5lite._conventions.netcdf import model
from h5lite._conventions.netcdf.attributes import is_characters
from h5lite._conventions.netcdf.dimensions import dimensions_in
from h5lite._conventions.netcdf.packing import FILL
from h5lite._conventions.netcdf.variables import Variable
from h5lite._errors import UnsupportedError
from h5lite._format import datatypes as types
from h5lite._format.cursor import from_text, to_text
from h5lite._format.dtypes import Array, DType
from h5lite._format.layout import Chunked
from h5lite._format.ragged import object_array
from h5lite._objects.nodes.node import Node, Path, join_path, resolve, split_path
from h5lite._objects.nodes.plain_values import decode, value_dtype
from h5lite._session.session import Session
from h5lite._storage.access import DEFAULT_ACCESS, Access, for_one_call
from h5lite._storage.location import locate
from h5lite._structures.volume import Volume
from h5lite._values.picks import Pick
from h5lite._values.view import read_picked

Result = TypeVar("Result")

_FILTERS = {1: "zlib", 2: "shuffle", 3: "fletcher32", 307: "bzip2", 32015: "zstd"}  # as netCDF4 names them
_HAVE_LEVELS = ("zlib", "bzip2", "zstd")


class _File:
    """It can be pickled, for Dask's workers."""

    def __init__(self, file: Any, access: Access | None, storage_options: Mapping[str, Any] | None) -> None:
        file = io.BytesIO(file) if isinstance(file, bytes | memoryview) else file
        self.location = locate(file).with_storage_options(storage_options)
        self._access = for_one_call(access or DEFAULT_ACCESS, True)
        self._turns = nullcontext() if self.location.file is None else SerializableLock()  # it has one position

    def look(self, path: Path, use: Callable[[Node], Result]) -> Result:
        def look(volume: Volume) -> Result:
            node = resolve(volume, path)
            with node.about:
                return use(node)

        with self._turns:
            return Session(self.location, self._access, read_only=True).read(look)


def _is_string(stored: types.StoredType) -> bool:
    return isinstance(stored, types.StringType) and not is_characters(stored)


def _dtype_of(stored: types.StoredType) -> DType:
    if _is_string(stored):
        return np.dtype(object, metadata={"element_type": str})
    dtype = value_dtype(stored)
    return np.dtype(dtype.descr, align=True) if dtype.names else dtype  # as netCDF4 lays records out


class _Elements(BackendArray):  # type: ignore[misc]
    def __init__(self, file: _File, variable: Variable) -> None:
        self._file, self._path, self._written = file, variable.node.path, variable.dataset.shape
        self.shape, self.dtype = variable.shape, _dtype_of(variable.type)

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: tuple[Any, ...]) -> Array:
        axes = [part if isinstance(part, np.ndarray) else range(size)[part] for part, size in zip(key, self.shape)]
        return self._file.look(self._path, lambda node: self._read_from(Variable(node, self.shape), Pick(tuple(axes))))

    def _read_from(self, variable: Variable, pick: Pick) -> Array:
        written = variable.dataset.shape
        has_room = len(written) == len(self._written) and all(np.greater_equal(written, self._written))
        if not has_room or _dtype_of(variable.type) != self.dtype:
            raise UnsupportedError("the variable has changed its shape or type since xarray opened it. Open it again")
        values = decode(variable.volume, read_picked(variable, pick), variable.type, text=True)
        if _is_string(variable.type) and values.dtype.kind == "S":
            values = object_array(list(map(to_text, values.reshape(-1).tolist())), values.shape)
        return values.astype(self.dtype, copy=False).reshape(pick.shape)


def _attributes(node: Node) -> dict[str, Any]:
    """Bytes that aren't UTF-8 are replaced, since xarray's writers couldn't store them."""
    return {
        name: from_text(value).decode("utf-8", "replace") if isinstance(value, str) else value
        for name, value in model.attributes_of(node).items()
    }


def _stored_dtype(variable: Variable) -> Any:
    stored = variable.type
    if not isinstance(stored, types.EnumType) or types.is_boolean(stored):
        return str if _is_string(stored) else _dtype_of(stored)
    name = model.type_name(variable) or f"{variable.node.path[-1]}_t"
    return np.dtype(value_dtype(stored), metadata={"enum": dict(zip(stored.labels, stored.codes)), "enum_name": name})


def _storage(variable: Variable, dimensions: tuple[str, ...]) -> dict[str, Any]:
    """The part of the encoding that `to_netcdf` uses to store the variable as it was."""
    storage: dict[str, Any] = dict.fromkeys([*_FILTERS.values(), "szip", "blosc"], False) | {"complevel": 0}
    for step in variable.dataset.filters:
        if name := _FILTERS.get(step.id):
            storage[name] = True
        if name in _HAVE_LEVELS and step.params:
            storage["complevel"] = step.params[0]
    layout = variable.dataset.layout
    if not isinstance(layout, Chunked):
        return storage | {"contiguous": True, "chunksizes": None}
    preferred = dict(zip(dimensions, layout.shape))
    return storage | {"contiguous": False, "chunksizes": layout.shape, "preferred_chunks": preferred}


def _variable(file: _File, variable: Variable) -> xarray.Variable:
    dimensions, attributes = model.dimension_names(variable), _attributes(variable.node)
    if is_characters(variable.type) and FILL in attributes:
        attributes[FILL] = np.bytes_(variable.node.require_attribute(FILL).data)
    encoding = {"dtype": _stored_dtype(variable), **_storage(variable, dimensions)}
    if "least_significant_digit" in attributes:
        encoding["least_significant_digit"] = attributes.pop("least_significant_digit")
    encoding |= {"source": file.location.path or file.location.label, "original_shape": variable.shape}
    return xarray.Variable(dimensions, indexing.LazilyIndexedArray(_Elements(file, variable)), attributes, encoding)


class _Group(AbstractDataStore):  # type: ignore[misc]
    """All that describes a group, taken in one look."""

    def __init__(self, file: _File, group: Node) -> None:
        self._variables = {name: _variable(file, variable) for name, variable in model.variables_in(group).items()}
        self._attributes = _attributes(group)
        self._unlimited = {dimension.name for dimension in dimensions_in(group) if dimension.is_unlimited}

    def get_variables(self) -> dict[str, xarray.Variable]:
        return self._variables

    def get_attrs(self) -> dict[str, Any]:
        return self._attributes

    def get_encoding(self) -> dict[str, Any]:
        return {"unlimited_dims": self._unlimited}


def _open(
    source: Any,
    groups: Callable[[Node], list[Node]],
    *,
    group: str | None = None,
    access: Access | None = None,
    storage_options: Mapping[str, Any] | None = None,
    **decoding: Any,
) -> dict[str, xarray.Dataset]:
    """The groups' datasets, named from the root, or relative to `group` if that is given."""
    file, top = _File(source, access, storage_options), split_path(group or "")
    stores = file.look(top, lambda node: {each.path: _Group(file, each) for each in groups(node)})
    datasets = {}
    for path, store in stores.items():
        name = ("/".join(path[len(top) :]) or ".") if group else join_path(path)
        datasets[name] = StoreBackendEntrypoint().open_dataset(store, **decoding)
    return datasets


class H5liteBackend(BackendEntrypoint):  # type: ignore[misc]
    description = "Open netCDF-4 files and URLs with h5lite, which needs no HDF5 library"
    supports_groups = True
    open_dataset_parameters = (
        "filename_or_obj",
        "mask_and_scale",
        "decode_times",
        "concat_characters",
        "decode_coords",
        "drop_variables",
        "use_cftime",
        "decode_timedelta",
        "group",
        "access",
        "storage_options",
    )

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        """xarray asks its own engines first."""
        return str(filename_or_obj).endswith((".nc", ".nc4", ".h5", ".hdf5"))

    def open_dataset(self, filename_or_obj: Any, **options: Any) -> xarray.Dataset:
        return _open(filename_or_obj, lambda node: [node], **options).popitem()[1]

    def open_groups_as_dict(self, filename_or_obj: Any, **options: Any) -> dict[str, xarray.Dataset]:
        return _open(filename_or_obj, model.groups_under, **options)

    def open_datatree(self, filename_or_obj: Any, **options: Any) -> xarray.DataTree:
        return xarray.DataTree.from_dict(self.open_groups_as_dict(filename_or_obj, **options))
