"""Appending: matching new rows to what is stored, and widening that where they don't fit."""
