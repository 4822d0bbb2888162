"""The next state of one object header."""

from __future__ import annotations

from h5lite._edit.headers import ChangedHeaders, write_behind_stub
from h5lite._edit.transaction import Transaction
from h5lite._errors import UnsupportedError
from h5lite._format import header as codec
from h5lite._format.header import Header, Kind, Message, Style
from h5lite._structures.extension import extension_message
from h5lite._structures.headers import read_header, remember_header

_OUR_STYLE = Style()


def reserve_header(edit: Transaction) -> int:
    """The address of a header that others must point to before it can be written."""
    size = codec.stub_size(_OUR_STYLE, edit.widths)
    return edit.allocate(size, size)


def can_take_over(edit: Transaction, header: Header) -> bool:
    """Whether a new object can be put in this header."""
    has_room = header.blocks[0][1] >= codec.stub_size(_OUR_STYLE, edit.widths)
    is_indexed = extension_message(edit.volume, Kind.SHARED_TABLE) is not None
    return has_room and not is_indexed and not edit.volume.access.swmr  # its readers expect a dataset only to grow


class Draft:
    """Messages that aren't replaced are carried over byte for byte."""

    def __init__(self, edit: Transaction, address: int | None = None) -> None:
        self.edit = edit
        self.old: Header | None = None
        self.style, self.link_count = _OUR_STYLE, 1
        self.messages: list[Message] = []
        if address is not None:
            self.old = old = read_header(edit.volume, address)
            self.style, self.link_count = old.style, old.link_count
            self.messages = [own if own.kind <= Kind.CACHE_IMAGE else _carried(own) for own in old.messages]

    @classmethod
    def over(cls, edit: Transaction, address: int | None) -> Draft:
        """An empty draft. Given an address, `create` makes it the next state of the header that is there."""
        draft = cls(edit)
        if address is not None:
            draft.old = read_header(edit.volume, address)
            draft.link_count = draft.old.link_count
        return draft

    @property
    def header(self) -> Header:
        """The draft as a reader would see it."""
        address, blocks = (self.old.address, self.old.blocks) if self.old else (0, ())
        return Header(address, self.style, self.link_count, tuple(self.messages), blocks)

    def put(self, kind: int, body: bytes, flags: int = 0) -> None:
        for at, message in enumerate(self.messages):
            if message.kind == kind:
                self.messages[at] = Message(kind, body, flags)
                return
        self.messages.append(Message(kind, body, flags))

    def drop(self, *kinds: int) -> None:
        self.messages = [message for message in self.messages if message.kind not in kinds]

    def create(self, reserved: int | None = None) -> int:
        """Write a new header. Nothing leads to it until some other header is published."""
        if self.old is not None:
            self.publish()
            return self.old.address
        if reserved is not None:
            return self._create_behind_stub(reserved)
        edit, messages = self.edit, self.messages + codec.link_count_messages(self.link_count, self.style)
        body, stub_size = codec.encode_first_block(messages, self.style), codec.stub_size(self.style, edit.widths)
        if len(body) + 4 < stub_size:
            return self._create_behind_stub(reserve_header(edit))
        address = edit.add_sealed(body, whole=stub_size)
        if edit.spans_calls:  # the next call is likely to be about it
            blocks = ((address, len(body) + 4),)
            remember_header(edit.volume, Header(address, self.style, self.link_count, tuple(self.messages), blocks))
        return address

    def _create_behind_stub(self, address: int) -> int:
        self.edit.write(address, write_behind_stub(self.edit, self.header)[0])
        return address

    def publish(self) -> None:
        """Make the draft the object's state in this transaction."""
        assert self.old is not None
        new = self.header
        self.edit.helper(ChangedHeaders).put(self.old, new)
        self.old = new


def _carried(message: Message) -> Message:
    """A message of an unknown type."""
    if message.flags & codec.NEEDED_TO_WRITE:
        raise UnsupportedError(
            f"this object has a message of the unknown type {message.kind} that forbids changes by programs that "
            "don't know it. Edit it with the program that wrote it"
        )
    if message.flags & codec.MARK_IF_UNKNOWN:
        return message._replace(flags=message.flags | codec.WAS_UNKNOWN)
    return message


def change_link_count(edit: Transaction, address: int, change: int) -> None:
    draft = Draft(edit, address)
    draft.link_count += change
    draft.publish()
