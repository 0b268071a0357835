"""Stand-ins for other packages, each of which replaces the original by one import."""
