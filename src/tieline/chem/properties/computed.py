"""Results of quantum-chemical calculations and molecular simulations."""

from math import inf

from tieline.chem.properties.definition import Property, at_temperature

PROPERTIES = (
    Property("cavity_area", "m2", "Area of a molecule's COSMO cavity", 1e-20, 1e-15),
    Property("cavity_volume", "m3", "Volume of a molecule's COSMO cavity", 1e-30, 1e-24),
    Property("segment_count", "1", "Number of segments on the surface of a COSMO cavity", 1, 1e6),
    Property("total_energy_in_conductor", "J/mol", "Total energy of a molecule screened by a conductor", -inf, 0),
    Property("total_energy_in_gas", "J/mol", "Total energy of an isolated molecule", -inf, 0),
    Property("geometry_energy", "J/mol", "Electronic energy of one geometry of a set, on that set's own zero"),
    Property("geometry_forces", "N", "Curve of the forces on a geometry's atoms: x, y and z of each atom in turn"),
    Property("geometry_dipole", "C m", "Curve of the x, y and z components of a geometry's dipole moment"),
    Property("conductor_screening_energy", "J/mol",
             "Total energy in a conductor less that in the gas; not a solvation free energy", -1e7, 1e5),
    Property("sigma_profile", "m2", "Curve of cavity area per bin of screening charge density", 0, 1e-15),
    Property("sigma_profile_nhb", "m2", "Part of a sigma profile that forms no hydrogen bonds", 0, 1e-15),
    Property("sigma_profile_oh", "m2", "Part of a sigma profile that forms hydrogen bonds through OH", 0, 1e-15),
    Property("sigma_profile_ot", "m2", "Part of a sigma profile that forms other hydrogen bonds", 0, 1e-15),
    Property("simulation_temperature", "K", "Mean temperature of a simulation", 0, 1e6),
    at_temperature("simulation_pressure", "Pa", "Mean pressure of a simulation", -1e10, 1e13),
    at_temperature("simulation_volume", "m3", "Mean volume of a simulation box", 1e-30, inf),
    at_temperature("potential_energy", "J/mol", "Mean force-field energy per mole of molecules", -inf, inf),
)  # fmt: skip
