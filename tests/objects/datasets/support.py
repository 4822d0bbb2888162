"""Datasets of every layout as libhdf5 makes them, and a way to change one below the level of Python values."""

import h5py
import numpy as np

from h5lite._api.target import Target
from h5lite._edit.draft import Draft
from h5lite._filters.compression import as_compression
from h5lite._format import datatypes as types
from h5lite._format.dtypes import number_type
from h5lite._format.layout import Index
from h5lite._format.links import Link
from h5lite._format.ragged import Ragged
from h5lite._objects.datasets.creation import declare_dataset
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.hierarchy.merge import place
from h5lite._objects.nodes.node import resolve
from h5lite._objects.nodes.plan import Elements, ExistingPlan

FLOAT = number_type(np.dtype("f8"))


def early():
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    return creation


def compact():
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_layout(h5py.h5d.COMPACT)
    return creation


LAYOUTS = {
    "version 1 B-tree": ("old", Index.OLD_TREE, lambda: {"maxshape": (None, 5), "chunks": (4, 2)}),
    "extensible array": ("new", Index.EXTENSIBLE_ARRAY, lambda: {"maxshape": (None, 5), "chunks": (4, 2)}),
    "extensible across": ("new", Index.EXTENSIBLE_ARRAY, lambda: {"maxshape": (400, None), "chunks": (4, 2)}),
    "version 2 B-tree": ("new", Index.TREE, lambda: {"maxshape": (None, None), "chunks": (4, 2)}),
    "fixed array": ("new", Index.FIXED_ARRAY, lambda: {"maxshape": (400, 5), "chunks": (4, 2)}),
    "full fixed array": ("new", Index.FIXED_ARRAY, lambda: {"chunks": (4, 2)}),
    "single chunk": ("new", Index.SINGLE, lambda: {"chunks": (6, 5)}),
    "implicit": ("new", Index.IMPLICIT, lambda: {"maxshape": (400, 5), "chunks": (4, 2), "dcpl": early()}),
    "full implicit": ("new", Index.IMPLICIT, lambda: {"chunks": (2, 5), "dcpl": early()}),
    "full across": ("new", Index.EXTENSIBLE_ARRAY, lambda: {"maxshape": (6, None), "chunks": (2, 2)}),
    "early": ("old", Index.OLD_TREE, lambda: {"maxshape": (None, 5), "chunks": (4, 2), "dcpl": early()}),
    "contiguous": ("old", None, dict),
    "compact": ("new", None, lambda: {"dcpl": compact()}),
}


def change(file, work):
    """Run `work` on an editor of the dataset "x", as one call."""

    def run(edit):
        editor = DatasetEditor(edit, StoredDataset(resolve(edit.volume, ("x",))))
        work(editor)
        editor.publish()

    Target.of(file).session.edit(run)


def assign(file, selection, values):
    values = np.asarray(values)
    change(file, lambda editor: editor.assign(selection, Elements(editor.dataset.type, values.shape, values)))


def resize(file, shape):
    change(file, lambda editor: editor.resize(shape))


def masks(file):
    """The filter mask of each of the chunks of "x"."""
    with h5py.File(file) as oracle:
        stored = oracle["x"].id
        return [stored.get_chunk_info(at).filter_mask for at in range(stored.get_num_chunks())]


def declare(file, stored, shape, compress="gzip", **options):
    def run(edit):
        draft = Draft(edit)
        declare_dataset(draft, stored, shape, as_compression(compress), **options)
        place(edit, ("x",), ExistingPlan(Link("x", draft.create()), []), "replace")

    Target.of(file).session.edit(run)


def texts(*values, shape=None):
    runs = Ragged.of([value.encode() for value in values])
    shape = runs.shape if shape is None else shape
    return Elements(types.VARIABLE_TEXT, shape, runs.reshape(shape))


def theirs(file):
    with h5py.File(file) as oracle:
        return oracle["x"][()]


def any_axis(rng, size):
    if rng.random() < 0.4:
        return np.flatnonzero(rng.random(size) < 0.5)
    return range(*sorted(rng.integers(0, size + 1, 2).tolist()), int(rng.integers(1, 4)))


def change_at_random(rng, file, model):
    if rng.random() < 0.3:
        points = rng.integers(0, model.shape, (9, 2))
        values = model[tuple(points.T)] = rng.integers(0, 1000, 9)
        change(file, lambda editor: editor.assign_points(points, Elements(editor.dataset.type, (9,), values)))
        return
    selection = tuple(any_axis(rng, size) for size in model.shape)
    values = rng.integers(0, 1000, tuple(map(len, selection))[rng.integers(3) :])
    model[np.ix_(*(np.array(axis, int) for axis in selection))] = values
    assign(file, selection, values)


def resized(model, shape, fill):
    new, kept = np.full(shape, fill, model.dtype), tuple(map(slice, map(min, shape, model.shape)))
    new[kept] = model[kept]
    return new
