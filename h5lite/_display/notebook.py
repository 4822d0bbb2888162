"""An object and all below it, as a notebook shows them."""

from __future__ import annotations

from h5lite._display.html import MOST_ITEMS, outline_to_html
from h5lite._display.outline import Outliner, Shown
from h5lite._display.preview import Previewer
from h5lite._objects.nodes.node import Node

_EVERYTHING = Shown()


def notebook_view(node: Node, title: str, shown: Shown = _EVERYTHING) -> str:
    return outline_to_html(Outliner(shown, MOST_ITEMS, Previewer(node).preview).item(node, title))
