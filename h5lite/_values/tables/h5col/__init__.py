"""Tables with one dataset for each column, as the HDF Group's draft H5Col (HEP001) lays them out."""
