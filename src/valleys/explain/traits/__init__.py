"""What can set a cluster apart, with a module for each kind of column."""
