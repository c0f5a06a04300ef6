"""Results of quantum-chemical calculations."""

from tieline.chem.properties.definition import Property

PROPERTIES = (
    Property("cavity_area", "m2", "Area of a molecule's COSMO cavity", 1e-20, 1e-15),
    Property("cavity_volume", "m3", "Volume of a molecule's COSMO cavity", 1e-30, 1e-24),
)  # fmt: skip
