"""Chunks that a transaction holds in memory: reads and copies see them, and each is compressed once."""

from contextlib import suppress

import h5py
import numpy as np
import pytest

from h5lite import ConversionError, h5_compression, h5_open
from h5lite._api.target import Target
from h5lite._filters.pipeline import Pipeline
from h5lite._objects.datasets import held_chunks
from h5lite._objects.nodes.plan import Elements
from tests.edit.support import Memory, audit
from tests.objects.datasets.support import (
    FLOAT,
    assign,
    change,
    change_at_random,
    declare,
    masks,
    resize,
    resized,
    theirs,
)


def transaction(file):
    return Target.of(file).session.transaction()


@pytest.fixture
def encodings(monkeypatch):
    """Gains an item for each chunk that is encoded."""
    seen, encode = [], Pipeline.encode
    monkeypatch.setattr(Pipeline, "encode", lambda *args, **options: seen.append(1) or encode(*args, **options))
    return seen


@pytest.mark.parametrize("budget", [1 << 20, 5000], ids=["held to the end", "evicted on the way"])
def test_filling_row_by_row_compresses_each_chunk_once(monkeypatch, encodings, budget):
    monkeypatch.setattr(held_chunks, "MOST_HELD_BYTES", budget)
    declare(file := h5_open(Memory()), FLOAT, (40, 10), chunks=(4, 5))
    model = np.arange(400.0).reshape(40, 10)
    with transaction(file):
        for row in range(40):
            assign(file, (range(row, row + 1), range(10)), model[row])
        assert bool(encodings) == (budget == 5000)
    assert len(encodings) == 20
    assert np.array_equal(file.read("x"), model)


def test_appends_compress_the_last_chunk_once(encodings):
    file = h5_open(memory := Memory())
    file.append([0.5], "x")
    with transaction(file):
        for number in range(1, 9):
            file.append([number + 0.5], "x")
    assert (len(encodings), theirs(memory).tolist()) == (2, [number + 0.5 for number in range(9)])


def test_a_lossy_chunk_filled_in_one_transaction_is_rounded():
    declare(memory := Memory(), FLOAT, (4, 4), "zfp-acc-0.01", chunks=(4, 4))
    with transaction(file := h5_open(memory)):
        for row in range(4):
            assign(file, (range(row, row + 1), range(4)), [0, 0.1, 0.2, row])
    assert masks(memory) == [0]


@pytest.mark.parametrize("seed", range(6))
def test_calls_see_each_other_and_a_failed_one_leaves_nothing(monkeypatch, seed):
    monkeypatch.setattr(held_chunks, "MOST_HELD_BYTES", 4000 << seed % 3 * 2)
    rng, file, model = np.random.default_rng(seed), h5_open(memory := Memory()), np.zeros((11, 9))
    declare(file, FLOAT, model.shape, chunks=(3, 4))

    def step(model):
        if rng.random() < 0.3:
            model = resized(model, tuple(rng.integers(2, 14, 2).tolist()), 0)
            resize(file, model.shape)
        else:
            change_at_random(rng, file, model)
        return model

    with transaction(file):
        for _ in range(25):
            model = step(model)
            with suppress(ZeroDivisionError), transaction(file):
                step(step(model.copy()))
                raise ZeroDivisionError
            assert np.array_equal(file.read("x"), model)
    assert np.array_equal(theirs(memory), model)
    audit(memory)


def test_a_call_that_fails_after_its_assignment_is_dropped():
    declare(file := h5_open(Memory()), FLOAT, (3,))

    def fail(editor):
        editor.assign((range(3),), Elements(FLOAT, (), np.array(9.0)))
        raise ZeroDivisionError

    with transaction(file):
        assign(file, (range(1),), 1)
        with pytest.raises(ZeroDivisionError):
            change(file, fail)
    assert file.read("x").tolist() == [1, 0, 0]


def test_held_chunks_follow_a_copy_a_move_and_a_deletion():
    declare(file := h5_open(memory := Memory()), FLOAT, (3,))
    with transaction(file):
        assign(file, (range(1),), 1)
        file.copy("x", "copy")
        file.copy("x", "other")
        assign(file, (range(1, 2),), 2)
        file.move("x", "moved")
        file.move("other", "x")
        assign(file, (range(2, 3),), 3)
        file.delete("x")
    with h5py.File(memory) as oracle:
        assert {name: data[()].tolist() for name, data in oracle.items()} == {"copy": [1, 0, 0], "moved": [1, 2, 0]}
    audit(memory)


def test_too_few_packing_bits_refuse_the_call_that_brings_the_value():
    file = h5_open(Memory())
    file.write(np.array([500, 501], "i4"), "x", compress=h5_compression(int_packing=4))
    with transaction(file):
        with pytest.raises(ConversionError, match="int_packing"):
            assign(file, (range(1),), 1000)
        assign(file, (range(1),), 502)
    assert file.read("x").tolist() == [502, 501]
