"""Many requests at once: reading a table of them, and running jobs here or on a Dask cluster."""
