"""Values that come piece by piece: Dask's collections, and datasets in files."""
