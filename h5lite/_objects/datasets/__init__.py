"""A dataset's elements: reading any selection, and writing chunks."""
