"""One module or folder for each library whose files h5lite understands. Nothing else in the package names them."""

from importlib import import_module
from importlib.util import find_spec

from h5lite._conventions import anndata, matlab, nwb, pandas, pytables, r
from h5lite._values.convention import Convention, Library


def _matlab() -> Convention:
    from h5lite._conventions.matlab import views
    from h5lite._values.choices import NO_CHOICES
    from h5lite._values.groups.reader import Reader, Request

    class Matlab(Convention):
        def view(self, node):
            return views.Matlab().view(node, lambda item: Reader(Request()).read(item, None, NO_CHOICES))

        def members(self, group, links):
            shown = {link.name: link for link in links if link.name not in ("#refs#", "#subsystem#")}
            return list(views.in_field_order(group, shown).values())

    return Matlab()


def _scipy() -> Convention:
    from h5lite._conventions.scipy import Scipy

    return Scipy()


def _h5col() -> Convention:
    from h5lite._conventions.h5col import H5Col

    return H5Col()


_netcdf = find_spec("h5lite._conventions.netcdf") and import_module("h5lite._conventions.netcdf")

LIBRARIES: tuple[Library, ...] = (
    Library(_scipy, container="sparse"),
    Library(_h5col, marks=("NROWS",)),
    getattr(matlab, "LIBRARY", None)
    or Library(
        _matlab,
        marks=("MATLAB_class",),
        claims=lambda volume: volume.base > 0,
        typed_attributes=("MATLAB_class",),
        local_attributes=("MATLAB_",),
    ),
    getattr(_netcdf, "LIBRARY", None)
    or Library(Convention, typed_attributes=("_FillValue",), local_attributes=("_Netcdf4", "_NCProperties")),
    anndata.LIBRARY,
    pandas.LIBRARY,
    pytables.LIBRARY,
    nwb.LIBRARY,
    r.LIBRARY,
)
