"""Store dicts, arrays and DataFrames in ordinary HDF5, and get exactly that back.

`h5_write(data, file, name)` and `h5_read(file, name)` are the two to know. The interface is that of R's h5lite.
Only the names in `__all__` are public. Each is loaded when it is first used, so importing the package is cheap.
"""

import importlib as _importlib
import typing as _typing

__all__ = [
    "Access",
    "Compression",
    "ConversionError",
    "Dataset",
    "DatasetInfo",
    "Datatype",
    "ExistsError",
    "File",
    "FileMarkedInUseError",
    "FormatError",
    "Group",
    "H5Error",
    "H5Warning",
    "LockError",
    "NotADatasetError",
    "NotAGroupError",
    "NotFoundError",
    "Problem",
    "Reference",
    "Tree",
    "UnsupportedError",
    "h5_append",
    "h5_attr_names",
    "h5_attrs",
    "h5_check",
    "h5_class",
    "h5_clear",
    "h5_compression",
    "h5_copy",
    "h5_create_dataset",
    "h5_create_file",
    "h5_create_group",
    "h5_datatype",
    "h5_delete",
    "h5_dim",
    "h5_dimnames",
    "h5_dump",
    "h5_exists",
    "h5_inspect",
    "h5_is_dataset",
    "h5_is_group",
    "h5_length",
    "h5_link",
    "h5_ls",
    "h5_move",
    "h5_names",
    "h5_open",
    "h5_read",
    "h5_repack",
    "h5_resize",
    "h5_str",
    "h5_threads",
    "h5_typeof",
    "h5_write",
]

if _typing.TYPE_CHECKING:
    from h5lite._api.change import h5_append, h5_create_dataset, h5_resize
    from h5lite._api.dataset import Dataset
    from h5lite._api.describe import (
        Problem,
        h5_attr_names,
        h5_check,
        h5_class,
        h5_datatype,
        h5_dim,
        h5_dimnames,
        h5_dump,
        h5_exists,
        h5_inspect,
        h5_is_dataset,
        h5_is_group,
        h5_length,
        h5_ls,
        h5_names,
        h5_str,
        h5_typeof,
    )
    from h5lite._api.file import File, h5_open
    from h5lite._api.group import Group
    from h5lite._api.organise import (
        h5_clear,
        h5_copy,
        h5_create_file,
        h5_create_group,
        h5_delete,
        h5_link,
        h5_move,
        h5_repack,
    )
    from h5lite._api.read import h5_attrs, h5_read, h5_threads
    from h5lite._api.write import h5_write
    from h5lite._display.info import DatasetInfo
    from h5lite._display.tree import Tree
    from h5lite._errors import (
        ConversionError,
        ExistsError,
        FileMarkedInUseError,
        FormatError,
        H5Error,
        H5Warning,
        LockError,
        NotADatasetError,
        NotAGroupError,
        NotFoundError,
        UnsupportedError,
    )
    from h5lite._filters.compression import Compression, h5_compression
    from h5lite._objects.nodes.references import Reference
    from h5lite._storage.access import Access
    from h5lite._values.datatype import Datatype
else:
    _HOMES = {
        "._api.change": "h5_append h5_create_dataset h5_resize",
        "._api.dataset": "Dataset",
        "._api.describe": "Problem h5_attr_names h5_check h5_class h5_datatype h5_dim h5_dimnames h5_dump h5_exists "
        "h5_inspect h5_is_dataset h5_is_group h5_length h5_ls h5_names h5_str h5_typeof",
        "._api.file": "File h5_open",
        "._api.group": "Group",
        "._api.organise": "h5_clear h5_copy h5_create_file h5_create_group h5_delete h5_link h5_move h5_repack",
        "._api.read": "h5_attrs h5_read h5_threads",
        "._api.write": "h5_write",
        "._display.info": "DatasetInfo",
        "._display.tree": "Tree",
        "._errors": "ConversionError ExistsError FileMarkedInUseError FormatError H5Error H5Warning LockError "
        "NotADatasetError NotAGroupError NotFoundError UnsupportedError",
        "._filters.compression": "Compression h5_compression",
        "._objects.nodes.references": "Reference",
        "._storage.access": "Access",
        "._values.datatype": "Datatype",
    }
    _HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

    def __getattr__(name):
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(_importlib.import_module(_HOME_OF[name], __name__), name)
        return value

    def __dir__():
        return __all__
