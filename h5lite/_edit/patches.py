"""Writes over bytes that the file already uses, and the order that keeps each state between them valid for libhdf5."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple


class Phase(IntEnum):
    """Any subset of one phase's patches is a valid state, once the phases before it are on the disk."""

    UNSEEN = 0  # bytes that nothing in the committed file depends on; they go out with the new blocks
    HEAPS = 1  # heaps gain objects that nothing names yet
    COUNTS_UP = 2  # link counts cover old and new names at once
    HEADERS = 3  # objects change, and groups gain what is moved
    SWAPS = 4  # groups that both gain and lose what is moved
    LOSSES = 5  # groups lose what is moved
    COUNTS_DOWN = 6  # link counts fall, and heaps forget objects that nothing names any more
    TIDY = 7  # after the commit. Losing the write may only leak space


class Patch(NamedTuple):
    phase: Phase
    address: int
    data: bytes
