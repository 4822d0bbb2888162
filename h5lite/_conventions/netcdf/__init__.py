"""netCDF-4: variables on named dimensions, with fill values and packing."""

from h5lite._conventions.netcdf import marks
from h5lite._values.convention import Convention, Library


def _load() -> Convention:
    from h5lite._conventions.netcdf.convention import Netcdf

    return Netcdf()


LIBRARY = Library(
    _load,
    marks=(marks.NUMBER, marks.AXES),
    heeded=("DIMENSION_LABELS",),
    file_marks=marks.OF_THE_FILE,
    claims=marks.is_old_netcdf,
    name=marks.LIBRARY,
    codecs=("gzip", "szip", "zstd", "bzip2", "blosc1"),
    typed_attributes=("_FillValue",),
    local_attributes=("_Netcdf4", *marks.OF_THE_FILE),
)
