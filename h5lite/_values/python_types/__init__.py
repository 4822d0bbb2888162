"""One module for each Python type of element. It unpacks an array into cells, and packs cells into that array again.

Packing raises StaleHintError, or the ConversionError of an inexact cast, if the cells can't be what the spec says.
"""
