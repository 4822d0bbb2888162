"""Reading the pickles in pandas' and PyTables' files, without importing or calling anything that they name."""
