"""Users' tables, and saved results."""
