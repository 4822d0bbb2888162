"""Text that `print` can't fail on. Piped output on Windows has a legacy encoding, with no lines to draw trees in."""

from __future__ import annotations

import sys

_STAND_INS = {"├": "|", "└": "`", "│": "|", "─": "-", "×": "x", "…": "...", "→": "->"}


def for_stdout(text: str) -> str:
    """Plain text. Of what stdout's encoding lacks, h5lite's own signs become ASCII, and the rest escapes."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for sign, stand_in in _STAND_INS.items():
        if not sign.encode(encoding, "ignore"):
            text = text.replace(sign, stand_in)
    return text.encode(encoding, "backslashreplace").decode(encoding)
