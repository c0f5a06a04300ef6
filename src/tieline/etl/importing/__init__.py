"""Merging a bundle into a store: matching its rows by content, and replaying the revisions of those that are new."""
