"""The tree as text and as HTML."""

import io
import pickle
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


def test_the_notebook_speaks_python_first(file):
    times = pd.date_range("2020", periods=1000, tz="UTC", unit="us")
    frame = pd.DataFrame({"at": times, "ok": True}, pd.Index([f"r{n}" for n in range(1000)], name="id"))
    h5_write({"t": frame, "flag": True, "ragged": [[1], [2, 3]], "grid": np.arange(70).reshape(7, 10)}, file)
    text = " ".join(Page(h5_str(file)._repr_html_()).text.split())
    assert "t DataFrame 1,000 × 2 compound[2] × 1000" in text and "at datetime64[us, UTC] utf8[" in text
    assert "r4 2020-01-05 00:00:00+00:00 True" in text and "r5" not in text
    assert "flag bool = True uint8 scalar" in text and "ragged/ list" in text
    assert "grid ndarray 7 × 10 of int64 = [[0, 1, 2, 3, 4, 5, …], …] uint8" in text


def test_the_notebook_reads_nothing_large(file, monkeypatch):
    monkeypatch.setattr("h5lite._display.preview._LOCAL_BUDGET", 100_000)
    with h5py.File(file, "w") as oracle:
        oracle.create_dataset("chunk", data=np.full(50_000, 7.5), chunks=(50_000,), compression="gzip")
        oracle["text"], oracle["small"] = "long" * 20_000, [1, 2]
    text = Page(h5_open(file)._repr_html_()).text
    assert "7.5" not in text and "longlong" not in text and "= [1, 2]" in text and "80 kB" in text


def test_a_tree_outlives_its_file(file):
    h5_write({"x": 1}, file)
    tree = h5_str(file)
    file.unlink()
    for shown in (tree, pickle.loads(pickle.dumps(tree))):
        assert "x uint8 scalar" in Page(shown._repr_html_()).text
