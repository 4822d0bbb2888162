"""Random calls in nested transactions, beside a model of what they should leave."""

import random
from copy import deepcopy

import h5lite
from h5lite import h5_open


class DroppedError(Exception):
    pass


def cramp(monkeypatch):
    """Have all that a transaction holds in memory written out, and its space reused, at almost every call."""
    for limit in ("lists._MOST_HELD_BYTES", "headers._MOST_HELD_BYTES", "transaction._WORTH_REUSING"):
        monkeypatch.setattr(f"h5lite._edit.{limit}", 2000)
    monkeypatch.setattr("h5lite._edit.global_heap._MOST_HELD_DEPARTURES", 60)


class Model:
    """Two groups of members and attributes, changed at random in nested blocks, some of which fail."""

    def __init__(self, file, seed):
        self.handle, self.rng = h5_open(file), random.Random(seed)
        self.state = {name: ({}, {}) for name in "gh"}
        self.handle.write({"g": {}, "h": {}})

    def value(self):
        rng = self.rng
        if rng.random() < 0.3:
            return ["x" * rng.randrange(300), None]
        return [rng.random()] * rng.choice([2, 2, 2, 90, 600])

    def call(self):
        rng, handle = self.rng, self.handle
        (group, other), name = rng.sample("gh", 2), f"n{rng.randrange(30)}"
        (members, attrs), path, choice = self.state[group], f"{group}/{name}", rng.random()
        if choice < 0.35:
            handle[path] = members[name] = self.value()
        elif choice < 0.65:
            handle[group].attrs[name] = attrs[name] = self.value()
        elif choice < 0.75 and name in attrs:
            del handle[group].attrs[name], attrs[name]
        elif choice < 0.83 and name in members:
            del handle[path], members[name]
        elif choice < 0.9 and name in members and name not in self.state[other][0]:
            handle.move(path, f"{other}/{name}")
            self.state[other][0][name] = members.pop(name)
        elif name in members:
            handle.append(members[name][:2], path)
            members[name] = members[name] + members[name][:2]

    def block(self, depth=0):
        before = deepcopy(self.state)
        try:
            with self.handle.transaction():
                for _ in range(self.rng.randrange(40 >> 2 * depth)):
                    self.block(depth + 1) if depth < 2 and self.rng.random() < 0.1 else self.call()
                if not depth:
                    self.check()
                if self.rng.random() < 0.2 + 0.2 * depth:
                    raise DroppedError
        except DroppedError:
            self.state = before

    def check(self):
        for group, state in self.state.items():
            assert (self.handle.read(group), h5lite.h5_attrs(self.handle, group)) == state
            assert len(self.handle[group]) == len(state[0])
