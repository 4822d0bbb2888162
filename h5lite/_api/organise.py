"""The verbs that arrange what is in a file. Each call is atomic."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from h5lite import _errors
from h5lite._api.read import column_list
from h5lite._api.target import FileLike, Name, Target, check_option, checked_text
from h5lite._api.write import Compress
from h5lite._display.progress import showing, stored_bytes
from h5lite._edit.transaction import Transaction
from h5lite._errors import NotFoundError
from h5lite._filters.compression import DEFAULT_COMPRESSION, as_compression
from h5lite._format.links import symbolic_link
from h5lite._hints.hint import NO_HINT
from h5lite._objects.hierarchy import links
from h5lite._objects.hierarchy.copy import Copier
from h5lite._objects.hierarchy.group_edit import require_own_file
from h5lite._objects.hierarchy.merge import name_taken
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.labels import is_bookkeeping
from h5lite._objects.nodes.lineage import existing
from h5lite._objects.nodes.node import Path, descend, join_path, resolve, root
from h5lite._objects.nodes.plan import GroupPlan
from h5lite._storage.paths import portable_name
from h5lite._structures.volume import Volume
from h5lite._values.context import Context
from h5lite._values.edits import Change
from h5lite._values.groups.attribute_reader import attribute_names
from h5lite._values.groups.descriptions import is_container
from h5lite._values.libraries.guard import guarded, plain_path
from h5lite._values.libraries.writes import put
from h5lite._values.names import check_length
from h5lite._values.recognition import check_codec, stored_path, user_block_of_new_file


def h5_create_file(file: FileLike) -> None:
    """Create an empty HDF5 file. One that exists is left as it is.

    >>> h5_create_file("empty.h5")
    >>> h5_ls("empty.h5")
    []
    """
    session = Target.of(file).session
    session.edit(lambda edit: None, user_block=user_block_of_new_file(session.location.label))


def h5_create_group(file: FileLike, name: Name) -> None:
    """Create a group, with the file and its parents if need be. One that exists is left as it is.

    >>> h5_create_group("example.h5", "results/2026")
    >>> h5_ls("example.h5", "results")
    ['2026']
    """
    target = Target.of(file)
    path = target.new_path(name)

    def change(edit: Transaction) -> None:
        node, missing = descend(edit.volume, path)
        if missing or (node.kind == "dataset" and is_bookkeeping(node)):
            guarded(
                edit,
                Change("write", path, value={}, plan=GroupPlan({}, NO_HINT, {}), if_exists="error"),
                partial(put, edit),
            )
        elif not is_container(node):
            raise name_taken(path, "It is not a group: delete it first, or choose another name")

    target.session.edit(change, user_block=user_block_of_new_file(target.session.location.label))


def h5_move(file: FileLike, source: Name, target: Name) -> None:
    """Rename or move an object, with its own labels. No data is copied. The target must not exist.

    >>> h5_move("example.h5", "cars", "tables/cars")
    >>> h5_ls("example.h5", "tables")
    ['cars']
    """
    within = Target.of(file)
    old, new = within.path(source), within.new_path(target)

    def move(edit: Transaction) -> None:
        change = Change("move", new, source=existing(edit.volume, stored_path(edit.volume, old)), origin=old)
        guarded(edit, change, lambda change: links.move(edit, change.origin, change.path))

    within.session.edit(move, create=False)


def h5_copy(file: FileLike, source: Name, target: Name, *, to_file: FileLike | None = None) -> None:
    """Copy an object and all below it, within the file or into `to_file`. Chunks are not recompressed.

    >>> h5_copy("example.h5", "cars", "cars", to_file="other.h5")
    >>> h5_read("other.h5", "cars").index.tolist()
    ['Beetle', 'Mini', 'Panda']
    """
    origin = Target.of(file)
    destination = origin.beside(to_file)
    old, new = origin.path(source), destination.new_path(target)
    here, there = origin.session.location, destination.session.location

    def copy_in(edit: Transaction) -> None:
        origin.session.read_once(lambda volume: _copy(edit, volume, old, new))

    def copy_out(volume: Volume) -> None:
        destination.session.edit(lambda edit: _copy(edit, volume, old, new))

    with showing("h5_copy", None):
        if to_file is None or here.is_same(there):
            destination.session.edit(lambda edit: _copy(edit, None, old, new), create=False)
        elif (here.path or "") < (there.path or ""):  # locks go in one order, so that opposite copies can't deadlock
            origin.session.read_once(copy_out)
        else:
            destination.session.edit(copy_in)


def _copy(edit: Transaction, volume: Volume | None, old: Path, new: Path) -> None:
    """From another file's volume, or with None within the file."""
    old = stored_path(volume or edit.volume, old)
    change = Change("copy", new, source=existing(volume or edit.volume, old))
    guarded(edit, change, lambda change: links.copy(edit, volume, old, change.path))


def _hard_link(edit: Transaction, path: Path, target: Path) -> None:
    target = stored_path(edit.volume, target)
    change = Change("link", path, source=existing(edit.volume, target))
    guarded(edit, change, lambda change: links.add_hard_link(edit, change.path, target))


def h5_link(
    file: FileLike, name: Name, target: Name, *, kind: str = "soft", target_file: str | os.PathLike[str] | None = None
) -> None:
    """Make `name` lead to `target`.

    A "soft" link stores the path, which need not exist. A "hard" link is a second name for the same object. An
    "external" link leads into `target_file`, which is best given relative to this file's folder.

    >>> h5_link("example.h5", "latest", "run")
    >>> h5_read("example.h5", "latest/seed")
    7
    """
    within = Target.of(file)
    path = within.new_path(name)
    check_option("kind", kind, ("soft", "hard", "external"))
    if (kind == "external") != (target_file is not None):
        raise ValueError("`target_file` and kind='external' go together. Give both, or neither")
    if kind == "hard":
        within.session.edit(lambda edit: _hard_link(edit, path, within.path(target)), create=False)
        return
    other = None if target_file is None else checked_text(portable_name(target_file), "target_file", within.session)
    leads_to = join_path((within._replace(start=()) if other else within).new_path(target))
    with within.about(path):
        check_length("".join((*path[-1:], leads_to, other or "")))
        if other is not None and (not other or "\0" in other):
            raise ValueError(f"target_file={other!r} can't name a file")
    link = symbolic_link("", leads_to, other)
    within.session.edit(
        lambda edit: guarded(
            edit, Change("link", path), lambda change: links.add_symbolic_link(edit, change.path, link)
        )
    )


def h5_delete(
    file: FileLike,
    name: Name,
    attr: str | None = None,
    *,
    warn: bool = True,
    where: str | None = None,
    params: Mapping[str, Any] | None = None,
    columns: Any = None,
) -> None:
    """Delete an object, with its own labels, or one attribute. Its space is reused by later writes.

    If it doesn't exist that is a warning, or, without `warn`, nothing.

    where: delete only the rows of a table that meet this condition, as in `h5_read`, which also describes `params`.
    columns: delete only these columns of a table.

    >>> h5_delete("example.h5", "run")
    >>> h5_ls("example.h5")
    ['cars', 'matrix']
    """
    if where is not None or params is not None or columns is not None:
        if attr is not None:
            raise ValueError("`where` and `columns` delete from a table, and an attribute changes only as a whole")
        _delete_from_table(Target.of(file), name, where, params, columns)
        return
    try:
        delete(Target.of(file), name, attr)
    except NotFoundError as error:
        if warn:
            _errors.warn(f"nothing was deleted: {error}")


def _delete_from_table(target: Target, name: Name, where: str | None, params: Any, columns: Any) -> None:
    from h5lite._values.changes.tables.deletion import delete_from_table
    from h5lite._values.queries.search import Query

    query, path = Query.of(where, params), target.path(name)
    columns = column_list(columns)

    def delete(edit: Transaction, change: Change) -> None:
        context = Context(DEFAULT_COMPRESSION, change.path)
        delete_from_table(edit, context, resolve(edit.volume, change.path), query, columns)

    change = Change("alter", path, columns=tuple(columns or ()))
    target.session.edit(lambda edit: guarded(edit, change, partial(delete, edit)), create=False)


def delete(target: Target, name: Name, attr: str | None) -> None:
    path = target.path(name)
    if attr is not None:
        checked = checked_text(attr, "attr", target.session)
        target.session.edit(lambda edit: _delete_attribute(edit, path, checked), create=False)
    else:
        target.session.edit(
            lambda edit: guarded(edit, Change("delete", path), lambda change: links.delete(edit, change.path)),
            create=False,
            settle=lambda edit, stranded: links.settle_group(edit, path[:-1], stranded),
        )


def delete_attributes(target: Target, path: Path) -> None:
    """`attrs.clear()`, as one edit. Bookkeeping stays."""

    def clear(edit: Transaction) -> None:
        plain = plain_path(edit.volume, path, follows_last=True)
        node = require_own_file(edit, resolve(edit.volume, plain or stored_path(edit.volume, path)))
        names = attribute_names(node)
        if plain is None:
            for name in names:
                _delete_attribute(edit, path, name)
        elif names:
            update_attributes(
                edit, node, dict.fromkeys(names), read_hint(node).with_attrs(dict.fromkeys(names, NO_HINT))
            )

    target.session.edit(clear, create=False)


def _delete_attribute(edit: Transaction, path: Path, name: str) -> None:
    change = Change("delete_attribute", path, name)
    guarded(edit, change, lambda change: links.delete_attribute(edit, change.path, name))


def h5_repack(file: FileLike, to_file: FileLike | None = None, *, compress: Compress = "keep") -> None:
    """Rewrite a file with no free space: in place, by an atomic rename, or as the new file `to_file`.

    With `compress`, every dataset is recompressed. Otherwise chunks are copied as they are.
    In place it keeps the file's permissions and extended attributes, and refuses a file with several hard links.

    >>> h5_repack("example.h5", compress="zstd")
    >>> h5_inspect("example.h5", "matrix").filters
    ['zstd-3']
    """
    session = Target.of(file).session
    with _errors.About(file=session.location.label):
        compression = None if isinstance(compress, str) and compress == "keep" else as_compression(compress)

    def fill(source: Volume, edit: Transaction) -> None:
        if compression is not None:
            check_codec(source, compression)
        bar.estimate = lambda: stored_bytes(root(source))
        Copier(edit, source, False, compression).copy_file()

    with showing("h5_repack", None) as bar:
        session.rebuild(Target.of(file).beside(to_file).session, fill)


def h5_clear(file: FileLike) -> None:
    """Remove a dead writer's mark, as `h5clear -s` does. Its last changes may be incomplete: run `h5_check`.

    >>> h5_clear("example.h5")
    >>> h5_check("example.h5")
    []
    """
    Target.of(file).session.clear_marks()
