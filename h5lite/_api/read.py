"""The verbs that read values."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from h5lite._api.subscript import reads_as_table
from h5lite._api.target import FileLike, Name, Target, about_attribute
from h5lite._display.progress import showing, stored_bytes
from h5lite._errors import About, damaged
from h5lite._format.dataspace import Region
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.nodes import selection as select
from h5lite._objects.nodes.node import Node
from h5lite._objects.nodes.references import Reference
from h5lite._runtime.workers import set_thread_count, thread_count
from h5lite._structures.volume import Volume
from h5lite._values.choices import Scope
from h5lite._values.groups.attribute_reader import read_attributes
from h5lite._values.groups.reader import Reader, Request
from h5lite._values.lookup import is_leaf, with_view
from h5lite._values.picks import Pick, Window
from h5lite._values.view import SKIPPED, View

if TYPE_CHECKING:
    from h5lite._values.queries.search import Query


def h5_read(
    file: FileLike,
    name: Name | Iterable[Name] = "/",
    attr: str | None = None,
    *,
    as_: Any = "auto",
    start: int | tuple[int, ...] | None = None,
    count: int | None = None,
    columns: Iterable[Any] | None = None,
    where: str | None = None,
    params: Mapping[str, Any] | None = None,
    progress: bool | None = None,
) -> Any:
    """Read an object, or a part of it, as a plain value. A group comes back as a dict.

    file: a path, a binary file object, an open `File`, or an fsspec URL.
    name: a path in the file, or a `Reference`. A list of names gives a dict with those keys.
    attr: read this attribute of the object instead.
    as_: a dtype, "keep" for no widening, "stored" for what h5py would give, "skip", or a mapping from names and
        classes (".int", "@unit") to those.
    start: an index on each of the leading axes. Alone, it picks one item and drops those axes.
    count: how many items to read from `start`, along the last axis that it names.
    columns: which of a frame's columns, in which order.
    where: a condition on a table's rows, as in `DataFrame.query`.
    params: the values of the @names in `where`.
    progress: True or False to force the progress bar. By default it shows after two seconds.

    >>> h5_read("example.h5", "matrix", start=1)
    array([3, 4, 5])
    >>> h5_read("example.h5", "cars", count=2, columns=["hp"])
            hp
    Beetle  50
    Mini    34
    >>> h5_read("example.h5", "cars", where="hp > @least", params={"least": 45}).index.tolist()
    ['Beetle']
    """
    target, is_one = Target.of(file), isinstance(name, str | bytes | Mapping) or not isinstance(name, Iterable)
    names = cast(list[Name], [name] if is_one else list(cast(Iterable[Name], name)))
    finders = [target.finder(own, attr, as_) for own in names]
    with About(file=target.session.location.label):
        request = Request(Window.of(start, count), column_list(columns), query_of(where, params))

    def read(volume: Volume) -> list[Any]:
        scope, reader = Scope.of(as_, is_reading=True), Reader(request)
        nodes, values = [find(volume) for find in finders], []
        if request == Request() and attr is None:
            bar.estimate = lambda: sum(map(stored_bytes, nodes))
        for own, node in zip(names, nodes):
            with node.about, about_attribute(attr):
                values.append(_read_named(reader, request, own, node, attr, scope))
                if len(values) == len(nodes):
                    scope.check_all_used()
        return values

    with showing("h5_read", progress) as bar:
        values = target.session.read(read)
    if is_one:
        return None if values[0] is SKIPPED else values[0]
    return {own: value for own, value in zip(names, values) if value is not SKIPPED}


def column_list(columns: Any) -> list[Any] | None:
    if columns is None:
        return None
    return [columns] if isinstance(columns, str) or not isinstance(columns, Iterable) else list(columns)


def query_of(where: str | None, params: Mapping[str, Any] | None) -> Query | None:
    if where is None and params is None:
        return None
    from h5lite._values.queries.search import Query

    return Query.of(where, params)


def _read_named(reader: Reader, request: Request, name: Name, node: Node, attr: str | None, scope: Scope) -> Any:
    pointed = name._target if isinstance(name, Reference) and attr is None else None
    if pointed and pointed.region and pointed.region.kind != "all":
        if request.window or request.query:
            raise ValueError("a region reference is a selection already. Pass its .path to select otherwise")
        return _read_region(node, pointed.region, scope, request.columns)
    attr = pointed.attribute if pointed else attr
    keys = _own_names(name, node, scope) if attr is None else [attr, f"@{attr}"]
    own = scope.member(*keys)
    return reader.read(node, attr, own if own.named else scope)


def _own_names(name: Name, node: Node, scope: Scope) -> list[str]:
    """The keys of `as_` that name the object itself. A member or a column of the same name comes first."""
    if scope.rules is None:
        return []
    keys = [key for key in (name, *node.path[-1:]) if isinstance(key, str) and key in scope.rules.choices]
    if not keys or node.kind == "datatype":
        return []
    if is_leaf(node):
        inner = with_view(node, None, lambda view: view.names() if reads_as_table(view) else [])
        return [key for key in keys if key not in inner]
    return [key for key in keys if not node.links.find(key)]


def _read_region(node: Node, region: Region, scope: Scope, columns: list[Any] | None) -> Any:
    """A regular region keeps its axes. The elements of any other come in one row."""
    shape = StoredDataset(node).shape
    size, ends = select.region_bounds(region, shape)
    if len(ends) != len(shape) or any(end > most for end, most in zip(ends, shape)):
        raise damaged("a region reference reaches outside its dataset", node.address)
    node.volume.afford(16 * size * len(shape), "the region")

    def read(view: View) -> Any:
        rest = tuple(map(range, view.lazy_shape[len(shape) :]))
        if stripes := select.region_stripes(region, shape):
            return view.read(
                Pick((*(select.stripe_axis(s, select.stripe_size(s, n)) for s, n in zip(stripes, shape)), *rest)),
                scope,
                columns,
            )
        points = select.region_points(region, shape)
        if len(shape) == 1:
            return view.read(Pick((points[:, 0], *rest)), scope, columns)
        box, picks = select.around(points)
        values = view.read(Pick((*box, *rest)), scope, columns)
        return values if select.is_grid(region, points, box) else np.asarray(values)[picks]

    return with_view(node, None, read, scope.overall.word == "stored")


def h5_attrs(file: FileLike, name: Name = "/", *, as_: Any = "auto") -> dict[str, Any]:
    """Read all attributes of an object, without the bookkeeping.

    >>> h5_attrs("example.h5", "matrix")
    {'unit': 'cm'}
    """

    def read(node: Node) -> dict[str, Any]:
        scope = Scope.of(as_, is_reading=True)
        values = read_attributes(node, scope)
        scope.check_all_used()
        return values

    return Target.of(file).look(name, None, read, as_)


def h5_threads(n: int | None = None) -> int:
    """Return how many threads compress and decompress, after setting that to `n` if it is given.

    The default is the variable H5LITE_NTHREADS, or else the number of usable cores. Files don't depend on it.

    >>> before = h5_threads()
    >>> h5_threads(1)
    1
    >>> h5_threads(before) == before
    True
    """
    if n is not None:
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
            raise ValueError(f"the number of threads must be a whole number of 1 or more, not {n!r}")
        set_thread_count(int(n))
    return thread_count()
