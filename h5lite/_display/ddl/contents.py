"""The FILE_CONTENTS list: one line for each link."""

from __future__ import annotations

from h5lite._display.ddl.catalog import Visit, sorted_attributes, walk
from h5lite._display.ddl.context import Context
from h5lite._display.ddl.spelling import plain
from h5lite._format.links import EXTERNAL, HARD, SOFT
from h5lite._objects.nodes.node import Node, join_path


def print_contents(context: Context) -> None:
    context.out.line("FILE_CONTENTS {")
    for address in context.catalog(context.volume).unnamed_types():
        _print_entry(context, "datatype", f"/#{address}")
    for visit in walk(context.volume):
        with context.guarded(join_path(visit.path)):
            _print_visit(context, visit)
    context.out.line(" }")


def _print_entry(context: Context, kind: str, text: str) -> None:
    context.out.line(f" {kind:10} {plain(text)}")


def _print_visit(context: Context, visit: Visit) -> None:
    path, link, node = join_path(visit.path), visit.link, visit.node
    if node:
        _print_entry(context, node.kind, path)
    if node and context.options.contents == "attributes":
        for record in sorted_attributes(node):
            _print_entry(context, "attribute", join_path((*visit.path, record.name)))
    if visit.error:
        raise visit.error
    if link.kind == SOFT:
        _print_entry(context, "link", f"{path} -> {link.target[1]}")
    elif link.kind == EXTERNAL:
        _print_entry(context, "ext link", f"{path} -> {' '.join(link.target)}")
    elif link.kind != HARD:
        _print_entry(context, "unknown type of UD link", f"{path} -> ???")
    elif not node:
        first_path = context.catalog(context.volume).path(link.address)
        _print_entry(context, Node(context.volume, link.address).kind, f"{path} -> {first_path}")
