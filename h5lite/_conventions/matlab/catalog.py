"""The list of a file's objects: the bytes in the first cell of `#subsystem#/MCOS`.

MathWorks doesn't publish this layout. The docs of github.com/foreverallama/matio describe it. After a version, a
count and eight offsets come the names, and then regions of 32-bit words. Names, classes and objects count from 1.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np

from h5lite._conventions.errors import unsupported
from h5lite._conventions.matlab.marks import LIBRARY, malformed
from h5lite._format.cursor import to_text

_VERSIONS = (2, 3, 4)
_HEADER_WORDS = 10
_CLASS_WORDS, _OBJECT_WORDS, _PROPERTY_WORDS = 4, 6, 3


class Place(IntEnum):
    """Where a property's value is."""

    NAME = 0  # it is one of the names
    CELL = 1  # in a cell of the subsystem
    WORD = 2  # it is the number itself


@dataclass(frozen=True)
class Property:
    name: str
    place: Place
    number: int


@dataclass(frozen=True)
class Instance:
    class_number: int
    class_name: str
    properties: tuple[Property, ...]
    is_custom: bool  # whether the class chose what to save, which is then its one property "any"
    added: tuple[int, ...]  # the objects that describe its dynamic properties


class Catalog:
    """Parsing is linear in the bytes. Every number is checked when it is used."""

    def __init__(self, data: bytes) -> None:
        if len(data) < 4 * _HEADER_WORDS:
            raise malformed("the list of objects is cut short")
        version, _, *offsets = _words(data[: 4 * _HEADER_WORDS])
        if version not in _VERSIONS:
            raise unsupported(LIBRARY, f"objects in version {version} of its format")
        bounds = [4 * _HEADER_WORDS, *offsets[:6]]
        if bounds != sorted(bounds) or bounds[-1] > len(data):
            raise malformed("the regions in the list of objects are out of order")
        names, classes, custom, objects, plain, added = (data[start:stop] for start, stop in pairwise(bounds))
        self._names = [to_text(name) for name in names.split(b"\0")]
        self._classes, self._objects = _words(classes), _words(objects)
        self._custom, self._plain = _blocks(custom, _PROPERTY_WORDS), _blocks(plain, _PROPERTY_WORDS)
        self._added = _blocks(added, 1)

    def name(self, number: int) -> str:
        if not 0 < number <= len(self._names):
            raise malformed(f"an object uses name {number}, which is not listed")
        return self._names[number - 1]

    def class_name(self, number: int) -> str:
        package, name, _, _ = _record(self._classes, _CLASS_WORDS, number, "class")
        return f"{self.name(package)}.{self.name(name)}" if package else self.name(name)

    def instance(self, number: int) -> Instance:
        class_number, _, _, custom, plain, dependency = _record(self._objects, _OBJECT_WORDS, number, "object")
        blocks, at = (self._custom, custom) if custom else (self._plain, plain)
        if at and at >= len(blocks):
            raise malformed(f"the properties of object {number} are not listed")
        words = blocks[at] if at else []
        properties = [self._property(*words[start : start + 3]) for start in range(0, len(words), _PROPERTY_WORDS)]
        added = self._added[dependency] if dependency < len(self._added) else []
        return Instance(class_number, self.class_name(class_number), tuple(properties), bool(custom), tuple(added))

    def _property(self, name: int, place: int, number: int) -> Property:
        if place > Place.WORD:
            raise unsupported(LIBRARY, f"a property of kind {place}")
        return Property(self.name(name), Place(place), number)


def _words(data: bytes) -> list[int]:
    return list(np.frombuffer(data, "<u4", len(data) // 4).tolist())


def _record(words: list[int], width: int, number: int, what: str) -> list[int]:
    if not 0 < number < len(words) // width:
        raise malformed(f"{what} {number} is not listed")
    return words[number * width : (number + 1) * width]


def _blocks(region: bytes, width: int) -> list[list[int]]:
    """Each block is a count, that many entries of `width` words, and padding to an even number of words."""
    words, blocks, at = _words(region), [], 0
    while at < len(words):
        end = at + 1 + words[at] * width
        if end > len(words):
            raise malformed("a list of properties is cut short")
        blocks.append(words[at + 1 : end])
        at = end + end % 2
    return blocks
