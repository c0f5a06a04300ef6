"""What people decide: the status of values and sources, corrections, merges, and the structures of identifiers."""
