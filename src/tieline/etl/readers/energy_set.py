"""Geometries with energies, forces and dipoles."""

from tieline.etl.readers.base import Reader

READER = Reader("energy_set", 1, lambda file: False, lambda file, options: iter(()))
