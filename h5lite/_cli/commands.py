"""The subcommands that are one call of a public function."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

import h5lite
from h5lite._cli.terminal import say
from h5lite._errors import printable


def file_argument(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the HDF5 file")


def _listing_arguments(parser: ArgumentParser) -> None:
    file_argument(parser)
    parser.add_argument("name", metavar="NAME", nargs="?", default="/", help="where in it to start (default: /)")
    parser.add_argument("--scales", action="store_true", help="include datasets' own labels and other bookkeeping")


def ls_arguments(parser: ArgumentParser) -> None:
    _listing_arguments(parser)
    parser.add_argument("--no-recursive", dest="recursive", action="store_false", help="leave out what subgroups hold")
    parser.add_argument("--full-names", action="store_true", help="give paths from the root, not from NAME")


def ls(given: Namespace) -> int:
    names = h5lite.h5_ls(
        given.file, given.name, recursive=given.recursive, full_names=given.full_names, scales=given.scales
    )
    for name in names:
        say(printable(name))
    return 0


def tree_arguments(parser: ArgumentParser) -> None:
    _listing_arguments(parser)
    parser.add_argument("--no-attrs", dest="attrs", action="store_false", help="leave out attributes")
    parser.add_argument("--no-members", dest="members", action="store_false", help="leave out tables' columns")


def tree(given: Namespace) -> int:
    say(h5lite.h5_str(given.file, given.name, attrs=given.attrs, members=given.members, scales=given.scales))
    return 0


def inspect_arguments(parser: ArgumentParser) -> None:
    file_argument(parser)
    parser.add_argument("name", metavar="NAME", help="the dataset")


def inspect(given: Namespace) -> int:
    say(h5lite.h5_inspect(given.file, given.name))
    return 0


def check(given: Namespace) -> int:
    problems = h5lite.h5_check(given.file)
    for problem in problems:
        say(printable(f"{problem.path}: {problem.message}"))
    return 1 if problems else 0


def repack_arguments(parser: ArgumentParser) -> None:
    file_argument(parser)
    parser.add_argument("to_file", metavar="TO_FILE", nargs="?", help="a new file to write (default: replace FILE)")
    parser.add_argument(
        "--compress",
        default="keep",
        metavar="CODEC",
        help="recompress every dataset: gzip, gzip-9, zstd, none ... (default: keep)",
    )


def repack(given: Namespace) -> int:
    h5lite.h5_repack(
        given.file, given.to_file, compress=int(given.compress) if given.compress.isdecimal() else given.compress
    )
    return 0


def clear(given: Namespace) -> int:
    h5lite.h5_clear(given.file)
    return 0
