"""Changes to a file as a whole: its first bytes, its write mark, and libhdf5's saved free space."""

from __future__ import annotations

from collections.abc import Callable

from h5lite._edit.draft import Draft
from h5lite._edit.headers import replace_blocks
from h5lite._edit.patches import Patch, Phase
from h5lite._edit.transaction import Transaction
from h5lite._errors import SettingError
from h5lite._format.checksum import sealed
from h5lite._format.cursor import STANDARD_WIDTHS
from h5lite._format.header import CONSTANT, Kind, Message, Style, encode_first_block
from h5lite._format.links import GROUP_INFO, ListInfo
from h5lite._format.superblock import Superblock, without_saved_free_space
from h5lite._storage.store import Store
from h5lite._structures.extension import extension_message
from h5lite._structures.volume import Volume

_SUPERBLOCK_SIZE = 48
_EMPTY_GROUP = [
    Message(Kind.LINK_INFO, ListInfo().encode(STANDARD_WIDTHS, 8)),
    Message(Kind.GROUP_INFO, GROUP_INFO, CONSTANT),
]
_EMPTY_ROOT = sealed(encode_first_block(_EMPTY_GROUP, Style()))
EMPTY_FILE_SIZE = _SUPERBLOCK_SIZE + len(_EMPTY_ROOT)


def write_empty_file(store: Store, barrier: Callable[[], None], user_block: bytes = b"") -> None:
    """Make the store an HDF5 file with an empty root. One write within a sector replaces whatever was there."""
    superblock = Superblock(2, STANDARD_WIDTHS, 0, len(user_block), EMPTY_FILE_SIZE, _SUPERBLOCK_SIZE)
    image = user_block + superblock.encode() + _EMPTY_ROOT
    is_longer = store.size() > len(image)
    store.write(0, image + bytes(8) if is_longer else image)  # the zeros void any free list or redo record there
    barrier()
    if is_longer:
        store.truncate(len(image))


def set_marks(volume: Volume, marks: int) -> None:
    """Raise or clear the superblock's write marks, durably unless syncing is off."""
    superblock = volume.superblock
    if superblock.version < 2:
        raise SettingError(
            "this file's format predates the write mark that page_buffer and swmr need. Convert it with h5_repack"
        )
    volume.store.write(volume.base, superblock._replace(version=3, flags=marks).encode())
    if volume.access.sync != "never":
        volume.store.sync()


def clear_dead_marks(volume: Volume) -> None:
    """A writer that died may not have recorded how far it got, so everything in the file counts as in use."""
    volume.superblock = volume.superblock._replace(end=max(volume.superblock.end, volume.end))
    set_marks(volume, 0)


def forget_saved_free_space(edit: Transaction) -> list[Patch]:
    """libhdf5 would trust the end of file that it saved with its free-space managers, and overwrite what lies past."""
    message = extension_message(edit.volume, Kind.FILE_SPACE)
    if message is None or (body := without_saved_free_space(message.body, edit.widths)) == message.body:
        return []
    draft = Draft(edit, edit.volume.superblock.extension)
    draft.put(Kind.FILE_SPACE, body, message.flags)
    return [Patch(Phase.HEAPS, draft.header.address, replace_blocks(edit, draft.header))]
