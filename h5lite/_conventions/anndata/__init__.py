"""anndata, from version 0.7: the attribute `encoding-type` says what an element is."""
