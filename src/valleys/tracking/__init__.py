"""Following clusters from earlier rows to later ones. docs/lasting.md explains the rules."""
