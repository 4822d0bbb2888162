"""The commit that a crash interrupted, as a reader finds it."""

from __future__ import annotations

from h5lite._format.redo import HEAD_SIZE, Redo, decode_record, record_size
from h5lite._storage.buffers import Overlay
from h5lite._structures.volume import Volume


def read_record(volume: Volume) -> list[Redo] | None:
    """None if the file has no redo record. It has no patches if it is torn, or if another program has written since."""
    address = volume.superblock.end
    room = volume.end - address
    if room < HEAD_SIZE:
        return None
    size = record_size(volume.store.read(volume.base + address, HEAD_SIZE), address)
    if not size:
        return None
    patches = decode_record(volume.store.read(volume.base + address, min(size, room)))
    return patches if _is_under_way(volume, patches) else []


def _is_under_way(volume: Volume, patches: list[Redo]) -> bool:
    """Whether each byte to be patched is as the commit found it or left it at some point, and any work is left."""
    versions: dict[int, list[bytes]] = {}
    for patch in patches:
        versions.setdefault(patch.address, []).extend((patch.old, patch.new))
    is_finished = True
    for address, known in versions.items():
        size = max(map(len, known))
        if address + size > volume.superblock.end:
            return False
        found = volume.store.read(volume.base + address, size)
        for at, byte in enumerate(found):
            if not any(version[at : at + 1] == bytes([byte]) for version in known):
                return False
        is_finished = is_finished and found.startswith(known[-1])
    return not is_finished


def with_redo(volume: Volume) -> Volume:
    """The volume as it will be once an interrupted commit is finished."""
    patches = read_record(volume)
    if patches:
        overlay = Overlay(volume.store)
        for patch in patches:
            overlay.show(volume.base + patch.address, patch.new)
        volume = Volume(overlay, volume.base, volume.superblock, volume.location, volume.access, volume.others)
    volume.has_redo_record = patches is not None
    return volume
