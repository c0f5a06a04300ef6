"""Gaussian cube files."""

from tieline.etl.readers.base import Reader

READER = Reader("cube", 1, lambda file: False, lambda file, options: iter(()))
