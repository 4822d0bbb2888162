"""Values that are computed piece by piece. They go into a temporary file first, so that no lock is held meanwhile."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import IO

from h5lite._errors import H5Error
from h5lite._objects.nodes.plan import CopyPlan
from h5lite._session.session import Session
from h5lite._storage.access import Access
from h5lite._storage.location import Location


class Spool:
    """The temporary files of one call, made only if a lazy value needs them. They have no name, so none is left."""

    def __init__(self, target: Location) -> None:
        self._target = target
        self._files: ExitStack | None = None
        self._session: Session | None = None
        self._numbers = count()

    def scratch_file(self) -> IO[bytes]:
        """Beside the target if that is allowed, since the system's folder may be small, or in memory."""
        import tempfile

        folder = os.path.dirname(os.path.realpath(self._target.path)) if self._target.path else None
        return tempfile.TemporaryFile(prefix=".h5lite-", dir=folder if folder and os.access(folder, os.W_OK) else None)

    def kept(self, file: IO[bytes]) -> IO[bytes]:
        """Have a file closed when the call ends."""
        self._files = self._files or ExitStack()
        return self._files.enter_context(file)

    @contextmanager
    def new_object(self) -> Iterator[CopyPlan]:
        """A free place in the temporary HDF5 file. Errors are left for the caller to give the real place."""
        if self._session is None:
            self._session = Session(Location("", file=self.kept(self.scratch_file())), Access(sync="never"))
        place = CopyPlan(self._session, f"value {next(self._numbers)}")
        try:
            yield place
        except H5Error as error:
            error._path = "" if error._path.startswith(f"/{place.name}") else error._path
            raise

    def close(self) -> None:
        if self._files:
            self._files.close()


def session_of(spooled: CopyPlan) -> Session:
    assert isinstance(spooled.file, Session)
    return spooled.file
