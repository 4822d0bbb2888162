"""PyTables: the attribute `CLASS` says what a dataset is."""
