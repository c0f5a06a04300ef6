"""From batches to one revision of the store: identify, stage on disk, find duplicates, write."""
