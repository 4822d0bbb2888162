"""One module or folder for each library whose files h5lite understands. Lower layers are handed this list."""

from h5lite._conventions import anndata, matlab, netcdf, nwb, pandas, pytables, r
from h5lite._values.convention import Convention, Library


def _scipy() -> Convention:
    from h5lite._conventions.scipy import Scipy

    return Scipy()


def _h5col() -> Convention:
    from h5lite._conventions.h5col import H5Col

    return H5Col()


# pandas builds on PyTables, and R writes anndata's files too, so each of those comes after the other.
LIBRARIES: tuple[Library, ...] = (
    Library(_scipy, container="sparse"),
    Library(_h5col, marks=("NROWS",)),
    matlab.LIBRARY,
    netcdf.LIBRARY,
    anndata.LIBRARY,
    pandas.LIBRARY,
    pytables.LIBRARY,
    nwb.LIBRARY,
    r.LIBRARY,
)
