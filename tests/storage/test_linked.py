"""A call keeps few linked files open, however many it reaches."""

import pytest

from h5lite import Access, h5_check, h5_dump, h5_link, h5_ls, h5_read, h5_str, h5_write
from h5lite._storage import linked
from h5lite._storage.local import LocalStore
from h5lite._storage.location import locate
from tests.storage.support import descriptors_on


@pytest.fixture
def parts(tmp_path, monkeypatch):
    monkeypatch.setattr(linked, "_MOST_OPEN", 2)
    parts = [tmp_path / f"part{number}.h5" for number in range(5)]
    for number, part in enumerate(parts):
        h5_write(number, part, "x")
    return parts


def test_a_file_that_was_closed_is_opened_again_unless_it_has_changed(parts):
    shelf = linked.Shelf()
    stores = [shelf.open(locate(part), Access()) for part in parts]
    for store, part in [*zip(stores, parts)] * 2:
        assert store.read(0, store.size()) == part.read_bytes()
    assert [descriptors_on(part) for part in parts] == [0, 0, 0, 1, 1]
    h5_write("longer" * 999, parts[0], "y")
    with pytest.raises(OSError, match=r"changed while it was being read.*part0"):
        stores[0].read(0, 8)
    for store in stores:
        store.close()
    assert not any(map(descriptors_on, parts))


@pytest.mark.parametrize("verb", [h5_ls, h5_read, h5_str, h5_dump, h5_check])
def test_a_verb_gives_the_same_with_few_files_open(file, parts, monkeypatch, verb):
    for part in parts:
        h5_link(file, part.stem, "/", kind="external", target_file=part.name)
    counts, read = [0], LocalStore.read

    def counted(*arguments):
        counts.append(sum(map(descriptors_on, parts)))
        return read(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(LocalStore, "read", counted)
        found = verb(file)
    monkeypatch.setattr(linked, "_MOST_OPEN", len(parts))
    assert (found, max(counts) <= 2) == (verb(file), True)
