"""The `_h5lite` hint as frozen records. This is the only code that parses or writes its JSON."""
