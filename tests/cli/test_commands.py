"""The subcommands other than dump, and how the command behaves as a process."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

import h5lite
from h5lite._version import VERSION

COMMANDS = ["ls", "str", "inspect", "dump", "check", "repack", "clear"]


@pytest.fixture(autouse=True)
def example(folder):
    with h5py.File("x.h5", "w", libver=("v110", "v114")) as file:
        file.create_dataset("run/counts", data=np.zeros(5000, "i4"), fletcher32=True).attrs["units"] = "mV"
        file["run/deep/é\x1b[2J"] = np.array([(1, 2.0)], [("left", "i1"), ("right", "f4")])
        file.create_dataset("endless", (10**12,), "u1", chunks=(1000,))


def start(*words, python=("-m", "h5lite"), **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(h5lite.__file__).parents[1])} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, *python, *words], env=environment, **pipes)


def test_version(command):
    assert command("--version") == (0, f"h5lite {VERSION}\n", "")


@pytest.mark.parametrize("name", COMMANDS)
def test_help(command, name):
    assert f"\n    {name} " in command("--help").out
    status, out, _ = command(name, "--help")
    assert (status, out.startswith(f"usage: h5lite {name} ")) == (0, True)


def test_ls(command):
    assert command("ls", "x.h5") == (0, "endless\nrun\nrun/counts\nrun/deep\nrun/deep/é\\x1b[2J\n", "")
    assert command("ls", "--no-recursive", "x.h5", "run").out == "counts\ndeep\n"
    assert command("ls", "--no-recursive", "--full-names", "x.h5", "run").out.split() == h5lite.h5_ls(
        "x.h5", "run", recursive=False, full_names=True
    )


def test_scales(command):
    h5lite.h5_write(np.eye(2), "x.h5", "m", dimnames=[["a", "b"], None])
    for name in ("ls", "str"):
        assert "m_rownames" not in command(name, "x.h5").out
        assert "m_rownames" in command(name, "--scales", "x.h5").out


def test_str(command):
    out = command("str", "x.h5", "run").out
    assert out == f"{h5lite.h5_str('x.h5', 'run')}\n"
    assert "units" in out and "left" in out and "\x1b" not in out
    assert "units" not in command("str", "--no-attrs", "x.h5").out
    assert "left" not in command("str", "--no-members", "x.h5").out


def test_inspect(command):
    assert command("inspect", "x.h5", "run/counts") == (0, f"{h5lite.h5_inspect('x.h5', 'run/counts')}\n", "")


def test_check(command):
    assert command("check", "x.h5") == (0, "", "")
    with h5py.File("x.h5") as file:
        chunk = file["run/counts"].id.get_chunk_info(0).byte_offset
    with open("x.h5", "r+b") as raw:
        raw.seek(chunk)
        raw.write(b"\1")
    status, out, _ = command("check", "x.h5")
    assert (status, out.count("\n"), out.startswith("/run/counts: ")) == (1, 1, True)


def test_repack(command):
    with h5py.File("x.h5", "r+") as file:
        del file["endless"]
    assert command("repack", "x.h5", "copy.h5") == (0, "", "")
    assert command("repack", "x.h5", "copy.h5").status == 1
    assert command("repack", "--compress", "gzip-9", "x.h5") == (0, "", "")
    with h5py.File("x.h5") as packed, h5py.File("copy.h5") as copy:
        assert (packed["run/counts"].compression_opts, copy["run/counts"].compression) == (9, None)
        assert np.array_equal(packed["run/counts"], copy["run/counts"])


def test_clear(command):
    with h5py.File("x.h5", "r+", libver=("v110", "v114")) as file:
        file.flush()
        Path("marked.h5").write_bytes(Path("x.h5").read_bytes())
    status, _, err = command("ls", "marked.h5")
    assert (status, "h5lite clear" in err) == (1, True)
    assert command("clear", "marked.h5") == (0, "", "")
    assert command("ls", "marked.h5").status == 0


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize(("file", "cause"), [("missing.h5", "No such file"), ("text.csv", "not an HDF5 file")])
def test_a_bad_file_is_one_line(command, name, file, cause):
    Path("text.csv").write_text("a,b\n")
    status, out, err = command(name, file, *["x"] * (name == "inspect"))
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert err.startswith("h5lite: error: ") and file in err and cause in err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "See `h5lite --help`"),
        (["list", "x.h5"], 2, "invalid choice"),
        (["inspect", "x.h5"], 2, "See `h5lite inspect --help`"),
        (["ls", "x.h5", "\x1bzzz"], 1, r"/\x1bzzz: no such object. `h5lite ls` lists"),
        (["inspect", "x.h5", "run"], 1, "not a dataset"),
        (["repack", "--compress", "zap", "x.h5"], 1, "zap"),
    ],
)
def test_a_bad_call_is_one_line(command, words, status, message):
    outcome = command(*words)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert message in outcome.err


def test_a_closed_pipe_is_silent():
    with start("dump", "x.h5") as process:
        assert process.stdout.readline().rstrip() == b'HDF5 "x.h5" {'
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGINT")
def test_an_interrupt_is_silent():
    # A shell starts background jobs with SIGINT ignored, and Python keeps it so.
    script = (
        "import signal, runpy; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "runpy.run_module('h5lite', run_name='__main__')"
    )
    with start("dump", "x.h5", python=("-c", script)) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (err, process.returncode, b"}\n}" in out) == (b"", 130, False)


def test_every_command_runs_on_an_ascii_terminal_without_pandas():
    import pandas as pd

    frame = pd.DataFrame({"é": pd.Categorical(["a", "b"]), "t": pd.to_datetime(["2020", "2021"])}, index=["x", "y"])
    h5lite.h5_write(frame, "frame.h5", "é")
    script = (
        "import sys; from h5lite._cli.main import main\n"
        "for name in sys.argv[1:]: assert main([name, 'frame.h5', *['\\xe9'] * (name == 'inspect')]) == 0\n"
        "assert 'pandas' not in sys.modules"
    )
    with start(*COMMANDS, python=("-c", script), PYTHONIOENCODING="ascii") as process:
        out, err = process.communicate()
    assert (err, process.returncode) == (b"", 0)
    assert out.splitlines()[0] == b"\\xe9"
