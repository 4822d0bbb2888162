"""pandas' `to_hdf`: a group with the attribute `pandas_type` is one DataFrame or Series."""
