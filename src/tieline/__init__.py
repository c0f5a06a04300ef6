"""A property database for chemists and chemical engineers."""
