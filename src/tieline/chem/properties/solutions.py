"""Properties of mixtures, and of a solute or reaction in a solvent."""

from math import inf

from tieline.chem.properties.definition import Property, at_temperature

PROPERTIES = (
    at_temperature("equilibrium_pressure", "Pa", "Pressure at which a mixture's phases coexist", 0, 2e9,
                   "bubble pressure", "total pressure"),
    Property("equilibrium_temperature", "K", "Temperature at which a mixture's phases coexist", 1, 6500, ("pressure",),
             aliases=("bubble temperature",)),
    at_temperature("mole_fraction", "1", "Mole fraction of one component in a phase at equilibrium", 0, 1),
    at_temperature("activity_coefficient", "1", "Activity coefficient of one component", 0, inf),
    at_temperature("mean_ionic_activity_coefficient", "1", "Mean activity coefficient of a salt, by molality", 0, inf),
    at_temperature("henry_constant", "Pa", "A solute's fugacity over its mole fraction, at infinite dilution", 0, inf),
    at_temperature("excess_enthalpy", "J/mol", "Excess molar enthalpy", -1e5, 1e5, "HE", "heat of mixing"),
    at_temperature("excess_gibbs_energy", "J/mol", "Excess molar Gibbs energy", -1e5, 1e5, "GE"),
    at_temperature("excess_volume", "m3/mol", "Excess molar volume", -1e-3, 1e-3, "VE"),
    at_temperature("electrical_conductivity", "S/m", "Electrical conductivity", 0, 1e9),
    at_temperature("molar_conductivity", "S m2/mol", "Electrical conductivity over the solute's concentration", 0, 1,
                   "molar electrical conductivity"),
    Property("aqueous_solubility", "mol/m3", "Solubility in water; near room temperature if none is given", 0, 1e5,
             aliases=("water solubility",)),
    at_temperature("solvation_free_energy", "J/mol", "Gibbs energy of moving a solute from gas to solvent",
                    -5e6, 2e5, "Gsolv"),
    at_temperature("activation_solvation_free_energy", "J/mol",
                    "Solvation free energy of the transition state less that of the reactants", -1e6, 1e6),
    at_temperature("activation_solvation_enthalpy", "J/mol",
                    "Solvation enthalpy of the transition state less that of the reactants", -1e6, 1e6),
)  # fmt: skip
