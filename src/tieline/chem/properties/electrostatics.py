"""Electrostatic potentials of molecules."""

from tieline.chem.properties.definition import Property

PROPERTIES = (
    Property("electrostatic_potential", "V",
             "Potential around a molecule. For a grid, its range beyond 1.2 van der Waals radii", -100, 100),
    Property("isodensity_volume", "m3", "Volume in which the electron density exceeds 0.001 e/bohr3", 1e-30, 1e-24),
)  # fmt: skip
