"""What anndata insists on when it opens an AnnData: which members it has, and that their axes agree."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from h5lite._conventions.anndata.elements import FRAME, Frame, is_value, kind_of
from h5lite._errors import H5Error
from h5lite._format.dataspace import Shape
from h5lite._objects.nodes.lineage import child_of
from h5lite._objects.nodes.node import Node, join_path
from h5lite._values.lookup import is_leaf, members_of, with_view

_ALIGNED = {
    "layers": ("obs", "var"),
    "obsm": ("obs",),
    "varm": ("var",),
    "obsp": ("obs", "obs"),
    "varp": ("var", "var"),
}
_MEMBERS = {"X", "obs", "var", "uns", "raw", *_ALIGNED}


def is_anndata(node: Node) -> bool:
    """In version 0.7 only the root can be one, and it has no mark. A root of h5lite's tracks creation order."""
    if node.kind != "group" or kind_of(node) or node.path:
        return kind_of(node) == "anndata"
    return not node.links.tracks_order and (_frame(node, "obs") is not None or _frame(node, "var") is not None)


def _frame(group: Node, name: str) -> Frame | None:
    member = child_of(group, name)
    with suppress(H5Error):
        return Frame(member) if member and member.kind == "group" and kind_of(member) == FRAME else None
    return None


def _shape(node: Node) -> Shape | None:
    """None if it is no array, or an Awkward Array, whose shape is not ours to judge."""
    with suppress(H5Error):
        return with_view(node, None, lambda view: view.shape if view.source.space.shape is not None else None)
    return None


def frame_faults(group: Node) -> Iterator[str]:
    try:
        frame = Frame(group)
        for at in range(frame.shape[1]):
            frame.column(at)
    except H5Error:
        yield f"{join_path(group.path)} must keep its index, and each column must be a vector of that length"


def _aligned_faults(node: Node, axes: tuple[str, ...], frames: dict[str, Frame]) -> Iterator[str]:
    wanted, shape = tuple(frames[axis].shape[0] for axis in axes), _shape(node)
    if node.kind == "group" and not is_value(node):
        yield f"{join_path(node.path)} must be an array, a frame, or a sparse matrix in CSR or CSC form"
    elif shape is None and is_leaf(node):
        return
    elif shape is None or shape[: len(wanted)] != wanted:
        yield f"the shape of {join_path(node.path)} must start with {wanted}, to match {' and '.join(axes)}"
    elif len(axes) == 1 and kind_of(node) == FRAME:
        rows = range(wanted[0])
        if Frame(node).read_index(rows).astype(str).tolist() != frames[axes[0]].read_index(rows).astype(str).tolist():
            yield f"{join_path(node.path)} must have the index of {axes[0]}"


def _matrix_faults(group: Node, frames: dict[str, Frame]) -> Iterator[str]:
    if matrix := child_of(group, "X"):
        yield from _aligned_faults(matrix, ("obs", "var"), frames)
    for name, axes in _ALIGNED.items():
        mapping = child_of(group, name)
        if mapping and is_leaf(mapping):
            yield f"{join_path(mapping.path)} must be a mapping"
        elif mapping:
            for _, member in members_of(mapping, with_bookkeeping=True):
                yield from _aligned_faults(member, axes, frames) if isinstance(member, Node) else ["a link is broken"]


def anndata_faults(group: Node) -> Iterator[str]:
    for link in group.all_links():
        if link.name not in _MEMBERS:
            yield f"an AnnData has no member {link.name!r}, and keeps what is of no other kind in 'uns'"
    obs, var, uns, raw = _frame(group, "obs"), _frame(group, "var"), child_of(group, "uns"), child_of(group, "raw")
    if uns and is_leaf(uns):
        yield "'uns' must be a mapping"
    if obs is None or var is None:
        yield "'obs' and 'var' must be frames with an index of one level, and distinct text for column names"
        return
    yield from _matrix_faults(group, {"obs": obs, "var": var})
    if raw and _shape(raw) is not None:
        yield "'raw' must be a mapping"
    elif raw and raw.kind == "group":
        raw_var = _frame(raw, "var")
        if raw_var is None or child_of(raw, "X") is None:
            yield "'raw' must have its own 'X' and 'var'"
        else:
            yield from _matrix_faults(raw, {"obs": obs, "var": raw_var})
