"""Ordering the groups of a commit so that libhdf5 finds whatever is moved under at least one name at every point.

Groups gain before others lose. If several do both, each first takes a state with its new links and its old ones.
"""

from __future__ import annotations

from h5lite._edit.draft import Draft
from h5lite._edit.headers import ChangedHeaders
from h5lite._edit.lists import change_list
from h5lite._edit.patches import Phase
from h5lite._edit.transaction import Helper, Transaction
from h5lite._format.header import Header, Kind
from h5lite._format.links import HARD, Link
from h5lite._structures.headers import read_header
from h5lite._structures.list_forms import LINKS
from h5lite._structures.lists import NamedList
from h5lite._structures.volume import Volume


class Moves(Helper):
    rank = 3

    def __init__(self, edit: Transaction) -> None:
        super().__init__(edit)
        self._routes: dict[int, set[str]] = {}  # names that a rollback leaves here are found to be unchanged

    def note(self, group: int, name: str) -> None:
        """This link is on the way to something that is moved, at its old place or at its new one."""
        self._routes.setdefault(group, set()).add(name)

    def finish(self) -> None:
        edit, headers = self.edit, self.edit.helper(ChangedHeaders)
        swapping: dict[int, list[Link]] = {}
        for group, names in self._routes.items():
            if not headers.is_changed(group):
                continue
            before, after = _hard_links(edit.committed, group, names), _hard_links(edit.volume, group, names)
            lost = [link for address, link in before.items() if address not in after]
            if lost and after.keys() - before.keys():
                swapping[group] = lost
            elif lost:
                headers.delay(group, Phase.LOSSES)
        for group, lost in swapping.items():
            headers.delay(group, Phase.SWAPS, self._bridge(group, lost) if len(swapping) > 1 else None)

    def _bridge(self, group: int, lost: list[Link]) -> Header:
        """The group's new state with the lost links too, in blocks that last until the commit is over."""
        edit, draft = self.edit, Draft(self.edit, group)
        links = {entry.item.name: entry.item for entry in NamedList(edit.volume, draft.header, LINKS).entries()}
        for link in lost:
            name = link.name
            while name in links:
                name += "~"
            links[name] = link._replace(name=name)
        draft.old = None  # so that the list is built anew, beside the real one
        draft.drop(Kind.LINK, Kind.LINK_INFO, Kind.SYMBOL_TABLE)
        change_list(draft, LINKS, links)
        edit.free(NamedList(edit.volume, draft.header, LINKS).blocks())
        return draft.header


def _hard_links(volume: Volume, group: int, names: set[str]) -> dict[int, Link]:
    links = NamedList(volume, read_header(volume, group), LINKS)
    return {link.address: link for link in map(links.find, sorted(names)) if link and link.kind == HARD}
