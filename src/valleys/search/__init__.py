"""The ways to find neighbours, behind one interface."""
