"""Results on stdout, and messages on stderr, one line each."""

from __future__ import annotations

import errno
import sys

from h5lite._errors import H5Error, printable

# The library's errors name its functions as the way out.
_COMMANDS = {
    "h5_ls": "`h5lite ls`",
    "h5_str": "`h5lite str`",
    "h5_attr_names": "`h5lite str`",
    "h5_check": "`h5lite check`",
    "h5_clear": "`h5lite clear`",
    "open it with Access(external='any')": "use `h5lite dump --external any`",
    "Access(external='never')": "--external never",
    "`to_file`": "TO_FILE",
}


def say(result: object, end: str = "\n", flush: bool = False) -> None:
    try:
        print(result, end=end, flush=flush)
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:  # its answer for a closed pipe
            raise BrokenPipeError from error
        raise


def complain(error: object, kind: str = "error") -> None:
    text = str(error)
    if isinstance(error, OSError) and not isinstance(error, H5Error) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    for name, command in _COMMANDS.items():
        text = text.replace(f" {name}", f" {command}")
    if sys.stderr is not None:  # or print would mix it into the results
        print(f"h5lite: {kind}: {printable(text)}", file=sys.stderr)
