"""Real writers that are killed, interrupted or out of space. H5LITE_TEST_ROUNDS sets how many of each."""

import errno
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest

from h5lite import h5_append, h5_check, h5_open, h5_read, h5_write
from tests.storage.support import PATIENCE, Child, in_child, lock_on, needs_fork
from tests.support import read_with_h5py

ROUNDS = range(int(os.environ.get("H5LITE_TEST_ROUNDS", 8)))


def numbers(step):
    return np.random.default_rng(step).random(500 + 3000 * (step % 7))


def take_step(handle, step):
    """Overwrite, append, add, and then delete or repack."""
    if step % 4 == 0:
        handle.write({"values": numbers(step), "step": step}, "state")
    elif step % 4 == 1:
        handle.append(numbers(step), "log")
    elif step % 4 == 2:
        handle.write(f"step {step} " * 20, f"notes/{step}")
    elif step % 8 == 3:
        handle.delete(f"notes/{step - 1}")
    else:
        handle.repack()


def contents_after(steps):
    contents = {"keep": numbers(999).tobytes()}
    for step in range(steps):
        if step % 4 == 0:
            contents |= {"state/values": numbers(step).tobytes(), "state/step": step}
        elif step % 4 == 1:
            contents["log"] = contents.get("log", b"") + numbers(step).tobytes()
        elif step % 8 == 6 or step == steps - 1 and step % 8 == 2:  # noqa: RUF021
            contents[f"notes/{step}"] = f"step {step} ".encode() * 20
    return contents


def check_survivor(file, finished):
    """libhdf5 finds every finished step, and all or none of the next. The file then takes more."""
    found = {name: value for name, value in read_with_h5py(file).items() if isinstance(name, str)}
    found = {name: value.tobytes() if isinstance(value, np.ndarray) else value for name, value in found.items()}
    assert found in (contents_after(finished), contents_after(finished + 1))
    h5_write(numbers(1), file, "after")
    assert h5_check(file) == []
    assert h5_read(file, "keep").tobytes() == found["keep"]


@pytest.fixture
def file(file):
    h5_write(numbers(999), file, "keep")
    h5_append(1, file.parent / "warm.h5", "x")  # so that the children import nothing
    os.unlink(file.parent / "warm.h5")
    return file


def write_for_ever(pipe, file, in_block, finished):
    handle = h5_open(file)
    with handle if in_block else nullcontext():
        while True:
            take_step(handle, finished[0])
            finished[0] += 1
            pipe.send(finished[0])


def run_a_while(child, seed):
    """Let some steps finish, and a random part of another."""
    random = np.random.default_rng(seed)
    for _ in range(random.integers(1, 14)):
        finished = child.hear()
    time.sleep(random.uniform(0, 0.008))
    return finished


@pytest.mark.parametrize("seed", ROUNDS)
def test_a_killed_writer_leaves_every_finished_call(file, seed):
    with Child(write_for_ever, file, seed % 2, [0]) as child:
        finished = run_a_while(child, seed)
        child.kill()
        with pytest.raises((EOFError, BrokenPipeError)):
            while True:
                finished = child.hear()
    check_survivor(file, finished)


@needs_fork
@pytest.mark.parametrize("seed", ROUNDS)
def test_an_interrupted_writer_leaves_every_finished_call_and_goes_on(file, seed):
    def write(pipe):
        finished = [0]
        try:
            write_for_ever(pipe, file, seed % 2, finished)
        except KeyboardInterrupt:  # its frames stay alive here, as in a notebook
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            assert lock_on(file) == "free"
            with ThreadPoolExecutor(1) as pool:
                pool.submit(check_survivor, file, finished[0]).result(PATIENCE)
        return "went on"

    with Child(write) as child:
        run_a_while(child, seed)
        for _ in range(3):  # Python drops an interrupt that lands in a finaliser or in the collector's callback
            child.interrupt()
            deadline = time.monotonic() + 5
            while (message := child.hear()) != "went on" and time.monotonic() < deadline:
                assert isinstance(message, int)
            if message == "went on":
                break
        assert message == "went on"
    assert os.listdir(file.parent) == [file.name]


def limit_file_size(size):
    import resource

    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("seed", ROUNDS)
def test_a_full_disk_fails_one_call_and_harms_nothing(file, seed):
    def fill():
        limit_file_size(file.stat().st_size + int(np.random.default_rng(seed).integers(0, 700_000)))
        handle, step = h5_open(file), 0
        with pytest.raises(OSError, match=r"data\.h5") as caught, handle if seed % 2 else nullcontext():
            while True:
                take_step(handle, step)
                step += 1
        assert (caught.value.errno, lock_on(file)) == (errno.EFBIG, "free")
        return step

    check_survivor(file, in_child(fill))
    assert os.listdir(file.parent) == [file.name]


@pytest.mark.parametrize("is_nameless", [True, False])
def test_a_full_disk_leaves_no_half_made_file(file, monkeypatch, is_nameless):
    def fail():
        limit_file_size(2000)
        for call in lambda: h5_write(numbers(1), file.parent / "new.h5", "x"), h5_open(file).repack:
            with pytest.raises(OSError, match=r"(new|data)\.h5"):
                call()

    if not is_nameless:
        monkeypatch.setattr("h5lite._storage.local.DraftStore._open_nameless", lambda store: None)
    before = file.read_bytes()
    in_child(fail)
    assert (os.listdir(file.parent), file.read_bytes()) == ([file.name], before)
