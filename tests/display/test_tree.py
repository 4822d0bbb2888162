"""The tree as text and as HTML."""

import io
from html.parser import HTMLParser

import h5py
import numpy as np
import pandas as pd

from h5lite import h5_inspect, h5_link, h5_open, h5_str, h5_write

HOSTILE = '<script>alert("$x$")</b>\x1b[2J\x9b'
TABLE_TAGS = ("table", "thead", "tbody", "tr", "th", "td")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_the_tree_is_drawn_in_rs_style_without_bookkeeping(file):
    frame = pd.DataFrame({"n": [1, 2], "s": ["a", "bc"]}, ["p", "q"])
    h5_write({"g": {"frame": frame, "none": None}, "m": np.eye(2, 3) / 2}, file, attrs={"by": "me"})
    h5_link(file, "latest", "g/frame")
    tree = h5_str(file)
    assert repr(tree).splitlines() == [
        "/",
        "├── @by <utf8[3] scalar>",
        "├── g/",
        "│   ├── frame <compound[2] × 2>",
        "│   │   ├── $n <uint8>",
        "│   │   └── $s <utf8[3]>",
        "│   └── none <null>",
        "├── m <float64 × 2 × 3>",
        "└── latest -> /g/frame",
    ]
    assert isinstance(tree, str) and not {"@", "$"} & set(h5_str(file, attrs=False, members=False))
    assert "frame_rownames <utf8[2] × 2>" in h5_str(file, scales=True) and "@DIMENSION_LIST" in h5_str(
        file, scales=True
    )


def test_html_shows_sizes_ratios_and_attribute_values(file):
    h5_write(np.full(100_000, 0.5), file, "g/x", attrs={"unit": "m"})
    for shown in (h5_str(file), h5_open(file), h5_open(file)["g"], h5_open(file)["g/x"]):
        page = Page(shown._repr_html_())
        assert "details" in page.tags and "ndarray 100,000 of float64 = [0.5, 0.5, " in page.text
        assert "float64 × 100000, 800 kB, " in page.text and "×)@unit str = 'm' utf8[2] scalar" in page.text
    assert "shuffle -> gzip-5" in Page(h5_inspect(file, "g/x")._repr_html_()).text


def test_names_and_values_stay_text(file):
    h5_write({HOSTILE: pd.DataFrame({HOSTILE: [1]})}, file, attrs={HOSTILE: HOSTILE})
    h5_link(file, "link", HOSTILE)
    for shown in (h5_str(file), h5_open(file)):
        page = Page(shown._repr_html_())
        assert page.tags == {"style", "div", "details", "summary", "span", "ul", "li", *TABLE_TAGS}
        assert page.text.count('<script>alert("$x$")<') >= 5
        assert not {"\x1b", "\x9b"} & set(page.text + str(shown))


def test_a_huge_group_is_shown_in_part_without_reading_it_all(file):
    class Counting(io.FileIO):
        reads = 0

        def read(self, size=-1):
            self.reads += 1
            return super().read(size)

    h5_write({f"k{n}": n for n in range(20_000)}, file)
    with h5py.File(file.with_name("old.h5"), "w") as oracle:
        oracle["k0"] = 1
        oracle.update({f"k{n}": oracle["k0"] for n in range(1, 4000)})
    for path, more in ((file, "19,900"), (file.with_name("old.h5"), "3,900")):
        with Counting(path) as counted:
            html = h5_open(counted)._repr_html_()
        assert len(html) < 50_000 and f"{more} more" in html and counted.reads < 5000
    assert len(h5_str(file)._repr_html_()) < 100_000
