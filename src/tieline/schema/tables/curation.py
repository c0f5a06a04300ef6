"""Tables of reviews, corrections of identity, and lineage."""
