"""DBCV (Moulavi, Jaskowiak, Campello, Zimek and Sander 2014), over trees or over all pairs."""
