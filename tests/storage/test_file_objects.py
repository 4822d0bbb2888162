"""Whatever a caller's file object does, the result is a right file, or an error."""

import io
import os

import numpy as np
import pytest

from h5lite import Access, H5Error, h5_open, h5_read, h5_write

VALUES = np.arange(3000) + 0.5


def image():
    buffer = io.BytesIO()
    h5_write(VALUES, buffer, "x", compress="none")
    return buffer.getvalue()


class Sips(io.BytesIO):
    def read(self, size):
        return bytearray(super().read(min(size, 700)))

    def write(self, data):
        return super().write(data[:700])


class Silent(Sips):
    def write(self, data):
        super().write(data)


class Boasts(Sips):
    def write(self, data):
        super().write(data)
        return len(data)


@pytest.mark.parametrize("kind", [Sips, Silent, Boasts])
def test_short_reads_and_writes_are_continued(kind):
    file = kind(image())
    h5_write(-VALUES, file, "y", compress="none")
    assert np.array_equal(h5_read(file, "y"), -h5_read(io.BytesIO(file.getvalue()), "x"))


class Full(io.BytesIO):
    def write(self, data):
        return super().write(data[: max(0, 30_000 - self.tell())])


class Appends(io.BytesIO):
    def write(self, data):
        self.seek(0, os.SEEK_END)
        return super().write(data)


class WouldBlock(io.BytesIO):
    def write(self, data):
        return None


@pytest.mark.parametrize("kind", [Full, Appends, WouldBlock])
def test_a_write_that_goes_astray_is_an_error_that_loses_nothing(kind):
    file = kind(image())
    with pytest.raises(OSError, match="The file object"):
        h5_write(-VALUES, file, "x", compress="none")
    assert np.array_equal(h5_read(file, "x"), VALUES)


def test_a_descriptor_that_only_appends_is_an_error_that_loses_nothing(file):
    file.write_bytes(image())
    with open(os.open(file, os.O_RDWR | os.O_APPEND), "r+b") as stream, pytest.raises(OSError, match="appending"):
        h5_write(2, stream, "x")
    assert np.array_equal(h5_read(file, "x"), VALUES)


class DriesUp(io.BytesIO):
    def read(self, size):
        return super().read(min(size, max(0, 9000 - self.tell()))) or None


class Overflows(io.BytesIO):
    def read(self, size):
        return super().read(size + 1)


class Decodes(io.BytesIO):
    def read(self, size):
        return super().read(size).decode("latin-1")


@pytest.mark.parametrize(
    ("kind", "memory"), [(DriesUp, "bounded"), (DriesUp, "mirrored"), (Overflows, "bounded"), (Decodes, "bounded")]
)
def test_a_read_that_goes_astray_is_an_error(kind, memory):
    handle = h5_open(kind(image()), access=Access(memory=memory))
    with pytest.raises((OSError, H5Error), match="file object"), handle:
        handle.read("x")
