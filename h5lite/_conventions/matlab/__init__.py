"""MATLAB's v7.3 files: the attribute `MATLAB_class` says what was saved, and the axes are reversed."""

from h5lite._conventions.matlab import marks
from h5lite._values.convention import Convention, Library


def _load() -> Convention:
    from h5lite._conventions.matlab.convention import Matlab

    return Matlab()


LIBRARY = Library(
    _load,
    marks=(marks.CLASS, marks.FORM),
    claims=marks.is_matlabs,
    store=marks.ITEMS,
    format="matlab",
    name=marks.LIBRARY,
    codecs=("gzip",),
    suffixes=(".mat",),
    typed_attributes=(marks.CLASS,),
    local_attributes=("MATLAB_", marks.FORM),
)
