"""R reads default files, through hdf5r and libhdf5, and finds the values that were written.

It needs Rscript with hdf5r and bit64, on the path or named by $RSCRIPT.
"""

import datetime as dt
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from h5lite import h5_append, h5_read, h5_write

RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")
pytestmark = pytest.mark.skipif(not RSCRIPT, reason="needs R")

FRAME = pd.DataFrame(
    {"n": [1, 300], "mass": [0.1, 2.5], "site": ["Å1", "B2"], "kind": pd.Categorical(["b", "a"])}, index=["s1", "s2"]
)

# Each value, and what must be true in R, where `x` is what is read and `node` the object in the file.
CASES = {
    "integer": (-7, "identical(x, -7L)"),
    "float": (0.1, "identical(x, 0.1)"),
    "text": ("blåbær 水", r'identical(x, "bl\u00e5b\u00e6r \u6c34")'),
    "booleans": (np.array([True, False]), "identical(as.logical(x), c(TRUE, FALSE))"),
    "uint8": (np.arange(256), "identical(x, 0:255)"),
    "int16": (np.array([-300, 300]), "identical(x, c(-300L, 300L))"),
    "uint32": (np.array([0, 2**32 - 1]), "identical(as.double(x), c(0, 2^32 - 1))"),
    "int64": (np.array([-1, 2**62 + 1]), 'identical(x, as.integer64(c("-1", "4611686018427387905")))'),
    "float32": (np.array([0.5, 0.1], "f4"), "identical(x, c(0.5, 13421773 / 2^27))"),
    "special_floats": (np.array([np.nan, np.inf, -np.inf, 5e-324]), "identical(x, c(NaN, Inf, -Inf, 2^-1074))"),
    "float_gap": ([0.9, None, 0.2], "identical(x, c(0.9, NA, 0.2))"),
    "integer_gap": (pd.array([1, None, 3]), "identical(x, c(1, NA, 3))"),
    "big_integer_gap": (pd.array([2**62 + 1, None]), 'identical(x, as.integer64(c("4611686018427387905", NA)))'),
    "texts": (["A1", "", "é"], r'identical(x, c("A1", "", "\u00e9"))'),
    "text_gap": (["a", None], 'identical(x, c("a", ""))'),
    "byte_strings": (np.array([b"ab", b"cd"]), 'identical(x, c("ab", "cd"))'),
    "date": (dt.date(2020, 2, 19), 'as.Date(x) == as.Date("2020-02-19")'),
    "times": (
        pd.to_datetime([0, 1500], unit="ms", utc=True),
        'identical(as.double(as.POSIXct(x, "UTC", format = "%Y-%m-%dT%H:%M:%OSZ")), c(0, 1.5))',
    ),
    "factor": (pd.Categorical(["b", "a", "b"]), 'identical(as.character(x), c("b", "a", "b"))'),
    "matrix": (np.arange(6).reshape(2, 3), "identical(t(x), matrix(0:5, 2, byrow = TRUE))"),
    "cube": (np.arange(24).reshape(2, 3, 4), "identical(x, array(0:23, c(4, 3, 2)))"),
    "compressed": (np.arange(300_000) / 4, "identical(x, (0:299999) / 4) && length(node$chunk_dims) == 1"),
    "empty": (np.zeros(0), "length(x) == 0"),
    "frame": (
        FRAME,
        r"""identical(names(x), c("n", "mass", "site", "kind")) && identical(x$n, c(1L, 300L)) &&
        identical(x$mass, c(0.1, 2.5)) && identical(enc2utf8(x$site), c("\u00c51", "B2")) &&
        identical(as.character(x$kind), c("b", "a")) && identical(file[["frame_rownames"]]$read(), c("s1", "s2"))""",
    ),
    "group": ({"a": 1, "b": {"c": "d"}}, 'identical(names(node), c("a", "b")) && node[["b/c"]]$read() == "d"'),
    "large_group": (
        {f"n{number}": number for number in range(40)},
        'identical(sapply(0:39, function(n) node[[paste0("n", n)]]$read()), 0:39)',
    ),
}
CHECKS = {name: check for name, (_, check) in CASES.items()} | {
    "appended": 'identical(x$step, c(1L, 70000L)) && identical(x$note, c("a", "longer"))',
    "described": 'identical(h5attr(node, "unit"), "mm") && identical(h5attr(node, "range"), c(0.5, 2))',
}

PROGRAM = """
suppressMessages({library(bit64); library(hdf5r)})
file <- H5File$new("values.h5", "r+")
check <- function(name, test) {
  node <- file[[name]]
  x <- if (inherits(node, "H5D")) node$read()
  shown <- function() paste(capture.output(str(x)), collapse = " ")
  cat(name, if (isTRUE(eval(substitute(test)))) "agrees" else shown(), "\\n")
}
%s
file[["edited"]][3] <- 9.5
file[["large_group/added"]] <- c(1.5, 2.5)
file$close_all()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("r")


@pytest.fixture(scope="module")
def verdicts(folder):
    if subprocess.run([RSCRIPT, "-e", "library(hdf5r); library(bit64)"], capture_output=True).returncode:
        pytest.skip("needs R's hdf5r and bit64")
    file = folder / "values.h5"
    h5_write({name: value for name, (value, _) in CASES.items()}, file)
    h5_write(1, file, "described", attrs={"unit": "mm", "range": [0.5, 2.0]})
    h5_append({"step": 1, "note": "a"}, file, "appended")
    h5_append({"step": 70_000, "note": "longer"}, file, "appended")
    h5_append([0.5, 1.5], file, "edited")
    checks = "\n".join(f'try(check("{name}", {check}))' for name, check in CHECKS.items())
    (folder / "check.R").write_text(PROGRAM % checks, "ascii")
    environment = os.environ | {"LC_ALL": "C.UTF-8"}
    done = subprocess.run([RSCRIPT, "check.R"], cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    return dict(line.strip().split(" ", 1) for line in done.stdout.splitlines())


@pytest.mark.parametrize("name", CHECKS)
def test_r_finds_the_value(verdicts, name):
    assert verdicts[name] == "agrees"


@pytest.mark.usefixtures("verdicts")
def test_what_r_adds_is_read_back(folder):
    assert list(h5_read(folder / "values.h5", "edited")) == [0.5, 1.5, 9.5]
    assert h5_read(folder / "values.h5", "large_group/added").tolist() == [1.5, 2.5]
