"""Rates and barriers of reactions."""

from tieline.chem.properties.definition import Property

PROPERTIES: tuple[Property, ...] = ()
