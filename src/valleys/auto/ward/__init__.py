"""The default rule for rows that were laid out: small valleys, joined. See docs/embeddings.md."""
