"""One array of one kind, as a dataset's elements or a table's column: its writer, its reader and its labels."""
