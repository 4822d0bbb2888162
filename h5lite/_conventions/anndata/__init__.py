"""anndata, from version 0.7: the attribute `encoding-type` says what an element is."""

from h5lite._objects.nodes.lineage import child_of
from h5lite._objects.nodes.node import root
from h5lite._structures.volume import Volume
from h5lite._values.convention import Convention, Library
from h5lite._values.recognition import has_mark


def _load() -> Convention:
    from h5lite._conventions.anndata.convention import Anndata

    return Anndata()


def _claims(volume: Volume) -> bool:
    """Version 0.7 marks its frames, but not the root. A root of h5lite's differs in that it tracks creation order."""
    top = root(volume)
    if top.kind != "group" or top.links.tracks_order:
        return False
    obs = child_of(top, "obs")
    return obs is not None and has_mark(obs, "encoding-type")


LIBRARY = Library(_load, marks=("encoding-type", "h5sparse_format"), file_marks=("encoding-type",), claims=_claims)
