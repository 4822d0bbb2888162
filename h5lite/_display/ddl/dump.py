"""A whole dump of one file."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from h5lite._display.ddl.contents import print_contents
from h5lite._display.ddl.context import Context
from h5lite._display.ddl.objects import print_attribute, print_object
from h5lite._display.ddl.options import Options, Request
from h5lite._display.ddl.printer import Printer
from h5lite._display.ddl.properties import print_superblock
from h5lite._display.ddl.slabs import subset_stripes
from h5lite._display.ddl.spelling import quoted
from h5lite._errors import H5Error, NotADatasetError, NotAGroupError, NotFoundError
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.virtual import missing_sources_as_fill
from h5lite._objects.nodes.node import Node, Path, join_path, resolve, split_path
from h5lite._structures.volume import Volume

_WRONG_KIND = {"group": NotAGroupError, "dataset": NotADatasetError, "datatype": NotFoundError}


def dump(
    volume: Volume,
    label: str,
    requests: Sequence[Request],
    options: Options,
    write: Callable[[str], object],
    report: Callable[[H5Error], None],
) -> None:
    """Stream the text to `write`. What can't be read goes to `report`, and the dump goes on unless that raises."""
    out = Printer(write, options.width)
    context = Context(volume, label, options, out, report)
    out.line(f"HDF5 {quoted(label)} {{")
    if options.contents:
        print_contents(context)
    else:
        if options.superblock:
            with context.guarded():
                print_superblock(out, volume)
        for request in requests or [Request("/")]:
            with context.guarded(join_path(split_path(request.name))), missing_sources_as_fill():
                _print_request(context, request)
    out.line("}")
    out.flush()


def _find(context: Context, name: str) -> Node:
    """A committed datatype without a link goes by "#" and its address."""
    path = split_path(name)
    if len(path) == 1 and path[0].startswith("#"):
        for address in context.catalog(context.volume).unnamed_types():
            if path[0] == f"#{address}":
                return Node(context.volume, address, path)
    return resolve(context.volume, path)


def _print_request(context: Context, request: Request) -> None:
    node = _find(context, request.name)
    if request.attribute is not None:
        print_attribute(context, node, node.require_attribute(request.attribute))
    elif request.kind not in (None, node.kind):
        raise _WRONG_KIND[request.kind or ""](f"this is a {node.kind}, not a {request.kind}. Ask with --{node.kind}")
    else:
        subset = None if request.subset is None else subset_stripes(request.subset, StoredDataset(node).shape)
        print_object(context, node, request.name, subset)


def _fail(error: H5Error) -> None:
    raise error


def dump_text(volume: Volume, label: str, path: Path, attr: str | None, *, header_only: bool, properties: bool) -> str:
    """The dump of one object or attribute. The first fault is raised."""
    parts: list[str] = []
    options = Options("none" if header_only else "all", properties=properties)
    dump(volume, label, [Request(join_path(path), attribute=attr)], options, parts.append, _fail)
    return "".join(parts)
