"""PyTables: the attribute `CLASS` says what a dataset is."""

from h5lite._values.convention import Convention, Library


def _load() -> Convention:
    from h5lite._conventions.pytables.convention import PyTables

    return PyTables()


LIBRARY = Library(
    _load,
    marks=("TITLE",),
    heeded=("CLASS",),
    file_marks=("PYTABLES_FORMAT_VERSION",),
    name="PyTables",
    codecs=("gzip", "bzip2", "blosc"),
)
