"""The version registry, and one folder per model family."""
