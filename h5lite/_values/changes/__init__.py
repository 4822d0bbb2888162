"""Appending, assigning and resizing: matching new values to what is stored, and widening that where they don't fit."""
