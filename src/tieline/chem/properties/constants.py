"""Properties with one true value per molecule."""

from tieline.chem.properties.definition import constant

PROPERTIES = (
    constant("normal_boiling_temperature", "K", "Boiling temperature at 101325 Pa", 3, 6500,
              "Tb", "bp", "nbp", "Tnbp", "Tboil", "boiling point", "normal boiling point"),
    constant("melting_temperature", "K", "Melting temperature", 0.5, 5000,
              "Tm", "mp", "Tfus", "melting point", "freezing point", "normal melting temperature"),
    constant("critical_temperature", "K", "Temperature of the vapour-liquid critical point", 3, 25000,
              "Tc", "Tcrit"),
    constant("critical_pressure", "Pa", "Pressure of the vapour-liquid critical point", 1e5, 2e9,
              "Pc", "Pcrit"),
    constant("critical_volume", "m3/mol", "Molar volume at the critical point", 2e-5, 1e-2,
              "Vc", "Vcrit", "critical molar volume"),
    constant("critical_density", "kg/m3", "Density at the critical point", 20, 7000, "rhoc", "Dc"),
    constant("enthalpy_of_vaporization_at_tb", "J/mol",
              "Enthalpy of vaporization at the normal boiling temperature", 20, 1e6,
              "HvapTb", "Hvap at Tb", "heat of vaporization at Tb"),
    constant("enthalpy_of_fusion", "J/mol", "Enthalpy of fusion at the melting temperature", 5, 1e6,
              "Hfus", "heat of fusion", "enthalpy of melting"),
    constant("triple_point_temperature", "K", "Temperature of the solid-liquid-vapour triple point", 1, 5000,
              "Tt", "Ttp", "Ttriple", "triple point"),
    constant("triple_point_pressure", "Pa", "Pressure of the solid-liquid-vapour triple point", 0, 2e7,
              "Ptp", "Ptriple"),
    constant("acentric_factor", "1", "Pitzer's acentric factor", -0.5, 3, "omega"),
    constant("dipole_moment", "C m", "Electric dipole moment in the gas", 0, 1e-28, "dipole"),
    constant("log_octanol_water_partition", "1", "Decimal logarithm of the octanol-water partition coefficient",
              -8, 20, "logP", "logKow"),
    constant("global_warming_potential_100", "1", "Warming potential over 100 years; the source names the report",
              0, 5e4, "GWP100"),
)  # fmt: skip
