"""Measured spectra."""

from tieline.etl.readers.base import Reader

READER = Reader("spectrum", 1, lambda file: False, lambda file, options: iter(()))
