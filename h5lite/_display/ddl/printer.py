"""Indented lines, and h5dump's rule for where they wrap."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import accumulate

from h5lite._errors import H5Error

INDENT = "   "


class Printer:
    """Hands on whole lines only, so that a message on another stream never lands inside one."""

    def __init__(self, write: Callable[[str], object], width: int) -> None:
        self.level = 0
        self._write, self._width = write, width
        self._open: str | None = None  # the line that may still grow
        self._column = 0

    def flush(self) -> None:
        if self._open is not None:
            self._write(self._open + "\n")
            self._open = None

    def line(self, text: str = "", deeper: int = 0) -> None:
        self.flush()
        self._open = INDENT * (self.level + deeper) + text
        self._column = len(self._open)
        if self.level:
            self._column += len(INDENT)  # h5dump counts a level too many

    def roomy_line(self, text: str) -> None:
        """h5dump opens some lines before it measures their text, and so leaves one blank if that is too long."""
        self.line()
        if self.level:
            self.add(text)
        else:
            self.extend(text)

    def extend(self, text: str) -> None:
        self._open = (self._open or "") + text
        self._column += len(text)

    def add(self, text: str, gap: str = "") -> None:
        """Continue the line, unless that would bring it to the width."""
        if self._open is None or self._column + len(text) >= self._width:
            self.line(text)
        else:
            self.extend(gap + text)

    def add_list(self, items: Iterator[str], lead: str = "") -> None:
        """Continue the line with items and commas. It wraps between them."""
        text = lead + next(items, "")
        for item in items:
            self.add(text + ",")
            text = " " + item
        self.add(text)

    def values(self, cells: list[str], first: int, row_size: int, index: Callable[[int], str] | None) -> None:
        """Elements from number `first` on, each with its comma. A row starts a line, and a line has an index."""
        ends = [0, *accumulate([len(cell) + 1 for cell in cells])]
        at, done = 0, []
        line, column = self._open, self._column
        while at < len(cells):
            place = (first + at) % row_size
            if line is None or not place or column + len(cells[at]) >= self._width:
                if line is not None:
                    done.append(line)
                line, column = self._values_start(first + at, index)
                gap = ""
            else:
                gap = " "
            row_end, room = min(len(cells), at + row_size - place), self._width - column
            fitting_end = bisect_right(ends, ends[at] + room, at, row_end + 1) - 1
            stop = max(at + 1, fitting_end)
            line += gap + " ".join(cells[at:stop])
            column, at = column + ends[stop] - ends[at], stop
        self._open, self._column = line, column
        if done:
            self._write("\n".join(done) + "\n")

    def _values_start(self, number: int, index: Callable[[int], str] | None) -> tuple[str, int]:
        """A new line for the element of this number, and the column that h5dump takes it to end at."""
        if index is None:
            line = INDENT * self.level
            return line, len(line) - 1
        line = INDENT * (self.level - 1) + index(number)  # an index stands one level out, but h5dump counts that level
        return line, len(line) - 1 + len(INDENT)

    @contextmanager
    def indented(self, levels: int = 1) -> Iterator[None]:
        self.level += levels
        try:
            yield
        finally:
            self.level -= levels

    @contextmanager
    def braces(self) -> Iterator[None]:
        """The inside of a block, and its end. A dump that is interrupted must not look complete."""
        try:
            with self.indented():
                yield
        except H5Error:
            self.line("}")
            raise
        self.line("}")

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.line(head + " {")
        with self.braces():
            yield

    def lines_in(self, head: str, *lines: str) -> None:
        with self.block(head):
            for text in lines:
                self.line(text)
