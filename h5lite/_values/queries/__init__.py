"""Conditions on the rows of a table: parsing them, and finding the rows that meet them."""
