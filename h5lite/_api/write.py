"""The verb that stores values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from h5lite._api.target import FileLike, Name, Target, check_option, checked_text
from h5lite._display.progress import planned_bytes, showing
from h5lite._edit.transaction import Transaction
from h5lite._errors import About, ConversionError, ExistsError
from h5lite._filters.compression import Compression, as_compression
from h5lite._interop.adapter import LibraryAdapter
from h5lite._interop.lazy.spool import Spool
from h5lite._objects.hierarchy.group_edit import require_own_file
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.hierarchy.removal import update_attributes
from h5lite._objects.nodes.hint_attribute import read_hint
from h5lite._objects.nodes.node import resolve
from h5lite._objects.nodes.plan import GroupPlan
from h5lite._values import names
from h5lite._values.choices import Scope
from h5lite._values.context import Context, Notes
from h5lite._values.groups.writer import check_attribute_name, plan_attribute, plan_value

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
    progress: bool | None = None,
) -> None:
    """Store a value, so that `h5_read` gives exactly that back. What can't be stored exactly is refused.

    The file and any missing groups are created. The call is atomic, and durable when it returns.

    name: where in the file. At "/" only a mapping is taken, and only its keys are replaced.
    attr: store the value as this attribute of the object `name`, which must exist.
    as_: a stored type such as "float32" or "utf8[]", "keep" for no narrowing, or a mapping from names and
        classes (".int", "@unit") to those.
    compress: a codec such as "gzip-9" or "zstd", "none", a gzip level, or the result of `h5_compression`.
    attrs: attributes to write in the same step.
    dimnames: for each axis of an array, a sequence of labels or None.
    if_exists: "replace", "merge" (a mapping replaces only the leaves that it has) or "error".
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
    if not isinstance(attrs, Mapping | None):
        raise TypeError(f"`attrs` must be a mapping of names to values, not {type(attrs).__name__}")
    with target.about(path), closing(Spool(target.session.location)) as spool, showing("h5_write", progress) as bar:
        scope, context = (
            Scope.of(as_, is_reading=False),
            Context(as_compression(compress), path, adapter=LibraryAdapter(spool)),
        )
        if attr is not None:
            if attrs or dimnames is not None:
                raise ConversionError("an attribute can't have attrs or dimnames. Store the value as a dataset")
            _write_attribute(data, target, checked_text(attr, "attr", target.session), scope, context, if_exists)
            return
        into = not path or name == "."  # a handle's working group is written to as the root is
        if into and not isinstance(data, Mapping):
            what = "this" if path else "the root"
            raise ConversionError(
                f"{what} is a group, so it takes only a mapping. Give the {type(data).__name__} a name"
            )
        plan = plan_value(data, scope, context, Notes(attrs, dimnames))
        scope.check_all_used()
        if plan is not None and not (isinstance(plan, GroupPlan) and isinstance(as_, str) and as_ == "skip"):
            bar.estimate = lambda: planned_bytes(plan)
            target.session.edit(lambda edit: place(edit, path, plan, if_exists, into))


def _write_attribute(data: Any, target: Target, attr: str, scope: Scope, context: Context, if_exists: str) -> None:
    with About(part=f"attribute {attr!r}"):
        check_attribute_name(names.check_length(attr))
        if not attr or "\0" in attr:
            raise ConversionError("an attribute's name can't be empty or hold a NUL. Choose another")
        own = scope.member(attr, f"@{attr}")
        planned = plan_attribute(data, own if own.named else scope, context)
        scope.check_all_used()

    def change(edit: Transaction) -> None:
        node = require_own_file(edit, resolve(edit.volume, context.path))
        if if_exists == "error" and node.attribute_list.find(attr):
            raise ExistsError(f"the attribute {attr!r} exists. Choose another name, or pass if_exists='replace'")
        if planned is not None:
            hint = read_hint(node).with_attrs({attr: planned[1]})
            update_attributes(edit, node, {attr: planned[0]}, hint)

    target.session.edit(change, create=not context.path)
