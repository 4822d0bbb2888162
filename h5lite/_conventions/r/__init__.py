"""R's rhdf5 and hdf5r: their logicals, and the values that stand for NA."""

from h5lite._values.convention import Convention, Library


def _load() -> Convention:
    from h5lite._conventions.r.convention import R

    return R()


# Both store a logical attribute, and hdf5r any logical, as an enum with the labels FALSE, TRUE and NA.
LIBRARY = Library(_load, marks=("rhdf5-NA.OK", "storage.mode", "as.na"), type_mark=b"NA\0")
