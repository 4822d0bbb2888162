"""netCDF-4."""
