"""The object headers that a transaction has changed. Each is written once, however often it changes.

A header keeps its address for life. Its messages move to a new block, and one small patch over its start, the stub,
switches to that.
"""

from __future__ import annotations

from typing import NamedTuple

from h5lite._edit.free_space import Extent
from h5lite._edit.patches import Patch, Phase
from h5lite._edit.transaction import Helper, Transaction
from h5lite._errors import UnsupportedError
from h5lite._format import header as codec
from h5lite._format.checksum import sealed
from h5lite._format.header import Header
from h5lite._structures.headers import read_header, remember_header

_MOST_HELD_BYTES = 1 << 24
_RECORD_BYTES = 1200  # roughly what a header's records cost beyond their bytes


class _Course(NamedTuple):
    """How a header of the committed file gets to its new state."""

    old_count: int
    highest_count: int  # it covers every name that the object had or got
    phase: Phase = Phase.HEADERS
    bridge: Header | None = None  # a group's state between gaining and losing what is moved


def write_behind_stub(edit: Transaction, header: Header) -> tuple[bytes, Extent]:
    """Put the messages in a new block. Returns the stub that leads there, and the block."""
    messages = [*header.messages, *codec.link_count_messages(header.link_count, header.style)]
    body = codec.encode_continuation_block(messages, header.style)
    if header.style.version == 1:
        block = edit.add(body), len(body)
        return codec.encode_stub(header.style, edit.widths, block, len(messages), header.link_count), block
    block = edit.add_sealed(body), len(body) + 4
    return sealed(codec.encode_stub(header.style, edit.widths, block, len(messages), header.link_count)), block


def replace_blocks(edit: Transaction, header: Header) -> bytes:
    """Write the header's messages anew, and free its old blocks. Returns the stub, which is yet to be patched in."""
    stub, block = write_behind_stub(edit, header)
    (address, room), *continuations = header.blocks
    edit.free([(address + len(stub), room - len(stub)), *continuations])
    remember_header(edit.volume, header._replace(blocks=((address, len(stub)), block)))
    return stub


class ChangedHeaders(Helper):
    rank = 4

    def __init__(self, edit: Transaction) -> None:
        super().__init__(edit)
        self._unwritten = edit.volume.unwritten_headers
        self._courses: dict[int, _Course] = {}
        self._unmeasured_bytes = 0

    def put(self, old: Header, new: Header) -> None:
        edit, address = self.edit, new.address
        if new.blocks != (blocks := read_header(edit.volume, address).blocks):  # the draft has outlived a trim
            new = new._replace(blocks=blocks)
        if codec.stub_size(new.style, edit.widths) > new.blocks[0][1]:
            raise UnsupportedError(
                "this object's header is too small to edit in place. Rewrite the file with h5_repack"
            )
        edit.undo.put(self._unwritten, address, new)
        self._unmeasured_bytes += _held_bytes(new)
        rise = max(0, new.link_count - old.link_count)
        course = self._courses.get(address)
        if course is None and not edit.is_new(address):
            edit.undo.put(self._courses, address, _Course(old.link_count, old.link_count + rise))
        elif course is not None and rise:
            edit.undo.put(self._courses, address, course._replace(highest_count=course.highest_count + rise))

    def discard(self, address: int) -> None:
        """The object is deleted, so the committed file's header stays as it is."""
        if address in self._unwritten:
            self.edit.undo.pop(self._unwritten, address)
        if address in self._courses:
            self.edit.undo.pop(self._courses, address)
            self.edit.freed.append((address, 0))  # drops its patches, even if the block itself can't be freed

    def is_changed(self, address: int) -> bool:
        """Whether it is a header of the committed file, and will be patched."""
        return address in self._courses

    def delay(self, address: int, phase: Phase, bridge: Header | None = None) -> None:
        self._courses[address] = self._courses[address]._replace(phase=phase, bridge=bridge)

    def trim(self) -> None:
        if self._unmeasured_bytes < _MOST_HELD_BYTES:
            return
        self._unmeasured_bytes = 0
        if sum(map(_held_bytes, self._unwritten.values())) >= _MOST_HELD_BYTES // 2:
            for address in list(self._unwritten):
                self._write(address, Phase.HEADERS)

    def finish(self) -> None:
        for address, course in self._courses.items():
            self._write(address, self._add_interim_states(address, course))
        for address in list(self._unwritten):
            self._write(address, Phase.HEADERS)

    def _write(self, address: int, phase: Phase) -> None:
        edit = self.edit
        edit.patch(address, replace_blocks(edit, read_header(edit.volume, address)), phase)
        edit.undo.pop(self._unwritten, address)

    def _add_interim_states(self, address: int, course: _Course) -> Phase:
        """Returns the phase of the last state."""
        edit, states = self.edit, list[tuple[Phase, Header]]()
        new, last_phase = read_header(edit.volume, address), course.phase
        if course.highest_count > course.old_count:
            states.append((Phase.COUNTS_UP, read_header(edit.committed, address)))
        if course.bridge:
            states.append((Phase.HEADERS, course.bridge))
        if new.link_count < course.highest_count:
            states.append((course.phase, new))
            last_phase = Phase.COUNTS_DOWN
        for phase, state in states:
            stub, block = write_behind_stub(edit, state._replace(link_count=course.highest_count))
            edit.interim.append(Patch(phase, address, stub))
            edit.free([block])
        return last_phase


def _held_bytes(header: Header) -> int:
    return _RECORD_BYTES + sum([len(message.body) for message in header.messages])
