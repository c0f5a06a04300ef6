"""Rates and barriers of reactions, and descriptors of solvents."""

from math import inf

from tieline.chem.properties.definition import Property, at_temperature

_IN_SOLVENT = (
    at_temperature("activation_solvation_free_energy", "J/mol",
                   "Solvation free energy of the transition state less that of the reactants", -1e6, 1e6,
                   "ddGsolv", "ΔΔGsolv", "solvation free energy of activation"),
    at_temperature("activation_solvation_enthalpy", "J/mol",
                   "Solvation enthalpy of the transition state less that of the reactants", -1e6, 1e6,
                   "ddHsolv", "ΔΔHsolv", "solvation enthalpy of activation"),
    at_temperature("transition_state_solvation_free_energy", "J/mol",
                   "Gibbs energy of moving a reaction's transition state from gas to solvent", -5e6, 2e5,
                   "Gsolv TS", "TS Gsolv"),
    at_temperature("transition_state_solvation_enthalpy", "J/mol",
                   "Enthalpy of moving a reaction's transition state from gas to solvent", -5e6, 2e5,
                   "Hsolv TS", "TS Hsolv"),
    at_temperature("relative_rate_constant", "1", "Rate constant over that in a reference solvent", 0, inf,
                   "k rel", "relative rate"),
)  # fmt: skip
# The upper limits are those of a bond's vibration and of collisions between ions in a gas.
_RATES = (
    at_temperature("first_order_rate_constant", "1/s", "Rate constant of a first-order reaction", 0, 1e15),
    at_temperature("second_order_rate_constant", "m3/(mol s)", "Rate constant of a second-order reaction", 0, 1e12),
    at_temperature("third_order_rate_constant", "m6/(mol2 s)", "Rate constant of a third-order reaction", 0, inf),
)
_BARRIERS = (
    Property("barrier_height", "J/mol", "Energy of the transition state less that of the reactants", -1e6, 2e6,
             aliases=("barrier", "reaction barrier")),
    Property("activation_energy", "J/mol", "Activation energy of the Arrhenius equation", -2e5, 2e6, aliases=("Ea",)),
    at_temperature("activation_free_energy", "J/mol", "Gibbs energy of activation", -2e5, 2e6,
                   "dG act", "ΔG act", "gibbs energy of activation", "free energy of activation"),
    at_temperature("activation_enthalpy", "J/mol", "Enthalpy of activation", -2e5, 2e6,
                   "dH act", "ΔH act", "enthalpy of activation"),
)  # fmt: skip
_DESCRIPTORS = (
    Property("abraham_e", "1", "Abraham's excess molar refraction E of the molecule as a solute", -3, 20),
    Property("abraham_s", "1", "Abraham's dipolarity and polarizability S of the molecule as a solute", -3, 20),
    Property("abraham_a", "1", "Abraham's hydrogen-bond acidity A of the molecule as a solute", -0.1, 20),
    Property("abraham_b", "1", "Abraham's hydrogen-bond basicity B of the molecule as a solute", -0.1, 20),
    Property("abraham_l", "1", "Abraham's L: log10 of the partition coefficient from gas to hexadecane", -3, 100),
    Property("abraham_v", "1", "Abraham's V: the McGowan volume over 100 cm3/mol", 0, 50),
    Property("protic", "1", "1 for a solvent that donates hydrogen bonds, else 0", 0, 1),
)

PROPERTIES = (*_IN_SOLVENT, *_RATES, *_BARRIERS, *_DESCRIPTORS)

RATE_CONSTANTS = tuple(entry.key for entry in _RATES)
"""By order, from the first."""
NEEDS_SOLVENT = frozenset(entry.key for entry in _IN_SOLVENT)
OF_REACTIONS = frozenset(entry.key for entry in (*_IN_SOLVENT, *_RATES, *_BARRIERS))
NEEDS_STANDARD_STATE = frozenset(
    f"{whose}solvation_{what}"
    for whose in ("", "activation_", "transition_state_")
    for what in ("free_energy", "enthalpy")
)
STATELESS = frozenset(entry.key for entry in _DESCRIPTORS)
SOLVENT_DESCRIPTORS = ("relative_permittivity", *(entry.key for entry in _DESCRIPTORS))
