"""Changing a table by column, and adding and removing the rows and columns of any table."""
