"""h5lite and libhdf5 take turns editing one file, which must always agree with a model made of dicts."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import h5lite
from tests.edit.support import FORMATS, THOROUGH, Memory, audit, libhdf5, new_file


@dataclass(eq=False)
class Object:
    value: object  # a dict for a group, whose members are objects, or paths for soft links
    attrs: dict = field(default_factory=dict)
    labels: list | None = None


def made(kind, size):
    if kind == "group":
        return Object({})
    texts = [f"text {size} " * (1 + at % 3 * size % 70) for at in range(min(size, 40))]
    numbers = [at * 0.37 + 0.5 for at in range(size)]
    if kind == "labelled":
        return Object(numbers[:40], labels=texts)
    return Object(texts if kind == "text" else numbers)


def as_array(value):
    return np.array(value, h5py.string_dtype() if isinstance(value[0], str) else float)


def as_value(node):
    if isinstance(node.value, dict):
        return {}
    return pd.Series(node.value, index=node.labels) if node.labels else as_array(node.value)


def listed(array):
    return [item.decode() if isinstance(item, bytes) else item for item in array.tolist()]


picks, sizes = st.integers(0, 1000), st.sampled_from([1, 2, 5, 30, 600, 9000])
names = st.sampled_from(["a", "b", "é", "n1", "n7", "n" * 300])
kinds = st.sampled_from(["numbers", "text", "group", "labelled"])
counts, turns = st.sampled_from([1, 3, 9, 30]), st.booleans()


class TakingTurns(RuleBasedStateMachine):
    @initialize(form=st.sampled_from(["ours", *FORMATS]))
    def start(self, form):
        self.form, self.file, self.root = form, new_file(form), Object({})

    def walk(self, node=None, path=""):
        node = node or self.root
        yield path, node
        for name, member in node.value.items() if isinstance(node.value, dict) else ():
            if isinstance(member, Object):
                yield from self.walk(member, f"{path}/{name}")

    def pick(self, number, kind=object):
        found = [pair for pair in self.walk() if isinstance(pair[1].value, kind)]
        return found[number % len(found)] if found else (None, None)

    def pick_member(self, number):
        groups = [(path, node) for path, node in self.walk() if isinstance(node.value, dict)]
        found = [(f"{path}/{name}", node, name) for path, node in groups for name in node.value]
        return found[number % len(found)] if found else (None, None, None)

    def has_labels(self, node):
        """libhdf5 knows nothing of own labels, so these objects are left to h5lite."""
        return isinstance(node, Object) and any(inner.labels for _, inner in self.walk(node))

    def holds(self, node, other):
        return isinstance(node, Object) and any(inner is other for _, inner in self.walk(node))

    @rule(at=picks, name=names, kind=kinds, size=sizes, is_ours=turns)
    def write(self, at, name, kind, size, is_ours):
        (path, group), node = self.pick(at, dict), made(kind, size)
        if is_ours or node.labels or self.has_labels(group.value.get(name)):
            h5lite.h5_write(as_value(node), self.file, f"{path}/{name}")
        else:
            with libhdf5(self.file, self.form) as oracle:
                parent = oracle[path or "/"]
                if name in group.value:
                    del parent[name]
                if kind == "group":
                    parent.create_group(name, track_order=size < 5)
                else:
                    parent.create_dataset(name, data=as_value(node), maxshape=(None,), chunks=(size // 3 + 2,))
        group.value[name] = node

    @rule(at=picks, count=counts, is_ours=turns)
    def add_many(self, at, count, is_ours):
        path, group = self.pick(at, dict)
        new = {f"n{n}": made("numbers", 1) for n in range(count) if f"n{n}" not in group.value}
        if is_ours:
            h5lite.h5_write({n: as_value(node) for n, node in new.items()}, self.file, path or "/", if_exists="merge")
        else:
            with libhdf5(self.file, self.form) as oracle:
                oracle[path or "/"].update({name: as_value(node) for name, node in new.items()})
        group.value |= new

    @rule(name=names, size=sizes)
    def merge_into_every_group(self, name, size):
        def merged(group):
            group.value[name] = made("text", size)
            inner = {key: node for key, node in group.value.items() if isinstance(getattr(node, "value", 0), dict)}
            return {key: merged(node) for key, node in inner.items()} | {name: as_value(group.value[name])}

        groups = [node for _, node in self.walk() if isinstance(node.value, dict)]
        if len(groups) == len(set(groups)):
            h5lite.h5_write(merged(self.root), self.file, if_exists="merge")

    @rule(at=picks, first=st.integers(0, 9), count=counts, size=sizes, is_text=turns, is_ours=turns)
    def set_attributes(self, at, first, count, size, is_text, is_ours):
        path, node = self.pick(at)
        value = made("text" if is_text else "numbers", size if count < 9 else 2).value
        new = {f"k{first + n}": value for n in range(count)}
        if is_ours or len(value) > 8000:
            for name in new:
                h5lite.h5_write(as_array(value), self.file, path or "/", name)
        else:
            with libhdf5(self.file, self.form) as oracle:
                oracle[path or "/"].attrs.update(dict.fromkeys(new, as_array(value)))
        node.attrs |= new

    @rule(at=picks, count=counts, is_ours=turns)
    def delete_attributes(self, at, count, is_ours):
        owners = [pair for pair in self.walk() if pair[1].attrs] or [("", self.root)]
        path, node = owners[at % len(owners)]
        for name in list(node.attrs)[:count]:
            del node.attrs[name]
            if is_ours:
                h5lite.h5_delete(self.file, path or "/", name)
            else:
                with libhdf5(self.file, self.form) as oracle:
                    del oracle[path or "/"].attrs[name]

    @rule(at=picks, count=counts, is_ours=turns)
    def delete(self, at, count, is_ours):
        for _ in range(count):
            path, group, name = self.pick_member(at)
            if path is None:
                return
            if self.has_labels(group.value.pop(name)) or is_ours:
                h5lite.h5_delete(self.file, path)
            else:
                with libhdf5(self.file, self.form) as oracle:
                    del oracle[path]

    @rule(at=picks, size=sizes, is_ours=turns)
    def append(self, at, size, is_ours):
        path, node = self.pick(at, list)
        if path is None:
            return
        rows = made("labelled" if node.labels else "text" if isinstance(node.value[0], str) else "numbers", size)
        with libhdf5(self.file, self.form) if not (is_ours or node.labels) else h5py.File(self.file) as oracle:
            dataset = oracle[path]
            is_theirs = oracle.mode == "r+" and dataset.maxshape[0] is None and dataset.dtype.char in "dO"
            if is_theirs:
                dataset.resize((len(node.value) + len(rows.value),))
                dataset[len(node.value) :] = as_value(rows)
        if not is_theirs:
            h5lite.h5_append(as_value(rows), self.file, path)
        node.value, node.labels = node.value + rows.value, node.labels and node.labels + rows.labels

    @rule(at=picks, start=picks, step=st.integers(1, 7), size=sizes, is_ours=turns)
    def assign(self, at, start, step, size, is_ours):
        path, node = self.pick(at, list)
        if path is None:
            return
        model, index = as_array(node.value), slice(start % len(node.value), None, step)
        model[index] = value = "new" * (size % 50) if model.dtype.hasobject else size + 0.25
        if not is_ours:
            with libhdf5(self.file, self.form) as oracle:
                is_ours = oracle[path].dtype.char not in "dO"  # it would cut or round the value
                if not is_ours:
                    oracle[path][index] = value
        if is_ours:
            h5lite.h5_open(self.file)[path][index] = value
        node.value = model.tolist()

    @rule(at=picks, size=sizes, is_ours=turns)
    def resize(self, at, size, is_ours):
        path, node = self.pick(at, list)
        if path is None or (size > len(node.value) and (node.labels or isinstance(node.value[0], str))):
            return
        if not (is_ours := is_ours or node.labels):
            with libhdf5(self.file, self.form) as oracle:
                is_ours = oracle[path].maxshape[0] is not None
                if not is_ours:
                    oracle[path].resize((size,))
        if is_ours:
            h5lite.h5_resize(self.file, path, size)
        node.value, node.labels = (node.value + [0.0] * size)[:size], node.labels and node.labels[:size]

    @rule(at=picks, name=names, size=sizes, is_kept=turns)
    def transaction(self, at, name, size, is_kept):
        before = deepcopy(self.root)
        with suppress(ZeroDivisionError), h5lite.h5_open(self.file).transaction():
            self.write(at, name, "numbers", size, is_ours=True)
            self.assign(at + 1, at, 2, size, is_ours=True)
            self.resize(at + 1, size, is_ours=True)
            self.add_many(at, 9, is_ours=True)
            self.set_attributes(at, 0, 9, size, is_text=True, is_ours=True)
            self.assign(at + 1, 0, 3, size + 1, is_ours=True)
            self.arrange(at, at + 2, name, "move", is_ours=True)
            self.delete(at, 1, is_ours=True)
            if not is_kept:
                self.root = before
                raise ZeroDivisionError

    @rule(at=picks, to=picks, name=names, verb=st.sampled_from(["move", "copy", "hard", "soft"]), is_ours=turns)
    def arrange(self, at, to, name, verb, is_ours):
        (source, origin, old_name), (path, group) = self.pick_member(at), self.pick(to, dict)
        if source is None or name in group.value or self.holds(node := origin.value[old_name], group):
            return
        if (isinstance(node, str) and verb in ("copy", "hard")) or len(list(self.walk())) > 80:
            return
        target = f"{path}/{name}"
        if is_ours or self.has_labels(node) or (verb == "copy" and self.form != "old"):  # H5Ocopy has faults
            if verb in ("move", "copy"):
                getattr(h5lite, f"h5_{verb}")(self.file, source, target)
            else:
                h5lite.h5_link(self.file, target, source, kind=verb)
        else:
            with libhdf5(self.file, self.form) as oracle:
                if verb in ("move", "copy"):
                    getattr(oracle, verb)(source, target)
                else:
                    oracle[target] = oracle[source] if verb == "hard" else h5py.SoftLink(source)
        group.value[name] = {"soft": source, "copy": deepcopy(node)}.get(verb, node)
        if verb == "move":
            del origin.value[old_name]

    @rule(compress=st.sampled_from(["keep", "none", "gzip"]))
    def repack(self, compress):
        with TemporaryDirectory() as folder:
            h5lite.h5_repack(self.file, path := Path(folder, "repacked.h5"), compress=compress)
            self.file = Memory(path.read_bytes())

    @invariant()
    def both_read_the_model(self):
        audit(self.file)
        with h5py.File(self.file) as oracle, h5lite.h5_open(self.file, "r") as ours:
            for path, node in self.walk():
                theirs = oracle[path or "/"]
                attrs = {name: listed(theirs.attrs[name]) for name in theirs.attrs if name.startswith("k")}
                assert attrs == node.attrs
                if isinstance(node.value, dict):
                    assert {name for name in theirs if "_names" not in name} == node.value.keys()
                    assert set(ours.names(path or "/")) == node.value.keys()
                    links = {name: link for name, link in node.value.items() if isinstance(link, str)}
                    assert {name: theirs.get(name, getlink=True).path for name in links} == links
                else:
                    assert listed(theirs[()]) == node.value
                    if node.labels:
                        assert listed(theirs.dims[0][0][()]) == ours.read(path).index.tolist() == node.labels
                    elif len(node.value) > 1:
                        assert listed(ours.read(path)) == node.value


TestTakingTurns = TakingTurns.TestCase
TestTakingTurns.settings = settings(max_examples=300 if THOROUGH else 15, stateful_step_count=30)
