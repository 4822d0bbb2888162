"""Each kind of call, interrupted at every point: by a kill, by a power cut and by an exception."""

import random
from contextlib import suppress
from copy import deepcopy
from functools import cache
from itertools import combinations

import h5py
import numpy as np
import pandas as pd
import pytest

import h5lite
from h5lite import h5_append, h5_copy, h5_delete, h5_link, h5_move, h5_write
from h5lite._api.target import Target
from h5lite._storage.store import FileObjectStore
from tests.edit.random_calls import Model, cramp
from tests.edit.support import THOROUGH, Memory, assert_libhdf5_can_edit, audit, contents, libhdf5, new_file, survey

BARRIER = None
FRAME = pd.DataFrame({"n": [1, 2]}, index=["p", "q"])
SERIES = pd.Series([1.5, 2.5], index=["p", "q"])
WIDE = pd.DataFrame({"text": ["x"], "n": [1], ("long", "label" * 900): [2]})
TEXT = ["short", None, "long" * 30]


class Recorder(Memory):
    """Logs (offset, bytes) for a write, (size, None) for a truncation, and barriers. It can fail at one of them."""

    def __init__(self, image, fail_at=None, error=None):
        super().__init__(image)
        self.log, self._fail_at, self._error = [], fail_at, error

    def note(self, step):
        self.log.append(step)
        if len(self.log) - 1 == self._fail_at:
            raise self._error

    def write(self, data):
        self.note((self.tell(), bytes(data)))
        return super().write(data)

    def truncate(self, size):
        self.note((size, None))
        return super().truncate(size)


@pytest.fixture(autouse=True)
def _record_barriers(monkeypatch):
    monkeypatch.setattr(FileObjectStore, "sync", lambda store: getattr(store.file, "note", id)(BARRIER))


def together(*calls):
    """One transaction of these calls."""

    def call(file):
        with h5lite.h5_open(file).transaction():
            for each in calls:
                each(file)

    return call


def applied(image, steps):
    result = bytearray(image)
    for offset, data in steps:
        result += bytes(max(0, offset - len(result)))
        result[offset : len(result) if data is None else offset + len(data)] = data or b""
    return bytes(result)


def crash_images(image, log):
    """Every prefix of the log, and what a power cut could leave. Each comes with whether a barrier follows it."""
    images, steps, rng = {}, [], random.Random(0)
    for step in [*log, BARRIER]:
        if step is not BARRIER:
            steps.append(step)
            continue
        subsets = [steps[:count] for count in range(len(steps) + 1)]
        if len(steps) <= (6 if THOROUGH else 3):
            subsets += [subset for count in range(len(steps)) for subset in combinations(steps, count)]
        else:
            subsets += [[step for step in steps if rng.random() < 0.6] for _ in range(40 if THOROUGH else 3)]
        without_growth = applied(image, steps)[: len(image)]
        images = dict.fromkeys([without_growth, *(applied(image, subset) for subset in subsets)], False) | images
        image, steps = applied(image, steps), []
        images[image] = True
    return images


@cache
def starting_image(form):
    """Our own last call leaves a free list, so that the call under test writes into holes."""
    file = new_file(form)
    if form == "ours":
        h5_write({"x": np.arange(5), "g": {"a": 1, "h": {"b": TEXT}}, "k": {"c": 2}}, file)
        h5_write("kept", file, "g", "note")
        h5_append(np.arange(3), file, "rows")
        h5_append(TEXT, file, "text", as_="utf8")
    else:
        with libhdf5(file, form) as oracle:
            oracle.update({"x": np.arange(5), "g/a": 1, "g/h/b": ["short", "long" * 30], "k/c": 2})
            oracle["g"].attrs["note"] = "kept"
            oracle.create_dataset("rows", data=np.arange(3), maxshape=(None,), chunks=(8,), compression="gzip")
            oracle.create_dataset("text", data=["a", "b"], maxshape=(None,), chunks=(8,))
    h5_write(1, file, "x", "unit")
    return file.getvalue()


def _dense(file):
    h5_write({f"m{n}": n for n in range(9)}, file, "k", attrs={f"a{n}": n for n in range(9)}, if_exists="merge")


def _huge(file):
    h5_write(np.arange(9000.5), file, "x", "huge")


def _labelled(file):
    h5_write({"frame": FRAME, "series": SERIES}, file)


def _shared_scale(file):
    with libhdf5(file) as oracle:
        oracle["scale"] = np.arange(5)
        oracle["scale"].make_scale()
        oracle["x"].dims[0].attach_scale(oracle["scale"])


def _appended(file):
    h5_append([7], file, "rows")
    h5_append(["first"], file, "text")


def _in_pieces(file):
    """These widen the dataset, and so replace its huge hint."""
    with h5lite.h5_open(file).transaction():
        for size in (9, 999):
            h5_append(WIDE.assign(text="x" * size, n=size**3), file, "wide")


def _categories(*names):
    return lambda file: h5_append(pd.Categorical(names), file, "kinds")


def _large(file):
    h5_write({f"m{n}": n for n in range(16)}, file, "k", if_exists="merge")


def _failing(file):
    with suppress(h5lite.ExistsError):
        h5_write({"fresh": TEXT, "x": 1}, file, if_exists="error")


def _matrix(file):
    h5lite.h5_create_dataset(file, "m", (6, 6), chunks=(4, 4), fill=-1.0)
    h5_write(np.ones((5, 5)), file, "m", start=(0, 0))


def _assigning(name, index, value):
    return lambda file: h5lite.h5_open(file)[name].__setitem__(index, value)


def _columns(file):
    h5_write(pd.DataFrame({"n": [1, 2], "t": ["a", "b"]}), file, "table", format="columns")


TREE = {"x": 0, "g": {"a": 5, "h": {"b": 6, "new": TEXT}}, "k": {"m1": 7, "d": 8}}
# What to do first, and the call.
CALLS = {
    "write": (None, lambda f: h5_write({"v": TEXT, "w": FRAME}, f, "g/new/deep")),
    "replace": (None, lambda f: h5_write(TEXT, f, "g")),
    "replace labelled": (_labelled, lambda f: h5_write(SERIES * 2, f, "frame")),
    "merge": (None, lambda f: h5_write(TREE, f, if_exists="merge")),
    "merge dense": (_dense, lambda f: h5_write(TREE, f, if_exists="merge")),
    "become dense": (None, _dense),
    "dense link": (_dense, lambda f: h5_write(TEXT, f, "k/m3")),
    "attribute": (None, lambda f: h5_write(TEXT, f, "g", "note")),
    "dense attribute": (_dense, lambda f: h5_write(TEXT, f, "k", "a3")),
    "huge attribute": (None, _huge),
    "replace huge": (_huge, lambda f: h5_write(np.arange(0.5, 900), f, "x", "huge")),
    "delete huge": (_huge, lambda f: h5_delete(f, "x", "huge")),
    "first append": (None, lambda f: h5_append([8, 9], f, "rows")),
    "raw tail": (_appended, lambda f: h5_append([8, 9], f, "rows")),
    "complete chunk": (lambda f: h5_append(np.arange(8188), f, "rows"), lambda f: h5_append([8, 9], f, "rows")),
    "text heap": (_appended, lambda f: h5_append(["more", "text"], f, "text")),
    "rechunk": (None, lambda f: h5_append([8, 9], f, "x")),
    "widen": (lambda f: h5_write([1, 2], f, "x"), lambda f: h5_append([2**40], f, "x")),
    "labels": (_labelled, lambda f: h5_append(SERIES.rename(str.upper), f, "series")),
    "categories": (_categories("a"), _categories("b")),
    "listed categories": (_categories(*range(0, 10**6, 99)), _categories(1)),
    "pieces": (lambda f: h5_write(WIDE, f, "wide"), _in_pieces),
    "pieces onto nothing": (lambda f: h5_write(pd.DataFrame(), f, "wide"), _in_pieces),
    "delete": (None, lambda f: h5_delete(f, "g")),
    "delete tail": (lambda f: h5_write(np.arange(9000.5), f, "k/z", compress=None), lambda f: h5_delete(f, "k/z")),
    "delete linked": (lambda f: h5_link(f, "y", "g/h", kind="hard"), lambda f: h5_delete(f, "g")),
    "delete scaled": (_shared_scale, lambda f: h5_delete(f, "x")),
    "rename": (_labelled, lambda f: h5_move(f, "frame", "renamed")),
    "copy": (None, lambda f: h5_copy(f, "g", "k/g")),
    "copy scaled": (_shared_scale, lambda f: h5_copy(f, "x", "k/x")),
    "hard link": (None, lambda f: h5_link(f, "k/y", "g", kind="hard")),
    "soft link": (None, lambda f: h5_link(f, "k/y", "g")),
    "new heap block": (_large, lambda f: h5_write(1, f, "k/" + "n" * 200)),
    "create dataset": (None, lambda f: h5lite.h5_create_dataset(f, "k/m", (9, 9), str)),
    "assign": (_matrix, _assigning("m", np.s_[3:, 2], 7.5)),
    "assign and widen": (None, _assigning("x", 1, 2**40)),
    "assign text": (_appended, _assigning("text", 0, "other")),
    "shrink": (_matrix, lambda f: h5lite.h5_resize(f, "m", (3, 2))),
    "shrink labelled": (_labelled, lambda f: h5lite.h5_resize(f, "series", 1)),
    "shrink and refill": (
        None,
        together(
            lambda f: h5lite.h5_resize(f, "rows", 1), lambda f: h5_append([7, 8], f, "rows"), _assigning("x", 0, 9)
        ),
    ),
    "append to columns": (_columns, lambda f: h5_append(pd.DataFrame({"n": [300], "t": ["c"]}), f, "table")),
    "assign to columns": (_columns, lambda f: h5_write(pd.DataFrame({"n": [5], "t": ["c"]}), f, "table", start=0)),
    "delete rows": (_columns, lambda f: h5_delete(f, "table", where="n == 1")),
    "transaction": (
        _appended,
        together(
            lambda f: h5_write(TEXT, f, "g/h/new"),
            _failing,
            lambda f: h5_append(["more"], f, "text"),
            lambda f: h5_delete(f, "k/c"),
            lambda f: h5_write(2, f, "x", "unit"),
        ),
    ),
    "dense transaction": (
        _dense,
        together(
            lambda f: h5_write(np.arange(9000.5), f, "k", "huge"),
            lambda f: h5_delete(f, "k/m1"),
            lambda f: h5_write(TEXT, f, "k/added"),
            lambda f: h5_write(5, f, "x"),
        ),
    ),
}
FOREIGN = {
    "old": ["write", "replace", "merge", "huge attribute", "first append", "text heap", "delete", "transaction"],
    "new": ["hard link", "assign and widen", "shrink and refill", "merge", "attribute", "first append", "delete"],
    "paged": ["write", "delete tail"],
    "persistent": ["write"],
    "user block": ["delete tail", "merge"],
    "narrow": ["replace huge"],
}
CASES = [(name, "ours") for name in CALLS]
CASES += [(name, form) for form, names in FOREIGN.items() for name in (CALLS if THOROUGH else names)]


def recorded(form, prepare, call):
    file = Memory(starting_image(form))
    if prepare:
        prepare(file)
    recorder = Recorder(file.getvalue())
    call(recorder)
    assert applied(file.getvalue(), filter(None, recorder.log)) == recorder.getvalue()
    return file, recorder


def assert_each_is_old_or_new(found, old, new):
    """libhdf5 knows no redo record, so it may find some objects changed and others not yet."""
    missing = object()
    for key in {*found, *old, *new}:
        if key[1:] in (("REFERENCE_LIST",), ("DIMENSION_LIST",)):  # they are whole, but their targets may have no name
            continue
        assert found.get(key, missing) in (old.get(key, missing), new.get(key, missing)), key


def mended(file):
    """A copy, after a writer that changes nothing has been at it."""
    h5lite.h5_create_file(copy := Memory(file.getvalue()))
    return copy


def assert_usable(file):
    audit(file, interrupted=True)
    before = contents(mended(file))
    h5_write({"later": {"text": TEXT}, "k": {"later": 1}}, file, if_exists="merge")
    audit(file, interrupted=True)
    after = contents(file)
    assert {key: after[key] for key in before} == before


@pytest.mark.parametrize(("name", "form"), CASES)
def test_a_crash_leaves_the_old_or_the_new_state(name, form):
    old, new = recorded(form, *CALLS[name])
    states = [contents(file) for file in (old, new)]
    values = [repr(h5lite.h5_read(file)) for file in (old, new)]
    assert states[0] != states[1]
    audit(new)
    for image, is_at_barrier in crash_images(old.getvalue(), new.log).items():
        file = Memory(image)
        found = contents(file)
        has_record = b"h5liteRD" in image[-4096:]
        assert_each_is_old_or_new(found, *states)
        state = states.index(contents(mended(file)) if has_record else found)
        if has_record or is_at_barrier or THOROUGH:
            assert repr(h5lite.h5_read(file)) == values[state]
        if is_at_barrier or THOROUGH:
            assert_libhdf5_can_edit(file)
            assert_usable(file)
        else:
            audit(file, interrupted=True)


@pytest.mark.parametrize("form", ["ours", "old"])
def test_an_interrupted_move_leaves_one_name_or_both(form):
    old, new = recorded(form, _labelled, lambda file: h5_move(file, "frame", "k/moved"))
    seen = set()
    for image, is_at_barrier in crash_images(old.getvalue(), new.log).items():
        file = Memory(image)
        names = tuple(name for name in ("frame", "k/moved") if f"/{name}" in contents(file))
        seen.add(names)
        audit(file, interrupted=True)
        for name in names if is_at_barrier else ():  # deleting one name must not harm the other
            with libhdf5(file) as oracle:
                assert oracle[name]["n"].tolist() == [1, 2]
                del oracle[name]
            audit(file, interrupted=True)
    assert seen == {("frame",), ("frame", "k/moved"), ("k/moved",)}


@pytest.mark.parametrize("seed", range(12 if THOROUGH else 1))
def test_a_crash_in_a_transaction_that_outgrew_its_memory_leaves_all_or_none(seed, monkeypatch):
    def calls(count):
        with model.handle.transaction():
            for _ in range(count):
                model.call()

    model = Model(old := new_file(["ours", "old", "paged"][seed % 3]), seed)
    calls(80)
    states = [deepcopy(model.state)]
    cramp(monkeypatch)
    model.handle = h5lite.h5_open(new := Recorder(old.getvalue()))
    calls(40)
    states.append(model.state)
    first_barrier = new.log.index(BARRIER)
    start = applied(old.getvalue(), new.log[:first_barrier])
    for image in [start, *crash_images(start, new.log[first_barrier:])]:
        file = Memory(image)
        assert {name: (h5lite.h5_read(file, name), h5lite.h5_attrs(file, name)) for name in "gh"} in states
        assert contents(file)
        audit(file, interrupted=True)


def _moves(*pairs):
    return together(*(lambda file, pair=pair: h5_move(file, *pair) for pair in pairs))


MOVES = {
    "crosswise": _moves(("g/a", "k/a"), ("k/c", "g/c")),
    "swap": _moves(("g/a", "spare"), ("k/c", "g/a"), ("spare", "k/c")),
    "inside out": _moves(("g/h", "h"), ("g", "h/g")),
    "into a new group": _moves(("g/a", "new/deep/a"), ("x", "k/x")),
    "out of a deleted group": together(_moves(("g/h", "k/h"), ("g/a", "k/h/a")), lambda file: h5_delete(file, "g")),
    "through a soft link": together(
        lambda file: h5_link(file, "soft", "g/h"),
        _moves(("soft/b", "k/b"), ("g/a", "k/a")),
        lambda file: h5_delete(file, "soft"),
        lambda file: h5_delete(file, "g"),
    ),
    "by a link": together(lambda file: h5_link(file, "k/a", "g/a", kind="hard"), lambda file: h5_delete(file, "g/a")),
}


@pytest.mark.parametrize("form", ["ours", "old"])
@pytest.mark.parametrize("name", MOVES)
def test_libhdf5_finds_all_that_an_interrupted_transaction_moves(name, form):
    def datasets(file):
        found = set()
        with h5py.File(file) as oracle:
            oracle.visititems(lambda _, node: found.add(h5py.h5o.get_info(node.id).addr * hasattr(node, "shape")))
        return found

    old, new = recorded(form, _large if name == "crosswise" else None, MOVES[name])
    values = [repr(h5lite.h5_read(file)) for file in (old, new)]
    assert audit(new) < audit(old) + 100
    for image in crash_images(old.getvalue(), new.log):
        file = Memory(image)
        assert datasets(file) == datasets(old)
        assert repr(h5lite.h5_read(file)) in values
        audit(file, interrupted=True)


def test_a_crash_while_an_interrupted_commit_is_finished_loses_nothing():
    old, new = recorded("ours", None, MOVES["swap"])
    record_at = next(at for at, step in enumerate(new.log) if step and (step[1] or b"").startswith(b"h5liteRD"))
    image = applied(old.getvalue(), filter(None, new.log[: new.log.index(BARRIER, record_at)]))
    assert contents(Memory(image)) == contents(old)
    h5lite.h5_create_file(mending := Recorder(image))
    assert contents(mending) == contents(new)
    for later in crash_images(image, mending.log):
        assert repr(h5lite.h5_read(Memory(later))) == repr(h5lite.h5_read(new))
        audit(Memory(later), interrupted=True)


def test_the_record_of_a_commit_that_was_never_decided_is_not_taken_for_the_next():
    def call(value):
        return lambda file: h5_write({"k": {"v": np.full(2000, value)}, "x": 1}, file, if_exists="merge", compress=None)

    old, first = recorded("ours", None, call(0.1))
    record_at = next(at for at, step in enumerate(first.log) if step and (step[1] or b"").startswith(b"h5liteRD"))
    image = applied(old.getvalue(), filter(None, first.log[: record_at + 1]))
    call(0.2)(second := Recorder(image))
    assert b"h5liteRD" not in applied(image, filter(None, second.log[: second.log.index(BARRIER)]))


def test_a_record_is_ignored_once_libhdf5_has_written():
    old, new = recorded("ours", *CALLS["merge"])
    image = next(image for image in crash_images(old.getvalue(), new.log) if b"h5liteRD" in image[-4096:])
    with libhdf5(file := Memory(image)) as oracle:
        oracle["k/theirs"] = 5
    found = contents(file)
    assert h5lite.h5_read(file, "k/theirs") == 5
    assert contents(mended(file)) == found


def test_a_foreign_header_that_tore_is_mended():
    with libhdf5(file := new_file("new"), "new") as oracle:
        groups = [oracle.create_group(f"g{number}") for number in range(60)]
        name, address = next((g.name, at) for g in groups if (at := h5py.h5o.get_info(g.id).addr) % 512 > 490)
    h5_write(7, recorder := Recorder(file.getvalue()), f"{name}/x")
    at = next(at for at, step in enumerate(recorder.log) if step and step[0] == address)
    stub, cut = recorder.log[at][1], 512 - address % 512
    for half in ((address, stub[:cut]), (address + cut, stub[cut:])):
        torn = Memory(applied(file.getvalue(), [*filter(None, recorder.log[:at]), half]))
        with pytest.raises((KeyError, RuntimeError), match="checksum|beyond|overflow|bad"):
            contents(torn)
        assert h5lite.h5_read(torn, name) == {"x": 7}
        assert contents(mended(torn)) == contents(recorder)


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("name", ["replace", "merge dense", "replace huge", "text heap", "delete tail", "transaction"])
def test_an_exception_at_any_write_leaves_the_old_or_the_new_state(name, error):
    prepare, call = CALLS[name]
    old, new = recorded("ours", prepare, call)
    states = [contents(old), contents(new)]
    for step in range(len(new.log)):
        file, is_done = Recorder(old.getvalue(), step, error), False
        with suppress(error):
            call(file)
            is_done = True
        assert not (is_done and error is KeyboardInterrupt)
        assert contents(file) in states[is_done:]
        if step <= new.log.index(BARRIER):
            assert (file.size, audit(file)) == (old.size, audit(old))
        elif THOROUGH or error is OSError:
            assert_usable(file)


def test_every_write_to_live_bytes_fits_one_sector():
    """A power cut mustn't be able to tear one. Past the old end, and in the old holes, nothing is live."""
    file = Memory(starting_image("ours"))
    for number in range(100):
        with Target.of(file).session.reading() as volume:
            live = {address for address, _, _ in survey(volume)[0]}
        file = Recorder(file.getvalue())
        h5_write({"t": "x" * number}, file, f"k/{number % 40}", attrs={"n": number}, if_exists="merge")
        patches = [(offset, data) for offset, data in filter(None, file.log) if data and offset in live]
        assert patches
        assert all(offset % 512 + len(data) <= 512 for offset, data in patches)


def test_libhdf5_can_grow_text_after_an_interrupted_append():
    """It frees whatever a row pointed to before it writes that row, so rows past the extent must not dangle."""
    old, new = recorded("ours", _appended, lambda file: h5_append(["lost", "rows"], file, "text"))
    for image in crash_images(old.getvalue(), new.log):
        with libhdf5(file := Memory(image)) as oracle:
            text = oracle["text"]
            rows = [*text[()], b"theirs", b"too"]
            text.resize((len(rows),))
            text[-1], text[-2] = "too", "theirs"
        with h5py.File(file) as oracle:
            assert oracle["text"][()].tolist() == rows
