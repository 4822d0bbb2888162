import io
import pickle

import pytest

import h5lite


@pytest.mark.parametrize(
    ("call", "public", "builtin"),
    [
        (lambda: h5lite.h5_read(io.BytesIO(b"text")), h5lite.FormatError, OSError),
        (lambda: h5lite.h5_write(object(), io.BytesIO(), "x"), h5lite.ConversionError, ValueError),
        (lambda: h5lite.Access(sync="sometimes"), h5lite.UnsupportedError, NotImplementedError),
    ],
)
def test_an_error_goes_by_its_public_name_and_crosses_processes(call, public, builtin):
    with pytest.raises(builtin) as caught:
        call()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(caught.value).__name__, type(copy), str(copy)) == (public.__name__, public, str(caught.value))


def test_control_characters_in_a_name_are_spelled_out(file):
    h5lite.h5_create_file(file)
    with pytest.raises(KeyError) as caught:
        h5lite.h5_read(file, "a\x1b[2J")
    assert str(caught.value) == rf"{file}: /a\x1b[2J: no such object. h5_ls lists what there is"


@pytest.mark.parametrize("name", ["x" * 100_000, "x " * 50_000], ids=["one word", "many"])
def test_a_message_is_short_whatever_the_name(file, name):
    h5lite.h5_write({"a": 1}, file)
    for arguments in ((name,), ("a", name)):
        with pytest.raises(h5lite.NotFoundError, match="lists what there is$") as error:
            h5lite.h5_read(file, *arguments)
        assert len(str(error.value)) < 1600
