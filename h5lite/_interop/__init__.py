"""Dask, Arrow, polars and xarray, in both directions. A module is imported only when a value needs it."""
