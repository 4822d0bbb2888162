"""The verb that stores values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from h5lite._api.target import FileLike, Name, Target, check_attrs, check_option, checked_text
from h5lite._display.progress import planned_bytes, showing
from h5lite._errors import About, ConversionError, H5Error
from h5lite._filters.compression import DEFAULT_COMPRESSION, Compression, as_compression
from h5lite._interop.adapter import LibraryAdapter
from h5lite._interop.lazy.spool import Spool
from h5lite._objects.nodes.node import Path, join_path
from h5lite._session.session import Session
from h5lite._values import names, recognition
from h5lite._values.context import Context, Notes
from h5lite._values.convention import Convention
from h5lite._values.edits import Write
from h5lite._values.groups.writer import check_attribute_name, is_mapping_like
from h5lite._values.libraries.guard import owners_of
from h5lite._values.libraries.merges import without_unchanged
from h5lite._values.libraries.writes import PlannedWrite, set_attributes

Compress = str | int | bool | Compression | None


def h5_write(
    data: Any,
    file: FileLike,
    name: Name = "/",
    attr: str | None = None,
    *,
    as_: Any = "auto",
    compress: Compress = "gzip",
    attrs: Mapping[Any, Any] | None = None,
    dimnames: Sequence[Any] | None = None,
    if_exists: str = "replace",
    format: str | None = None,
    start: int | tuple[int, ...] | None = None,
    progress: bool | None = None,
) -> None:
    """Store a value, so that `h5_read` gives exactly that back. What can't be stored exactly is refused.

    The file and any missing groups are created. The call is atomic, and durable when it returns.

    name: where in the file. At "/", or a name that ends in "/", a mapping replaces only its own keys.
    attr: store the value as this attribute of the object `name`, which must exist.
    as_: a stored type such as "float32" or "utf8[]", "keep" for no narrowing, or a mapping from names and
        classes (".int", "@unit") to those.
    compress: a codec such as "gzip-9" or "zstd", "none", a gzip level, or the result of `h5_compression`.
    attrs: attributes to write in the same step.
    dimnames: for each axis of an array, a sequence of labels or None.
    if_exists: "replace", "merge" (a mapping replaces only the leaves that it has) or "error".
    format: "columns" stores frames one dataset to a column, "matlab" writes MATLAB v7.3 variables, and "hdf5" does
        neither. The default is "matlab" in a MATLAB file and for a new file named *.mat, and otherwise "hdf5".
    start: overwrite part of the dataset that is there: a block with this corner, or one item, as in `h5_read`.
    progress: True or False to force the progress bar. By default it shows after two seconds.

    >>> h5_write({"counts": np.array([3, 1, 2]), "note": "first try"}, "new.h5", "trial", attrs={"seed": 7})
    >>> h5_read("new.h5", "trial")
    {'counts': array([3, 1, 2]), 'note': 'first try'}
    >>> h5_typeof("new.h5", "trial/counts")
    'uint8'
    """
    target = Target.of(file)
    path = target.new_path(name)
    check_option("if_exists", if_exists, ("replace", "merge", "error"))
    check_option("format", format, (None, "hdf5", "columns", *recognition.formats()))
    check_attrs(attrs)
    if start is not None:
        if (attr, format, if_exists, str(as_)) != (None, None, "replace", "auto") or dimnames is not None:
            raise ValueError(
                "`start` overwrites part of what is there, so it takes no attr, as_, dimnames, if_exists or format"
            )
        from h5lite._api.change import write_at

        write_at(target, path, start, data, attrs)
        return
    session, part = target.session, "" if attr is None else f"attribute {checked_text(attr, 'attr', target.session)!r}"
    if format is None and attr is None:
        by_suffix = recognition.format_of_new_file(session.location.label)
        format = by_suffix if by_suffix and session.is_yet_to_be_created else None
    with About(join_path(path), part, session.location.label), closing(Spool(session.location)) as spool:
        adapter = LibraryAdapter(spool)
        context = Context(as_compression(compress), path, adapter=adapter, by_column=format == "columns")
        into = attr is None and (not path or (isinstance(name, str) and (name == "." or name.endswith("/"))))
        write = Write(data, as_, context, Notes(attrs, dimnames), attr, if_exists, into, format)
        _check(write)
        with showing("h5_write", progress) as bar:
            planned = _planned(session, write, adapter)
            if planned and not planned.is_nothing:
                bar.estimate = lambda: planned_bytes(planned.plan) if planned.plan else 0
                session.edit(planned.apply, create=attr is None or not path, user_block=planned.user_block)


def write_attributes(target: Target, path: Path, values: Mapping[str, Any]) -> None:
    """`attrs.update(values)`, as one edit."""
    session, writes = target.session, []
    with target.about(path), closing(Spool(session.location)) as spool:
        context = Context(DEFAULT_COMPRESSION, path, adapter=LibraryAdapter(spool))
        for name, value in values.items():
            with About(part=f"attribute {checked_text(name, 'attr', session)!r}"):
                _check(write := Write(value, "auto", context, Notes(), name))
                writes.append(PlannedWrite(write, []))
        if writes:
            session.edit(lambda edit: set_attributes(edit, path, writes), create=not path)


def _check(write: Write) -> None:
    name = write.attribute
    if name is not None:
        if write.notes.attrs or write.notes.dimnames is not None:
            raise ConversionError("an attribute can't have attrs or dimnames. Store the value as a dataset")
        check_attribute_name(names.check_length(name))
        if not name or "\0" in name:
            raise ConversionError("an attribute's name can't be empty or hold a NUL. Choose another")
    elif write.into and not is_mapping_like(write.value):
        what, kind = "this" if write.context.path else "the root", type(write.value).__name__
        raise ConversionError(f"{what} is a group, so it takes only a mapping. Give the {kind} a name")


class _ForeignFileError(Exception):
    """Stops a planning that would compute a value in types that the file's library doesn't want."""

    def __init__(self, owners: list[Convention]) -> None:
        self.owners = owners


def _planned(session: Session, write: Write, adapter: LibraryAdapter) -> PlannedWrite | None:
    """The file is looked at first only if the write can't wait for its lock to learn whose it is.

    A lazy value may need the file, and an iterator is run only once. What h5lite refuses, the file's library may take.
    None if the file has it all.
    """

    def stop_for_owners() -> None:
        if more := [owner for owner in _owners(session, write)[0] if owner not in chosen]:
            raise _ForeignFileError(more)

    chosen = list(filter(None, [recognition.convention_named(write.format)]))
    adapter.before_computing = stop_for_owners
    changed: Write | None
    try:
        return PlannedWrite(write, chosen)
    except _ForeignFileError as stop:
        owners, changed = stop.owners, write
    except ConversionError:
        owners, changed = _owners(session, write)
        if not owners:
            raise
    finally:
        adapter.before_computing = None
    return None if changed is None else PlannedWrite(changed, list(dict.fromkeys(chosen + owners)))


def _owners(session: Session, write: Write) -> tuple[list[Convention], Write | None]:
    try:
        return session.read(lambda volume: (owners_of(volume, write.context.path), without_unchanged(volume, write)))
    except (OSError, H5Error):  # there is no file yet, or the edit will meet the same fault
        return [], write
