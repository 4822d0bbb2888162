"""One module or folder for each library whose files h5lite understands. Nothing else in the package names them."""

from h5lite._conventions.matlab.views import Matlab
from h5lite._values.convention import Convention


class _Netcdf(Convention):
    typed_attributes = ("_FillValue",)
    local_attributes = ("_Netcdf4", "_NCProperties")


CONVENTIONS: tuple[Convention, ...] = (Matlab(), _Netcdf())
