"""Series of dipole moments."""

from tieline.etl.readers.base import Reader

READER = Reader("dipole_series", 1, lambda file: False, lambda file, options: iter(()))
