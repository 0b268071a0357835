"""The searches on a Dask cluster, whose tasks run the local searches on chunks of the points."""
