"""Many recordings, on local processes or a Dask cluster."""
