"""A rollback puts dicts and arrays back as they were, however savepoints are nested."""

import random
from copy import deepcopy

import numpy as np

from h5lite._edit.undo import Undo


def test_any_sequence_of_changes_and_savepoints_agrees_with_copies():
    rng = random.Random(0)
    for _ in range(300):
        undo, held, saved = Undo(), {}, []
        for step in range(60):
            key, choice = (
                rng.randrange(2),
                rng.choice(["put", "pop", "again", "set", "set", "set", "begin", "begin", "end"]),
            )
            if choice == "put":
                undo.put(held, key, np.full(3, step))
            elif choice == "pop":
                undo.pop(held, key)
            elif choice == "again" and key in held:
                undo.put(held, key, held[key])
            elif choice == "set" and key in held:
                undo.keep(held, key, index := rng.randrange(3))
                held[key][index] = step
            elif choice == "begin" and len(saved) < 4:
                undo.begin()
                saved.append(deepcopy(held))
            elif saved and rng.random() < 0.5:
                undo.end()
                saved.pop()
            elif saved:
                undo.roll_back()
                np.testing.assert_equal(held, saved.pop())
