"""Changing which objects a file holds: create, merge, link, move, copy and remove."""
