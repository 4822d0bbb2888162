"""`h5lite dump`: h5dump's flags."""

from __future__ import annotations

import re
from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from typing import Any

from h5lite._cli.terminal import complain, say
from h5lite._display.ddl.dump import dump
from h5lite._display.ddl.options import Options, Request, Subset
from h5lite._errors import H5Error
from h5lite._session.session import Session
from h5lite._storage.access import Access
from h5lite._storage.location import locate

_WIDEST = 65535
_SUBSET_FLAGS = {
    "start": ("-s", "--start", "the first element's index (default: 0)"),
    "stride": ("-S", "--stride", "the step from one block to the next (default: 1)"),
    "repeats": ("-c", "--count", "how many blocks (default: 1)"),
    "block": ("-k", "--block", "each block's size (default: 1)"),
}
_COMPACT_SUBSET = re.compile(r"(.+)\[([\d,;\s]*)\]", re.DOTALL)
_ATTRIBUTE_PATH = re.compile(r"(.*(?<!\\)/)?(.*)", re.DOTALL)
_OPTIONAL_NUMBER = re.compile(
    r"-(?P<others>[HpBiRy]*)(?P<letter>[An])(?P<joined>\d*)|--(?P<name>onlyattr|contents)(?:=(?P<assigned>\d+))?"
)


def _numbers(field: str, text: str) -> tuple[int, ...]:
    least = 0 if field == "start" else 1
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and int(word) >= least for word in words):
        raise ArgumentTypeError(f"{text!r} is not a list of whole numbers from {least} up. Give one like 1,2")
    return tuple(map(int, words))


class _Select(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, text: Any, flag: str | None = None) -> None:
        request = Request(text, self.const)
        if self.const == "attribute":
            owner, name = next(_ATTRIBUTE_PATH.finditer(text)).groups("/")
            request = Request(owner, attribute=name.replace("\\/", "/"))
        elif self.const == "dataset" and not namespace.no_compact_subset and (found := _COMPACT_SUBSET.fullmatch(text)):
            fields = found[2].split(";")
            try:
                if len(fields) > len(_SUBSET_FLAGS):
                    raise ArgumentTypeError("a subset has at most four parts: [START;STRIDE;COUNT;BLOCK]")
                request = Request(found[1], "dataset", subset=Subset(*map(_numbers, _SUBSET_FLAGS, fields)))
            except ArgumentTypeError as error:
                raise ArgumentError(self, str(error)) from None
        namespace.requests = [*namespace.requests, request]


class _Narrow(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, numbers: Any, flag: str | None = None) -> None:
        if not namespace.requests or namespace.requests[-1].kind != "dataset":
            raise ArgumentError(self, "a subset needs a dataset. Put -d PATH before it")
        last = namespace.requests.pop()
        namespace.requests.append(last._replace(subset=(last.subset or Subset())._replace(**{self.dest: numbers})))


def spell_out(words: list[str]) -> list[str]:
    """Turn h5dump's `-A 0` and `-n 1` into flags. As optional values, argparse would fill them with the file."""
    words, done = list(words), []
    while words and words[0] != "--":
        word = words.pop(0)
        found = _OPTIONAL_NUMBER.fullmatch(word)
        if not found:
            done.append(word)
            continue
        number = found["joined"] or found["assigned"]
        if not number and len(words) > 1 and words[0].isdecimal():  # the last word is a file
            number = words.pop(0)
        done += _flags_for(found, int(number)) if number else [word]
    return done + words


def _flags_for(found: re.Match[str], number: int) -> list[str]:
    flags = [f"-{found['others']}"] if found["others"] else []
    if found["letter"] == "n" or found["name"] == "contents":
        flags.append("--contents=1" if number else "--contents")
    elif not number:
        flags.append("--onlyattr=0")
    return flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(requests=[], values="all")
    parser.add_argument("files", metavar="FILE", nargs="+", help="a path or a URL")
    add = parser.add_argument_group("objects", "Each may be repeated. The default is the whole file.").add_argument
    for flag, kind, text in [
        ("-d", "dataset", "a dataset, or a subset of it: PATH[START;STRIDE;COUNT;BLOCK]"),
        ("-g", "group", "a group and all that is in it"),
        ("-a", "attribute", "an attribute, as OBJECT/NAME. Write a / in its name as \\/"),
        ("-t", "datatype", "a committed datatype"),
    ]:
        add(flag, f"--{kind}", action=_Select, const=kind, metavar="PATH", help=text)
    add = parser.add_argument_group("subsets", "For the -d before them, with a number for each axis: 0,10").add_argument
    for field, (flag, name, text) in _SUBSET_FLAGS.items():
        add(flag, name, action=_Narrow, dest=field, type=partial(_numbers, field), metavar="N,...", help=text)
    add("--no-compact-subset", action="store_true", help="take [...] in a later -d as part of the name")
    add = parser.add_argument_group("what to show").add_argument
    add("-H", "--header", action="store_const", dest="values", const="none", help="no values")
    add("-A", "--onlyattr", action="store_const", dest="values", const="attributes", help="only attributes' values")
    add("--onlyattr=0", action="store_false", dest="attributes", help="no attributes (also: -A 0)")
    add("-p", "--properties", action="store_true", help="each dataset's layout, filters and fill value")
    add("-B", "--superblock", action="store_true", help="the superblock")
    add("-n", "--contents", action="store_const", const="objects", help="only a list of the objects")
    add("--contents=1", action="store_const", dest="contents", const="attributes", help="and attributes (also: -n 1)")
    add("-i", "--object-ids", action="store_true", help="each object's address")
    add("-R", "--region", action="store_true", help="the values behind references to regions and attributes")
    add("-y", "--noindex", action="store_true", help="no index at the start of each line of values")
    add("-w", "--width", type=int, default=80, metavar="N", help="wrap values at N columns (default: 80; 0 is 65535)")
    add(
        "--external",
        choices=("nearby", "any", "never"),
        default="nearby",
        help="which other files links and external data may lead to (default: nearby, the file's folder and below)",
    )


def run(arguments: Namespace) -> int:
    options = Options(
        values=arguments.values,
        attributes=arguments.attributes,
        properties=arguments.properties,
        superblock=arguments.superblock,
        contents=arguments.contents,
        object_ids=arguments.object_ids,
        regions=arguments.region,
        indexes=not arguments.noindex,
        width=arguments.width if arguments.width > 0 else _WIDEST,
    )
    status = 0

    def report(error: H5Error) -> None:
        nonlocal status
        status = 1
        complain(error)

    for file in arguments.files:
        location = locate(file)
        with Session(location, Access(external=arguments.external), read_only=True).reading() as volume:
            dump(volume, location.label, arguments.requests, options, partial(say, end=""), report)
    return status
