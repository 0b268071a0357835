"""The ways to find neighbours and edges, behind one interface."""
