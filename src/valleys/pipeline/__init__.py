"""The one road from data to clusters: ``Settings`` go into ``fit``, and ``Clusters`` come out."""
