import io

import h5py
import pytest

from h5lite import h5_check, h5_delete, h5_names, h5_write
from h5lite._format.cursor import Widths
from h5lite._format.links import Link, encode_link, hard_addresses, link_names


@pytest.mark.parametrize("is_tracked", [False, True])
@pytest.mark.parametrize("padding", [b"", b"\0" * 4])
def test_padding_after_a_link_changes_neither_its_name_nor_its_address(is_tracked, padding):
    widths = Widths(8, 8)
    links = [Link("a", 819, order=0 if is_tracked else None), Link("bc", 96, order=1 if is_tracked else None)]
    bodies = [encode_link(link, widths) + padding for link in links]
    assert link_names(bodies, widths, is_tracked) == ["a", "bc"]
    assert hard_addresses(bodies, widths) == [96, 819]


def test_a_group_that_outgrows_an_old_header_is_listed_and_deleted():
    file = io.BytesIO()
    with h5py.File(file, "w") as oracle:
        oracle.create_group("g")
    h5_write(1, file, "g/a")
    h5_write({f"n{n}": n for n in range(9)}, file, "g", if_exists="merge")
    assert sorted(h5_names(file, "g")) == ["a", *(f"n{n}" for n in range(9))]
    h5_delete(file, "g")
    assert h5_check(file) == []
