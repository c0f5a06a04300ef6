"""Electrostatic potentials of molecules."""

from tieline.chem.properties.definition import Property

PROPERTIES: tuple[Property, ...] = ()
