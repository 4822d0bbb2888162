import io
import subprocess
import sys

import numpy as np
import pytest

from h5lite import h5_check, h5_read, h5_repack, h5_write
from h5lite._display import progress

VALUE = {"a": np.arange(500_000) / 3, "b": np.arange(250_000) / 3}


def test_the_bar_can_be_forced_on_and_off(file, capsys, monkeypatch):
    h5_write(VALUE, file, progress=True)
    assert "h5_write: 100%" in capsys.readouterr().err
    h5_read(file, "a", start=0, progress=True)
    assert "h5_read: 100%" in capsys.readouterr().err
    monkeypatch.setattr(progress, "DELAY", 0)
    h5_read(file)  # nobody is watching
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    h5_read(file, progress=False)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("verb", [h5_read, h5_check, h5_repack])
def test_a_terminal_gets_a_bar_once_a_call_has_run_for_a_while(file, capsys, monkeypatch, verb):
    h5_write(VALUE, file)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(progress, "DELAY", 3600)
    verb(file)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "DELAY", 0)
    verb(file)
    assert f"{verb.__name__}: 100%" in (shown := capsys.readouterr().err) and "6.00M/6.00M" in shown


class OnlyWrites:
    def write(self, text):
        return len(text)


def closed():
    stream = io.StringIO()
    stream.close()
    return stream


@pytest.mark.parametrize("shown", [None, True])
@pytest.mark.parametrize(
    "stream", [None, OnlyWrites(), object(), closed(), io.BytesIO()], ids=lambda s: type(s).__name__
)
def test_any_stderr_will_do(file, monkeypatch, stream, shown):
    monkeypatch.setattr(sys, "stderr", stream)
    h5_write([1, 2], file, "x", progress=shown)
    assert h5_read(file, "x", progress=shown) == [1, 2]


def test_the_bar_leaves_the_start_method_open_and_no_thread_behind(file):
    program = """
import multiprocessing, sys, threading, h5lite
h5lite.h5_write([1, 2], sys.argv[1], "x", progress=True)
print(multiprocessing.get_start_method(allow_none=True), threading.active_count())
"""
    done = subprocess.run([sys.executable, "-c", program, file], capture_output=True, check=True)
    assert (done.stdout.split(), b"100%" in done.stderr) == ([b"None", b"1"], True)
