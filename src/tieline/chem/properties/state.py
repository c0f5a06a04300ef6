"""Properties of a substance at a stated temperature or pressure."""

from math import inf

from tieline.chem.properties.definition import Property, at_temperature, in_phase

PROPERTIES = (
    Property("boiling_temperature", "K", "Boiling temperature at a stated pressure", 1, 6500, ("pressure",),
             aliases=("Tsat", "saturation temperature")),
    at_temperature("vapor_pressure", "Pa", "Saturation pressure of a pure liquid", 0, 2e9,
                    "Psat", "Pvap", "vp", "saturation pressure"),
    at_temperature("enthalpy_of_vaporization", "J/mol", "Enthalpy of vaporization at a stated temperature", 0, 1e6,
                    "Hvap", "heat of vaporization", "latent heat"),
    at_temperature("enthalpy_of_sublimation", "J/mol", "Enthalpy of sublimation", 0, 2e6,
                    "Hsub", "heat of sublimation"),
    at_temperature("density", "kg/m3", "Mass density", 0, 23000, "rho", "mass density", "molar density"),
    at_temperature("saturated_liquid_density", "kg/m3", "Density of the liquid at saturation", 10, 23000),
    at_temperature("saturated_vapor_density", "kg/m3", "Density of the vapour at saturation", 0, 7000),
    at_temperature("viscosity", "Pa s", "Dynamic viscosity", 1e-7, 1e13, "eta", "dynamic viscosity"),
    at_temperature("surface_tension", "N/m", "Tension between the liquid and its vapour or air", 0, 4),
    at_temperature("thermal_conductivity", "W/(m K)", "Thermal conductivity", 0, 1e5),
    at_temperature("speed_of_sound", "m/s", "Speed of sound", 0, 2e4, "sound speed"),
    at_temperature("refractive_index", "1", "Refractive index at the sodium D line", 1, 4.5, "nD", "RI"),
    at_temperature("isobaric_heat_capacity", "J/(mol K)", "Heat capacity at constant pressure", 0, inf,
                    "Cp", "heat capacity"),
    at_temperature("isochoric_heat_capacity", "J/(mol K)", "Heat capacity at constant volume", 0, inf, "Cv"),
    at_temperature("enthalpy", "J/mol", "Enthalpy on the value's reference state", -inf, inf),
    at_temperature("entropy", "J/(mol K)", "Entropy on the value's reference state", -inf, inf),
    at_temperature("internal_energy", "J/mol", "Internal energy on the value's reference state", -inf, inf),
    in_phase("enthalpy_of_formation", "J/mol", "Standard enthalpy of formation from the elements", -2e7, 5e6,
              "Hf", "heat of formation"),
    in_phase("gibbs_energy_of_formation", "J/mol", "Standard Gibbs energy of formation from the elements",
              -2e7, 5e6, "Gf"),
    in_phase("standard_entropy", "J/(mol K)", "Third-law entropy in the standard state", 0, 5000, "S0"),
)  # fmt: skip
