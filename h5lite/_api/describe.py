"""The verbs that describe what is in a file."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from h5lite._api.globs import glob
from h5lite._api.target import FileLike, Name, Target, checked_text
from h5lite._display.info import DatasetInfo, inspect
from h5lite._display.progress import showing, stored_bytes
from h5lite._display.tree import Tree, draw
from h5lite._errors import FormatError
from h5lite._objects.nodes.node import Node, join_path, root
from h5lite._structures.volume import NotHDF5Error, Volume
from h5lite._values.datatype import Datatype
from h5lite._values.groups import descriptions
from h5lite._values.groups.attribute_reader import attribute_names
from h5lite._values.lookup import is_leaf, member_count, shown_names, with_view


def h5_ls(
    file: FileLike,
    name: Name = "/",
    *,
    match: str | None = None,
    recursive: bool = True,
    full_names: bool = False,
    scales: bool = False,
) -> list[str]:
    """List what is in a group, sorted. The names are relative to it, or with `full_names` start at the root.

    `match` keeps the names that fit a pattern, in which `*`, `?` and `[a-z]` stay within one level, and `**` is any
    number of levels. `scales` also lists the bookkeeping, such as the datasets that hold row names.

    >>> h5_ls("example.h5")
    ['cars', 'matrix', 'run', 'run/seed']
    >>> h5_ls("example.h5", match="*/se*")
    ['run/seed']
    """
    if not isinstance(match, str | None):
        raise TypeError(f"`match` is a pattern such as 'runs/*/config', not a {type(match).__name__}")

    def listing(node: Node) -> list[str]:
        depth = len(node.path)
        if match is None:
            paths = descriptions.list_paths(node, recursive, scales)
        else:
            paths = (path for path in glob(node, match, scales) if recursive or len(path) == depth + 1)
        return sorted([join_path(path) if full_names else "/".join(path[depth:]) for path in paths])

    return Target.of(file).look(name, None, listing)


def h5_str(file: FileLike, name: Name = "/", *, attrs: bool = True, members: bool = True, scales: bool = False) -> Tree:
    """Draw an object and all below it as a tree, with stored types and shapes.

    `attrs` shows attributes (@), `members` a table's columns ($), and `scales` the bookkeeping.

    >>> h5_str("example.h5", "cars")
    cars <compound[2] × 3>
    ├── $hp <uint8>
    └── $mass <float64>
    """
    from h5lite._display.notebook import notebook_view
    from h5lite._display.outline import Outliner, Shown

    target, shown = Target.of(file), Shown(attrs, members, scales)

    def title(node: Node) -> str:
        return "/".join(node.path) or "/"

    outline = target.look(name, None, lambda node: Outliner(shown).item(node, title(node)))
    return draw(outline, lambda: target.look(name, None, lambda node: notebook_view(node, title(node), shown)))


def _is(file: FileLike, name: Name, attr: str | None, test: Callable[[Node], bool]) -> bool:
    def found(node: Node) -> bool:
        return (attr is None or node.attribute_list.find(attr) is not None) and test(node)

    target = Target.of(file)
    if attr is not None:
        checked_text(attr, "attr", target.session)
    try:
        return target.look_if_there(name, found, False)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, NotHDF5Error):
        return False


def h5_exists(file: FileLike, name: Name = "/", attr: str | None = None, *, assert_: bool = False) -> bool:
    """Tell whether an object or an attribute exists. A missing file, or one that isn't HDF5, gives False.

    With `assert_`, the reason is raised instead.

    >>> h5_exists("example.h5", "matrix", "unit"), h5_exists("nowhere.h5")
    (True, False)
    """
    if assert_:
        return Target.of(file).look(name, attr, lambda node: attr is None or bool(node.require_attribute(attr)))
    return _is(file, name, attr, lambda node: True)


def h5_is_group(file: FileLike, name: Name, attr: str | None = None) -> bool:
    """Tell whether the name is a group. An attribute never is.

    >>> h5_is_group("example.h5", "run")
    True
    """
    return _is(file, name, attr, lambda node: descriptions.is_container(node, attr))


def h5_is_dataset(file: FileLike, name: Name, attr: str | None = None) -> bool:
    """Tell whether the name is a dataset. An attribute counts as one.

    >>> h5_is_dataset("example.h5", "run")
    False
    """
    return _is(file, name, attr, lambda node: attr is not None or is_leaf(node))


def h5_names(file: FileLike, name: Name = "/", attr: str | None = None) -> list[str]:
    """Return a group's members, the columns of a frame or matrix, or a vector's labels. A missing label is None.

    >>> h5_names("example.h5", "cars")
    ['hp', 'mass']
    """

    def names(node: Node) -> list[Any]:
        if descriptions.is_container(node, attr):
            return shown_names(node)
        return [None if label is None else str(label) for label in with_view(node, attr, lambda view: view.names())]

    return Target.of(file).look(name, attr, names)


def h5_attr_names(file: FileLike, name: Name = "/") -> list[str]:
    """Return the names of an object's attributes, without the bookkeeping.

    >>> h5_attr_names("example.h5", "matrix")
    ['unit']
    """
    return Target.of(file).look(name, None, attribute_names)


def h5_dim(file: FileLike, name: Name, attr: str | None = None) -> tuple[int, ...]:
    """Return the shape of what `h5_read` would give: (rows, columns) for a frame, and () for a scalar.

    >>> h5_dim("example.h5", "cars")
    (3, 2)
    """
    return Target.of(file).look(name, attr, lambda node: with_view(node, attr, lambda view: view.shape))


def h5_length(file: FileLike, name: Name, attr: str | None = None) -> int:
    """Count an array's elements, a frame's columns or a group's members. None has none.

    >>> h5_length("example.h5", "matrix")
    6
    """

    def length(node: Node) -> int:
        if descriptions.is_container(node, attr):
            return member_count(node)
        return with_view(node, attr, lambda view: view.length)

    return Target.of(file).look(name, attr, length)


def h5_typeof(file: FileLike, name: Name, attr: str | None = None) -> str:
    """Name the stored type: "uint8", "float64", "utf8[6]", "utf8", "compound[3]", "enum", "null" and so on.

    >>> h5_typeof("example.h5", "matrix", "unit")
    'utf8[3]'
    """
    return Target.of(file).look(name, attr, lambda node: descriptions.type_name_of(node, attr))


def h5_class(file: FileLike, name: Name, attr: str | None = None) -> str:
    """Name the class of what `h5_read` would give, without reading an array's elements.

    >>> h5_class("example.h5", "cars")
    'DataFrame'
    """
    return Target.of(file).look(name, attr, lambda node: descriptions.class_of(node, attr))


def h5_dimnames(file: FileLike, name: Name) -> list[list[Any] | None]:
    """Return the labels of each axis, or None for an axis that has none.

    >>> h5_dimnames("example.h5", "cars")
    [['Beetle', 'Mini', 'Panda'], ['hp', 'mass']]
    """
    return Target.of(file).look(name, None, lambda node: with_view(node, None, lambda view: view.dimnames()))


def h5_datatype(file: FileLike, name: Name, attr: str | None = None) -> Datatype:
    """Describe the stored type in full. The result, passed as `as_`, writes the same type again.

    >>> h5_datatype("example.h5", "matrix", "unit")
    Datatype(utf8[3], padding='nullterm')
    """
    return Target.of(file).look(name, attr, lambda node: descriptions.datatype_of(node, attr))


def h5_inspect(file: FileLike, name: Name) -> DatasetInfo:
    """Describe how a dataset is stored: its layout, chunks, filters and sizes.

    >>> h5_inspect("example.h5", "cars").filters
    ['shuffle', 'gzip-5']
    """
    return Target.of(file).look(name, None, inspect)


def h5_dump(
    file: FileLike, name: Name = "/", attr: str | None = None, *, header_only: bool = False, properties: bool = False
) -> str:
    """Return HDF5's own text form (DDL), as h5dump prints it. For a large file use `h5lite dump`, which streams.

    `header_only` leaves out the data, and `properties` adds the storage details.

    >>> print(h5_dump("example.h5", "run/seed", header_only=True))
    HDF5 "example.h5" {
    DATASET "/run/seed" {
       DATATYPE  H5T_STD_U8LE
       DATASPACE  SCALAR
    }
    }
    <BLANKLINE>
    """
    from h5lite._display.ddl.dump import dump_text

    target = Target.of(file)
    path, label = target.path(name), target.session.location.label
    return target.session.read(
        lambda volume: dump_text(volume, label, path, attr, header_only=header_only, properties=properties)
    )


class Problem(NamedTuple):
    """One fault that `h5_check` found.

    >>> for path, message in h5_check("example.h5"):
    ...     print(path, message)
    """

    path: str
    message: str


def h5_check(file: FileLike) -> list[Problem]:
    """Read everything in a file, and list each bad checksum, structure or chunk. A sound file gives [].

    >>> h5_check("example.h5")
    []
    """
    from h5lite._objects.hierarchy.check import find_problems

    def check(volume: Volume) -> list[Problem]:
        bar.estimate = lambda: stored_bytes(root(volume))
        return [Problem(*found) for found in find_problems(volume)]

    try:
        with showing("h5_check", None) as bar:
            return Target.of(file).session.read(check)
    except FormatError as error:
        if isinstance(error, NotHDF5Error):
            raise
        return [Problem("/", error._cause)]
