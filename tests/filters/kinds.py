"""Kinds of data on which to compare gzip's size with zlib's."""

import inspect

import numpy as np

COUNT = 50003


def with_copied_rows(rows, rng):
    picked = np.flatnonzero(rng.random(len(rows)) < 0.2)
    rows[picked] = rows[np.maximum(picked - rng.integers(1, 300, len(picked)), 0)]
    return rows


def image(rng):
    rows, columns = np.mgrid[:300, :400]
    light = 120 + 60 * np.sin(rows / 40) * np.cos(columns / 70) + 50 * (rows // 64 % 2 == columns // 90 % 2)
    return (light[..., None] * [1, 0.9, 0.7] + rng.normal(0, 1.5, (300, 400, 1))).astype("u1")


# One default chunk of each of the four arrays in tests/benchmarks/workloads.py, as it is stored.
BENCHMARKED = {
    "noise": lambda rng: rng.normal(size=2**17),
    "walk": lambda rng: rng.standard_normal((131, 2000), "f4").cumsum(axis=1),
    "rounded": lambda rng: np.round(rng.normal(size=2**17) * 10 + 100, 2),
    "counts": lambda rng: rng.poisson(5, 2**20).astype("u1"),
}
KINDS = {
    "noise": lambda rng: rng.standard_normal(COUNT),
    "uniform": lambda rng: rng.random(COUNT),
    "walk along rows": lambda rng: rng.standard_normal((40, 3500)).cumsum(axis=1).astype("f4"),
    "walk down columns": lambda rng: rng.standard_normal((300, 3500)).cumsum(axis=0).astype("f4")[-40:],
    "long walk": lambda rng: rng.standard_normal(2 * COUNT).cumsum().astype("f4"),
    "rounded": lambda rng: rng.normal(20, 5, COUNT).round(2),
    "float32 widened": lambda rng: rng.standard_normal(COUNT).astype("f4").astype("f8"),
    "big-endian": lambda rng: rng.standard_normal(COUNT).astype(">f8"),
    "counts": lambda rng: rng.poisson(5, 12 * COUNT).astype("u1"),
    "rare counts": lambda rng: rng.poisson(0.3, 9 * COUNT).astype("u1"),
    "drifting counts": lambda rng: rng.poisson(60 + 40 * np.sin(np.arange(20 * COUNT) / 9000)).astype("u1"),
    "unlike columns": lambda rng: rng.poisson([1, 5, 20, 100], (3 * COUNT, 4)).astype("u1"),
    "flags": lambda rng: (rng.random(2 * COUNT) < 0.5).astype("u1"),
    "times": lambda rng: rng.integers(1, 10**9, COUNT).cumsum(),
    "sine": lambda rng: np.sin(np.arange(COUNT) / 1000),
    "tiled": lambda rng: np.tile(rng.random(20000), 3),
    "copied rows": lambda rng: with_copied_rows(rng.standard_normal((800, 64)), rng),
    "copied rows of counts": lambda rng: with_copied_rows(rng.poisson(40, (8000, 64)).astype("u1"), rng),
    "doubled": lambda rng: np.repeat(rng.random(COUNT // 2), 2),
    "palette": lambda rng: rng.integers(0, 256, (2000, 3), "u1")[rng.integers(0, 2000, 7 * COUNT)],
    "padded": lambda rng: np.append(rng.standard_normal(COUNT), np.zeros(COUNT // 20)),
    "gaps": lambda rng: np.where(rng.random(COUNT) < 0.05, np.nan, rng.standard_normal(COUNT)),
    "zeros": lambda rng: np.zeros(COUNT, "i4"),
    "one among zeros": lambda rng: (np.arange(COUNT) == 777).astype("i4"),
    "names": lambda rng: np.char.add(b"item-", rng.integers(0, 10**6, COUNT).astype("S6")),
    "image": image,
    "sorted ids": lambda rng: np.sort(rng.integers(0, 2 * 10**6, COUNT)).astype("u4"),
    "short tiles": lambda rng: np.tile(rng.integers(0, 999, 100, "u2"), 2000),
    "tiled counts": lambda rng: np.tile(rng.poisson(5, 20000).astype("u1"), 20),
    "repeated rows": lambda rng: np.repeat(rng.random((12, 1000)), 4, axis=0),
    "even steps": lambda rng: np.linspace(0, 1, COUNT),
    "tenths": lambda rng: np.arange(2**17) * 0.1,
    "three values": lambda rng: rng.integers(0, 3, 2 * COUNT, "u1"),
    "five floats": lambda rng: rng.choice(rng.random(5), COUNT // 2),
    "sparse": lambda rng: rng.random(COUNT) * (rng.random(COUNT) < 0.03),
    "text": lambda rng: np.frombuffer(inspect.getsource(inspect).encode(), "u1"),
    "times of day": lambda rng: np.sort(rng.integers(500, 2400, (100, 900), "i2")).ravel(),
    "delays": lambda rng: (rng.exponential(20, 2 * COUNT) - 10).astype("i2"),
    "rows of a table": lambda rng: np.rec.fromarrays(
        [np.arange(9000), rng.normal(size=9000), rng.choice([b"JFK", b"LGA", b"EWR"], 9000)]
    ),
}
