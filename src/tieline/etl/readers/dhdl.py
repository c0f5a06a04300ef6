"""GROMACS free-energy series."""

from tieline.etl.readers.base import Reader

READER = Reader("dhdl", 1, lambda file: False, lambda file, options: iter(()))
