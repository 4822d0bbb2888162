"""The notebook view: nested <details>, with no script, in the colours of the page around it."""

from __future__ import annotations

from html import escape

from h5lite._display.item import Column, Item
from h5lite._errors import printable

MOST_ITEMS = 1000
_MOST_OPEN = 25  # a longer list starts out folded
_LONGEST_TEXT, _LONGEST_CELL = 200, 40
# Mid-tones and opacity, rather than fixed light or dark colours, stay legible in any theme.
_STYLE = (
    "<style>"
    ".h5lite{font:13px/1.6 ui-monospace,Menlo,Consolas,monospace;text-align:left}"
    ".h5lite ul{list-style:none;margin:0 0 0 .35em;padding:0 0 0 1em;border-left:1px solid #8886}"
    ".h5lite li{margin:0;padding:0;list-style:none;overflow-x:auto}"
    ".h5lite summary{cursor:pointer;display:list-item}"
    ".h5lite .leaf{padding-left:1.06em}"
    ".h5lite .group{font-weight:600}"
    ".h5lite .attribute,.h5lite .more{font-style:italic}"
    ".h5lite .type{color:color-mix(in srgb,#1a8cff 65%,currentColor)}"
    ".h5lite .detail{margin-left:1ch;display:inline-block}"
    ".h5lite .detail,.h5lite .more,.h5lite .stored{opacity:.65}"
    ".h5lite table{border-collapse:collapse;margin:.2em 0 .4em .5em;font:inherit;color:inherit;line-height:1.4}"
    ".h5lite th,.h5lite td{padding:0 .7em;text-align:right;vertical-align:top;white-space:nowrap;font-weight:400}"
    ".h5lite thead{border-bottom:1px solid #8886}"
    ".h5lite th span{display:block}"
    ".h5lite th span span{display:inline}"
    ".h5lite .label{font-weight:600}"
    "</style>"
)


def _span(role: str, text: str, most: int = _LONGEST_TEXT) -> str:
    if not text:
        return ""
    text = text if len(text) <= most else text[:most] + "…"
    # A dollar sign in a span of its own can't pair up with another to start a formula.
    return f'<span class="{role}">{escape(printable(text)).replace("$", "<span>$</span>")}</span>'


def _line(item: Item) -> str:
    """Python's view of the value comes first, and how it is stored second."""
    preview = item.preview
    stored = item.summary[1:-1] if item.summary.startswith("<") else item.summary
    if preview.kind or preview.sample:
        detail = ", ".join(filter(None, (stored, preview.sizes)))
        spans = _span("type", preview.kind), _span("value", preview.sample), _span("detail", detail)
    else:
        spans = _span("type", stored), "", _span("detail", preview.sizes)
    return " ".join(filter(None, (_span(item.role, item.title), *spans)))


def _heading(column: Column) -> str:
    label = _span("label", column.label or "index" * column.is_index, _LONGEST_CELL)
    return f"<th>{label} {_span('type', column.dtype, _LONGEST_CELL)} {_span('stored', column.stored)}</th>"


def _table(columns: tuple[Column, ...]) -> str:
    cells = [
        [f"<td>{_span('label' if column.is_index else 'value', cell, _LONGEST_CELL)} </td>" for cell in column.cells]
        for column in columns
    ]
    rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*cells))
    return f"<table><thead><tr>{''.join(map(_heading, columns))}</tr></thead><tbody>{rows}</tbody></table>"


class _Page:
    def __init__(self) -> None:
        self._room = MOST_ITEMS

    def render(self, item: Item, depth: int) -> str:
        if not (item.children or item.preview.columns):
            return f'<div class="leaf">{_line(item)}</div>'
        shown = item.children[: max(0, min(MOST_ITEMS // 4, self._room))]
        self._room -= len(shown)
        if len(shown) < len(item.children):
            shown = (*shown, Item("more", f"… {len(item.children) - len(shown):,} more"))
        is_open = depth == 0 or (depth == 1 and len(shown) <= _MOST_OPEN)
        parts = [self.render(child, depth + 1) for child in shown]
        if item.preview.columns:
            parts.append(_table(item.preview.columns))
        rows = "".join(f"<li>{part}</li>" for part in parts)
        return f"<details{' open' * is_open}><summary>{_line(item)}</summary><ul>{rows}</ul></details>"


def outline_to_html(outline: Item) -> str:
    return f'{_STYLE}<div class="h5lite tex2jax_ignore mathjax_ignore">{_Page().render(outline, 0)}</div>'


def facts_to_html(heading: str, facts: list[tuple[str, str]]) -> str:
    return outline_to_html(Item("dataset", heading, "", tuple(Item("dataset", name, value) for name, value in facts)))
