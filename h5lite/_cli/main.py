"""The `h5lite` command: choosing a subcommand, and turning whatever goes wrong into a line and a status."""

from __future__ import annotations

import io
import os
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Sequence
from typing import NoReturn

from h5lite._cli import commands, dump
from h5lite._cli.terminal import complain, say
from h5lite._errors import H5Error, H5Warning
from h5lite._version import VERSION

_FAILED, _MISUSED = 1, 2
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message}. See `{self.prog} --help`")
        self.exit(_MISUSED)


def _parser() -> ArgumentParser:
    parser = _Parser(
        prog="h5lite",
        description="Look into, check and repack HDF5 files.",
        epilog="`h5lite COMMAND --help` describes a command.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"h5lite {VERSION}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary, add_arguments, run in [
        ("ls", "list the names in a file", commands.ls_arguments, commands.ls),
        ("str", "draw a file's tree, with types and shapes", commands.tree_arguments, commands.tree),
        ("inspect", "show how a dataset is stored", commands.inspect_arguments, commands.inspect),
        ("dump", "print a file as HDF5 DDL, as h5dump does", dump.add_arguments, dump.run),
        ("check", "list a file's damaged checksums, structures and chunks", commands.file_argument, commands.check),
        ("repack", "rewrite a file without its unused space", commands.repack_arguments, commands.repack),
        ("clear", "remove the mark that a dead writer left on a file", commands.file_argument, commands.clear),
    ]:
        description = f"{summary[0].upper()}{summary[1:]}."
        subparser = subparsers.add_parser(name, help=summary, description=description, allow_abbrev=False)
        subparser.set_defaults(run=run)
        add_arguments(subparser)
    return parser


def _run(words: list[str]) -> int:
    try:
        arguments = _parser().parse_args(dump.spell_out(words) if words[:1] == ["dump"] else words)
        with warnings.catch_warnings(action="default", category=H5Warning):
            warnings.showwarning = lambda message, *_, **__: complain(message, "warning")
            return int(arguments.run(arguments))
    finally:
        say("", end="", flush=True)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (H5Error, OSError, ValueError, ImportError) as error:
        complain(error)
        return _FAILED
