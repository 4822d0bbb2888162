"""These names are now in `_values/edits.py`."""

from h5lite._values.edits import Change, Verb, Write, child_of, existing, lineage

__all__ = ["Change", "Verb", "Write", "child_of", "existing", "lineage"]
