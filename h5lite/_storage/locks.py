"""Who may use a file now.

A process holds one flock per file, as strong as its strongest claim, so it never waits on its own handles.
Its threads queue call by call: many readers, or one writer. New readers give way to a writer that waits in another
process.

Ctrl-C can strike between any two steps. So whatever is taken is noted first, every release can be repeated, and the
only primitives are those written in C, which can't be interrupted halfway.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from io import FileIO

from h5lite._errors import LockError, SettingError
from h5lite._storage import platform
from h5lite._storage.waiting_flag import WaitingFlag

_UNLOCKED, _SHARED, _EXCLUSIVE = range(3)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.0002, 0.02


class NoLocksError(LockError):
    """The file system can't keep others out of a file that is to be written."""


def nested_write_error() -> LockError:
    return LockError(
        "this thread is in the middle of another call on the file, and can't wait for itself. Write when that has "
        "returned. In a signal handler, raise an exception and write where it is caught, or write to another file"
    )


class Claim:
    """One store's place among this process's users of a file, from its first call until it is released.

    It owns `file`, and closes it. With no file, or with the policy "disabled", only threads take turns.
    """

    readers_share = True

    def __init__(
        self, key: Hashable, file: FileIO | None, policy: str, timeout: float, flag: WaitingFlag | None = None
    ) -> None:
        self._key, self.file, self._policy, self._timeout, self.flag = key, file, policy, timeout, flag
        self.changes = 0  # counts whatever else may have changed the file, so that caches can tell
        self.has_marked = False  # whether the file's write mark is this store's
        self.strength = _UNLOCKED
        self.thread, self.is_exclusive, self.has_turn = 0, False, False
        self.is_writing = False
        self.bell: threading.Lock | None = None

    def begin_call(self, exclusive: bool) -> None:
        """Wait for a turn and for the flock. `end_call` or `release` must follow, even if this fails."""
        start = time.monotonic()
        if not exclusive and not self._may_read():
            self._poll(self._may_read, start + self._timeout / 2)  # the writer may be waiting for something else
        self._drop_flag()
        users = self._join_queue(exclusive)
        if not (self._advance(users) or self._poll(lambda: self._advance(users), start + self._timeout)):
            raise self._timeout_error()
        self._drop_flag()

    def _may_read(self) -> bool:
        """False while a writer waits that would get its turn if the calls under way were the last."""
        if self.flag is None or self._policy == "disabled" or self.strength != _UNLOCKED:
            return True
        with _guard:
            users = _table.get(self._key)
            if users and (users.has_call_on(threading.get_ident()) or users.has_idle_holder()):
                return True
        return not self.flag.is_up()

    def _join_queue(self, exclusive: bool) -> _Users:
        with _guard:
            users = _table.get(self._key) or _Users()
            users.claims.add(self)
            _table[self._key] = users  # again, since a signal handler's call may have come and gone meanwhile
            if users.is_taking or (exclusive and users.has_call_on(threading.get_ident())):
                raise nested_write_error()
            self.thread, self.has_turn, self.is_writing = threading.get_ident(), False, exclusive
            self.is_exclusive = exclusive or not self.readers_share
            users.calls.append(self)
            return users

    def _advance(self, users: _Users) -> bool:
        with _guard:
            self.has_turn = self.has_turn or users.is_turn_of(self)
            if not self.has_turn or self._policy == "disabled":
                return self.has_turn
            wanted = _EXCLUSIVE if self.is_exclusive else _SHARED
            self.strength = max(self.strength, _SHARED)  # what a block goes back to if it can't have more
            if users.held >= wanted or self._take(users, wanted):
                self.strength = max(self.strength, wanted)
                return True
        if self.flag and self.is_exclusive:
            self.flag.put_up()
        return False

    def _take(self, users: _Users, strength: int) -> bool:
        """Where there are no locks, a reader goes on without, since no writer does."""
        try:
            return users.take(self, strength)
        except OSError as error:
            if error.errno not in platform.NO_LOCKS:
                raise
            cause = f"this file system has no locks ({error.strerror})"
        if self._policy == "enabled":
            raise SettingError(f"{cause}. Use Access(locking='best_effort'), and leave HDF5_USE_FILE_LOCKING unset")
        if strength == _EXCLUSIVE:
            raise NoLocksError(
                f"{cause}, so two writers could wreck the file. If nothing else uses it meanwhile, "
                "set HDF5_USE_FILE_LOCKING=FALSE, or use Access(locking='disabled')"
            )
        return True

    def _poll(self, is_done: Callable[[], bool], deadline: float) -> bool:
        """flock has no timeout, so it is polled. A thread that ends its call rings the bell."""
        pause = _FIRST_PAUSE
        self.bell = bell = threading.Lock()
        while (left := deadline - time.monotonic()) > 0:
            bell.acquire(timeout=min(pause, left))
            pause = min(1.5 * pause, _LONGEST_PAUSE)
            if is_done():
                return True
        return False

    def _timeout_error(self) -> LockError:
        if not self.has_turn:
            return LockError(f"another thread still uses the file after {self._timeout:g} s. Raise Access.lock_timeout")
        return LockError(
            f"the file is still locked after {self._timeout:g} s. Close it in the program that has it open "
            "(an h5py.File counts, in this program too), or raise Access.lock_timeout"
        )

    def _drop_flag(self) -> None:
        if self.flag:
            self.flag.take_down()

    def end_call(self) -> None:
        self._drop_flag()
        with _guard:
            if users := _table.get(self._key):
                users.end_call(self)

    def stop_locking(self) -> None:
        """Let other processes in from the end of this call on, as a SWMR writer must."""
        self._policy, self.strength = "disabled", _UNLOCKED

    @property
    def is_marked_by_another(self) -> bool:
        """Whether a writer that is alive in this process has marked the file."""
        with _guard:
            return any([claim.has_marked for claim in _table[self._key].claims if claim is not self])

    def release(self) -> None:
        self._drop_flag()
        with _guard:
            if users := _table.get(self._key):
                if self.has_marked:
                    users.note_change()
                users.claims.discard(self)
                users.end_call(self)
                if not users.claims:
                    _table.pop(self._key, None)
            if self.file and not (users and users.holder is self):
                self.file.close()


class _Users:
    """What this process's claims on one file share."""

    def __init__(self) -> None:
        self.claims: set[Claim] = set()
        self.calls: list[Claim] = []  # under way or waiting, in order of arrival
        self.holder: Claim | None = None  # whose descriptor has the flock. That stays open for as long
        self.held = _UNLOCKED
        self.is_taking = False  # only a signal handler can find this set, and must then leave the flock alone

    def has_call_on(self, thread: int) -> bool:
        return any([claim.thread == thread for claim in self.calls])

    def has_idle_holder(self) -> bool:
        """Whether a block holds the flock between its calls."""
        return any([claim.strength != _UNLOCKED and claim not in self.calls for claim in self.claims])

    def is_turn_of(self, claim: Claim) -> bool:
        # A call made from within another mustn't queue behind those that wait for the outer one.
        is_nested = any([other.thread == claim.thread and other.has_turn for other in self.calls])
        is_ahead = not is_nested
        for other in self.calls:
            if other is claim:
                is_ahead = False
            elif (
                other.thread != claim.thread
                and (other.has_turn or is_ahead)
                and (other.is_exclusive or claim.is_exclusive)
            ):
                return False
        return True

    def end_call(self, claim: Claim) -> None:
        while claim in self.calls:
            if claim.is_writing:
                self.note_change(by=claim)
            self.calls.remove(claim)
        if self.is_taking:
            return
        strongest = max(self.claims, key=lambda other: other.strength, default=None)
        if strongest is None or strongest.strength == _UNLOCKED:
            self._let_go()
        elif strongest.strength != self.held and not any([other.has_turn for other in self.calls]):
            with suppress(OSError):  # if it fails, the next call tries again, and waits
                self.take(strongest, strongest.strength)
        for other in self.calls:
            if other.bell and other.bell.locked():
                other.bell.release()

    def take(self, claim: Claim, strength: int) -> bool:
        """No system converts a lock atomically, so another process may get in between."""
        assert claim.file is not None
        try:
            self.is_taking = True
            self._let_go()
            self.note_change()
            self.holder = claim  # NFS grants an exclusive lock only to a writable descriptor, such as the claimant's
            if platform.try_lock(claim.file.fileno(), strength == _EXCLUSIVE):
                self.held = strength
        finally:
            self.is_taking = False
        return self.held == strength

    def note_change(self, by: Claim | None = None) -> None:
        for claim in self.claims:
            if claim is not by:
                claim.changes += 1

    def _let_go(self) -> None:
        self.held, holder = _UNLOCKED, self.holder
        if holder and holder.file:
            with suppress(OSError, ValueError):  # a signal handler's call may have closed it, and so unlocked it
                platform.unlock(holder.file.fileno())  # closing isn't enough while a forked child has a copy
            if holder not in self.claims:
                holder.file.close()
        self.holder = None


_table: dict[Hashable, _Users] = {}
_guard = threading.RLock()


def _start_afresh() -> None:
    """A forked child must compete for its parent's locks: never release them, nor keep them past the parent's death."""
    global _guard
    _guard = threading.RLock()
    for users in _table.values():
        for claim in (*users.claims, users.holder):
            if claim and claim.file:
                claim.file.close()
            if claim and claim.flag:
                claim.flag.take_down()
    _table.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
