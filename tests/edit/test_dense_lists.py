"""Long lists of links and attributes, changed thousands of times by h5lite and libhdf5 in turn."""

import random
from pathlib import Path

import h5py
import numpy as np
import pytest

from h5lite import h5_attr_names, h5_delete, h5_ls, h5_open, h5_read, h5_write
from h5lite._api.target import Target
from h5lite._edit.trees import TreeEditor, build_tree
from h5lite._format.checksum import lookup3
from h5lite._format.heap import CHECKSUMMED_BLOCKS
from h5lite._format.tree import LINK_ORDER
from h5lite._objects.nodes.node import join_path, resolve
from h5lite._objects.nodes.walk import walk_hard_links
from h5lite._structures.tree import Search, Tree
from tests.edit.support import THOROUGH, Memory, assert_libhdf5_can_edit, audit, libhdf5, new_file

SCALE = 8 if THOROUGH else 1


def assert_balanced(tree, pointer, depth):
    records, pointers = tree.node(pointer, depth)
    children = [tree.child(each, depth) for each in pointers]
    capacity = tree.header.level(depth, tree.volume.widths).capacity
    assert (1 if pointer == tree.header.root else 0.4 * capacity) <= len(records) <= capacity
    assert pointer.total == len(records) + sum(child.total for child in children)
    for child in children:
        assert_balanced(tree, child, depth - 1)


@pytest.mark.parametrize("start", [0, 33, 34, 3000])
def test_a_tree_stays_sorted_and_balanced_as_it_grows_and_empties(start):
    rng, keys = random.Random(start), {n.to_bytes(15, "big") for n in range(0, 2 * start, 2)}

    def change(edit):
        tree = Tree(edit.volume, build_tree(edit, LINK_ORDER, 15, sorted(keys)), 15)
        for share in (1, 0.9, 0.9, 0.5, 0.1, 0, 0, 0, 0, 0, 1):
            editor, old = TreeEditor(edit, tree), rng.sample(sorted(keys), len(keys))
            for _ in range(1000):
                if rng.random() < share:
                    keys.add(key := rng.randrange(9000).to_bytes(15, "big"))
                    editor.put(Search(key, bytes), key)
                elif old:
                    keys.remove(key := old.pop())
                    editor.remove(Search(key, bytes))
            tree = Tree(edit.volume, editor.write(), 15)
            assert list(tree.in_order()) == sorted(keys)
            if keys:
                assert_balanced(tree, tree.header.root, tree.header.depth)

    Target.of(new_file("ours")).session.edit(change)


@pytest.mark.parametrize("form", ["ours", "new"])
def test_links_come_and_go_in_both_libraries(form):
    rng, file, names = random.Random(1), new_file(form), {}
    for turn, (added, removed) in enumerate([(900, 0), (9, 40), (300, 60), (60, 700), (20, 60), (0, 10**6), (12, 2)]):
        new = [f"{turn}-{number}" for number in range(added * SCALE)]
        old = rng.sample(list(names), min(len(names), removed * SCALE))
        with h5_open(file) if turn % 2 == 0 else libhdf5(file, form) as root:
            root.update(dict.fromkeys(new[:30], 1))
            root.write(dict.fromkeys(new[30:], 1)) if turn % 2 == 0 else root.update(dict.fromkeys(new[30:], 1))
            for name in old:
                del root[name], names[name]
        names |= dict.fromkeys(new)
        with h5py.File(file) as oracle:
            assert list(oracle) == (list(names) if form == "ours" else sorted(names))
            assert all(name in oracle for name in rng.sample(list(names), min(len(names), 50)))
        assert h5_ls(file, recursive=False) == sorted(names)
    audit(file)


@pytest.mark.parametrize("form", ["ours", "old", "new", "narrow", "shared messages"])
def test_attributes_of_all_sizes_come_and_go_in_both_libraries(form):
    rng, file, values = random.Random(2), new_file(form), {}
    for turn in range(7 * SCALE):
        with libhdf5(file, form) if turn % 2 else h5_open(file) as root:
            for _ in range(45):
                name = f"a{rng.randrange(150)}"
                if values and rng.random() < (0.8 if turn % 7 > 4 else 0.1):
                    del root.attrs[name := rng.choice(list(values))], values[name]
                else:
                    root.attrs[name] = values[name] = np.full(rng.choice([2, 2, 2, 50, 600]), rng.random())
        with h5py.File(file) as oracle:
            assert {name: value.tolist() for name, value in oracle.attrs.items()} == {
                name: value.tolist() for name, value in values.items()
            }
        assert set(h5_attr_names(file)) == values.keys()
        audit(file)


def test_libhdf5_reads_a_list_whose_last_huge_attribute_has_gone():
    h5_write({}, file := Memory(), attrs={"small": 1, "huge": np.arange(9000.5)})
    h5_delete(file, "/", "huge")
    with h5py.File(file, "r") as oracle:
        assert dict(oracle.attrs) == {"small": 1}
    h5_write(np.arange(900.5), file, "/", "again")
    assert_libhdf5_can_edit(file)


def test_names_with_one_hash_are_told_apart():
    names = ["n85629", "n36468"]
    assert lookup3(names[0].encode()) == lookup3(names[1].encode())
    h5_write({str(number): number for number in range(12)}, file := Memory())
    for name in names:
        h5_write(name, file, name)
    with h5py.File(file) as oracle:
        assert [oracle[name][()].decode() for name in names] == names
    h5_delete(file, names[0])
    assert h5_read(file, names[1]) == names[1]


def test_attribute_order_is_renumbered_before_it_runs_out(monkeypatch):
    monkeypatch.setattr("h5lite._edit.lists._MOST_ORDERED_ATTRIBUTES", 20)
    h5_write({}, file := Memory(), attrs={f"a{number}": number for number in range(12)})
    for number in range(12, 40):
        h5_write(number, file, "/", f"a{number}")
        h5_delete(file, "/", f"a{number - 12}")
    with h5py.File(file) as oracle:
        assert list(oracle.attrs) == [f"a{number}" for number in range(28, 40)]
        assert h5py.h5a.get_info(oracle["/"].id, b"a39").corder < 20


@pytest.mark.parametrize("form", ["ours", "old", "new"])
def test_names_are_listed_and_words_ruled_out_without_reading_members(form):
    def look(ask):
        return Target.of(file).look("/", None, lambda node: ask(node.links))

    file, names = new_file(form), [f"m{number * 7 % 100}" for number in range(100)]
    for added in (names, ["é", "x_rownames"]):
        with h5_open(file) if form == "ours" else libhdf5(file, form) as root:
            root.update(dict.fromkeys(added, 1))
        with h5py.File(file) as oracle:
            assert look(lambda links: links.names()) == list(oracle)
        assert look(lambda links: links.may_mention(b"names", b"_levels")) == (added is not names)


def test_the_heaps_of_release_1_are_checksummed_by_their_first_edit():
    file = Memory((Path(__file__).parents[1] / "releases" / "1.0.0.h5").read_bytes())

    def dense_groups(volume):
        groups = [node for node in walk_hard_links(resolve(volume, ())) if node.kind == "group"]
        return {join_path(node.path): dense.heap.header.flags for node in groups if (dense := node.links.dense)}

    before, groups = h5_ls(file), Target.of(file).session.read(dense_groups)
    assert set(groups.values()) == {0}
    for path in groups:
        h5_write(1, file, f"{path}/added")
    assert set(Target.of(file).session.read(dense_groups).values()) == {CHECKSUMMED_BLOCKS}
    assert [name for name in h5_ls(file) if not name.endswith("added")] == before
    audit(file)


@pytest.mark.parametrize("together", [False, True])
def test_names_with_one_hash_stay_apart_as_links_and_as_attributes(together):
    twins = {"name 3779": 1, "name 146164": 2, "name 210697": 3, "name 15752": 4}
    assert len({lookup3(name.encode()) for name in twins}) == 2
    file, others = new_file("ours"), {f"other {number}": 0 for number in range(40)}
    h5_write(others, file, "g", attrs=others)
    for added in [twins] if together else [dict([pair]) for pair in twins.items()]:
        h5_write(added, file, "g/", attrs=added)
    with h5py.File(file) as oracle:
        assert {name: oracle["g"][name][()] for name in twins} == twins
        assert {name: oracle["g"].attrs[name] for name in twins} == twins
    h5_delete(file, "g/name 3779")
    assert h5_read(file, "g/name 146164") == 2
    audit(file)
