"""Neurodata Without Borders, from version 2. Its values read as they are; its edits are held against its schema."""

from h5lite._values.convention import Convention, Library


def _load() -> Convention:
    from h5lite._conventions.nwb.convention import Nwb

    return Nwb()


LIBRARY = Library(_load, file_marks=("nwb_version",))
