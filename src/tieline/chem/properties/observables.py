"""Structure and spectra."""

from tieline.chem.properties.definition import Property

PROPERTIES: tuple[Property, ...] = ()
