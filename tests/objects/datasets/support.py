"""Datasets of every layout as libhdf5 makes them, and a way to change one below the level of Python values."""

import h5py
import numpy as np

from h5lite._api.target import Target
from h5lite._format.layout import Index
from h5lite._objects.datasets.dataset import StoredDataset
from h5lite._objects.datasets.editor import DatasetEditor
from h5lite._objects.nodes.node import resolve
from h5lite._objects.nodes.plan import Elements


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
