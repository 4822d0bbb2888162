"""Values whose elements are all of one kind: scalars, arrays, lists and Series."""
