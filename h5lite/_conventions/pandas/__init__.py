"""pandas' `to_hdf`: a group with the attribute `pandas_type` is one DataFrame or Series."""

from h5lite._values.convention import Convention, Library


def _load() -> Convention:
    from h5lite._conventions.pandas.convention import Pandas

    return Pandas()


LIBRARY = Library(_load, marks=("pandas_type",), file_marks=("PYTABLES_FORMAT_VERSION",))
