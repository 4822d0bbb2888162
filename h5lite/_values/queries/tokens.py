"""The words of a condition."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from typing import Any

from h5lite._values.queries.condition import Place

_WORD = r"[^\W\d][\w\u0300-\U0010ffff]*"  # \w alone lacks the combining marks that names may hold
_TOKEN = re.compile(
    rf"""
      (?P<text>[rRbBuU]{{0,2}}(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"))
    | (?P<number>0[xXoObB]\w+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d+)?[jJ]?)
    | `(?P<quoted>(?:[^`]|``)*+)`
    | @(?P<parameter>{_WORD})
    | (?P<word>{_WORD})
    | (?P<sign>[<>=!]=|\S)
    """,
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(.)")
_KNOWN_ESCAPES = "\\'\"abfnrtv01234567xNuU"


@dataclass(frozen=True)
class Token:
    place: Place
    kind: str  # a group's name in the pattern above, or "end"
    text: str

    def is_any(self, *texts: str) -> bool:
        return self.kind in ("word", "sign") and self.text in texts

    def literal(self) -> Any:
        """The value of a number or a text."""
        source = self.text
        if self.kind == "text" and "r" not in source[: source.index(source[-1])].lower():
            source = _ESCAPE.sub(_without_unknown_escape, source)
        try:
            return ast.literal_eval(source)
        except (SyntaxError, ValueError):
            raise self.place.error(f"this is no valid {self.kind}. Pass the value in params") from None


def _without_unknown_escape(match: re.Match[str]) -> str:
    """Python keeps such a backslash too, but warns."""
    return match[0] if match[1] in _KNOWN_ESCAPES else "\\" + match[0]


def tokenize(text: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or "sign"
        token = Token(Place(text, match.start()), kind, match[kind])
        if token.is_any("'", '"', "`"):
            raise token.place.error(f"this {token.text} is never closed. Add the closing one")
        tokens.append(token)
    return [*tokens, Token(Place(text, len(text)), "end", "")]
