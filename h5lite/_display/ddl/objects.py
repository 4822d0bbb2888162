"""Groups, datasets, committed datatypes, links and attributes."""

from __future__ import annotations

from h5lite._display.ddl.catalog import sorted_attributes, sorted_links
from h5lite._display.ddl.context import Context
from h5lite._display.ddl.data import print_data, print_subset
from h5lite._display.ddl.properties import print_properties
from h5lite._display.ddl.slabs import Stripes
from h5lite._display.ddl.spelling import quoted
from h5lite._display.ddl.types import print_definition, print_type_and_space
from h5lite._errors import FormatError, UnsupportedError, damaged, warn
from h5lite._format.cursor import to_text
from h5lite._format.datatypes import IntegerType
from h5lite._format.header import Kind
from h5lite._format.links import EXTERNAL, HARD, SOFT, Link
from h5lite._objects.datasets.dataset import StoredDataset, committed_type
from h5lite._objects.nodes.node import Attribute, BrokenLinkError, Node, check_nesting, join_path


def print_object(context: Context, node: Node, name: str, subset: Stripes | None = None) -> None:
    if node.kind == "group":
        _print_group(context, node, name)
    elif node.kind == "dataset":
        _print_dataset(context, node, name, subset)
    elif node.kind == "datatype":
        _print_datatype(context, node, name)
    else:
        raise damaged("an object is neither a group, a dataset nor a datatype", node.address)


def _hard_link(context: Context, node: Node) -> str | None:
    """The line that stands for an object which has been shown before."""
    is_repeat = node.identity in context.shown
    context.shown.add(node.identity)
    if not is_repeat or not (node.header.link_count > 1 or node.kind == "group" or context.has_left_file):
        return None
    return "HARDLINK " + quoted(context.catalog(node.volume).path(node.address) or f"/#{node.address}")


def _print_id(context: Context, node: Node) -> None:
    if context.options.object_ids:
        context.out.line(f"OBJECTID {{ {node.address} }}")


def _print_comment(context: Context, node: Node, deeper: int = 0) -> None:
    message = node.header.find(Kind.COMMENT)
    if message and (comment := to_text(message.body.partition(b"\0")[0])):
        context.out.line(f"COMMENT {quoted(comment)}", deeper)


def _print_group(context: Context, node: Node, name: str) -> None:
    check_nesting(len(node.path))
    context.out.line(f"GROUP {quoted(name)} {{")
    with context.out.braces():
        if name == "/":
            for address in context.catalog(node.volume).unnamed_types():
                _print_datatype(context, Node(node.volume, address), f"#{address}")
        _print_id(context, node)
        _print_comment(context, node)
        if hard_link := _hard_link(context, node):
            context.out.line(hard_link)
            return
        _print_attributes(context, node)
        for link in sorted_links(node):
            with context.guarded(join_path((*node.path, link.name))):
                _print_link(context, node, link)


def _print_link(context: Context, group: Node, link: Link) -> None:
    out, name = context.out, quoted(link.name)
    if link.kind == HARD:
        print_object(context, group.follow(link), link.name)
    elif link.kind == SOFT:
        out.lines_in(f"SOFTLINK {name}", f"LINKTARGET {quoted(link.target[1])}")
    elif link.kind == EXTERNAL:
        with out.block(f"EXTERNAL_LINK {name}"):
            out.line(f"TARGETFILE {quoted(link.target[0])}")
            out.line(f"TARGETPATH {quoted(link.target[1])}")
            target = _follow_external(context, group, link)
            if target and not target.volume.location.is_same(context.volume.location):
                context.has_left_file = True
                with out.indented():
                    print_object(context, target, link.target[1])
    else:
        out.lines_in(f"USERDEFINED_LINK {name}", f"LINKCLASS {link.kind}")


def _follow_external(context: Context, group: Node, link: Link) -> Node | None:
    """The link is sound even where its target is not, so that is no error."""
    try:
        return group.follow(link)
    except BrokenLinkError:
        return None
    except (UnsupportedError, FormatError, PermissionError) as error:
        warn(f"{context.label}: an external link is not followed: {error}")
        return None


def _print_dataset(context: Context, node: Node, name: str, subset: Stripes | None) -> None:
    out, path = context.out, join_path(node.path)
    if hard_link := _hard_link(context, node):
        out.lines_in(f"DATASET {quoted(name)}", hard_link)
        return
    out.roomy_line(f"DATASET {quoted(name)} {{")
    with out.braces():
        _print_comment(context, node, -1)
        dataset = StoredDataset(node)
        print_type_and_space(context, dataset)
        _print_id(context, node)
        if context.options.properties:
            with context.guarded(path):
                print_properties(context, dataset)
        if context.options.values == "all":
            with context.guarded(path):
                _print_values(context, dataset, subset)
        _print_attributes(context, node)


def _print_values(context: Context, dataset: StoredDataset, subset: Stripes | None) -> None:
    if isinstance(dataset.type, IntegerType) and dataset.type.role == "time":
        with context.out.indented():
            context.out.roomy_line("DATA{ not yet implemented.}")
    elif subset:
        print_subset(context, dataset, subset)
    else:
        print_data(context, dataset)


def _print_datatype(context: Context, node: Node, name: str) -> None:
    stored = committed_type(node)
    context.out.line(f"DATATYPE {quoted(name)} ")
    if hard_link := _hard_link(context, node):
        context.out.add(hard_link)
        return
    print_definition(context.out, stored)
    with context.out.indented():
        _print_attributes(context, node)


def _print_attributes(context: Context, node: Node) -> None:
    if not context.options.attributes:
        return
    with context.guarded(join_path(node.path)):
        for record in sorted_attributes(node):
            with context.guarded(join_path(node.path), f"attribute {record.name!r}"):
                print_attribute(context, node, Attribute(node.volume, record))


def print_attribute(context: Context, owner: Node, attribute: Attribute) -> None:
    with context.out.block(f"ATTRIBUTE {quoted(attribute.name)}"):
        print_type_and_space(context, attribute)
        _print_id(context, owner)
        if context.options.values != "none":
            print_data(context, attribute)
