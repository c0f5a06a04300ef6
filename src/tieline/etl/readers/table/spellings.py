"""The words of table headings, beyond the catalogue's own aliases."""

import re
from collections.abc import Iterable
from functools import lru_cache

from tieline.chem.properties import Property
from tieline.chem.properties.kinetics import RATE_CONSTANTS
from tieline.chem.vocabulary import Phase

IDENTITIES = {
    "smiles": "canonical smiles, isomeric smiles, pubchem smiles, structure smiles, smiles string, smiles code, smi",
    "inchi": "standard inchi, std inchi, structure inchi, inchi string",
    "inchikey": "standard inchikey, std inchikey",
    "cas": "cas no, cas nr, cas number, cas rn, cas reg no, cas registry number, cas registry no, cas id",
    "name": "chemical name, iupac name, common name, substance name, molecule name, fluid name, compound name",
    "formula": "mol form, mol formula, molecular formula, chemical formula",
    "molar_mass": "mol wt, mw, mol weight, molecular weight, molar weight, molecular mass, mr",
    "identifier": "molecule",
}
LOOSE_NAMES = "compound, component, substance, chemical, fluid, species, solute, refrigerant, refrigerant number"
"""These give way to a column that is plainly headed as the name."""
SOLVENTS = {
    "solvent_smiles": "smiles solvent",
    "solvent": "solvent name",
    "cosolvent_smiles": "smiles cosolvent",
    "cosolvent": "cosolvent name",
    "cosolvent_mole_fraction": "x cosolvent, mole fraction cosolvent",
}
ANY_ORDER = ("rateconstant", "ratecoefficient")
CHUNG_GREEN = ("ddgsolv", "ddhsolv")
"""The columns of Chung and Green's data sets, which are COSMO-RS results in kcal/mol at 298 K."""
CONDITIONS = {"temperature": "t, temp", "pressure": "p, press, pres"}
AMOUNTS = {
    "x": "mole fraction, mol fraction, molar fraction, mole frac, mol frac",
    "y": "",
    "z": "",
    "mass_fraction": "w, weight fraction, mass frac, wt fraction, wt frac",
    "molality": "",
    "molarity": "concentration, conc, molar concentration",
}
DESCRIPTORS = {
    "property": "property name, property key, quantity",
    "unit": "",
    "phase": "state, physical state",
    "qualifier": "",
    "value_max": "",
    "origin": "",
    "method": "",
    "reference_state": "",
    "standard_state": "",
    "status": "",
    "solvent_id": "",
    "reaction_id": "",
    "reference_solvent_smiles": "",
    "reference_solvent": "reference solvent name",
}
_OTHERS = {
    "value": "",
    "uncertainty": "",
    "expanded_uncertainty": "",
    "reaction_smiles": "rxn smiles, mapped rxn, mapped reaction, mapped rxn smiles, mapped reaction smiles",
    "in_domain": "",
    "normal_boiling_temperature": "tbp, b pt, boiling temp, boiling pt",
    "melting_temperature": "tmp, tmelt, m pt, melting temp, melting pt",
    "critical_temperature": "critical temp",
    "density": "den, dens",
    "viscosity": "visc",
    "relative_permittivity": "dielectric",
    "enthalpy_of_vaporization": "hv, vaporization enthalpy",
    "refractive_index": "index of refraction",
    "mean_ionic_activity_coefficient": "mean activity coefficient",
}
# The unit tells which is meant.
SYMBOLS: dict[str, tuple[str, ...]] = {
    "gamma": ("surface_tension", "activity_coefficient"),
    "sigma": ("surface_tension", "electrical_conductivity"),
    "kappa": ("electrical_conductivity", "thermal_conductivity"),
    "lambda": ("thermal_conductivity", "molar_conductivity"),
    "mu": ("viscosity", "dipole_moment"),
    "conductivity": ("electrical_conductivity", "thermal_conductivity"),
    "concentration": ("molarity", "molality"),
    **dict.fromkeys(ANY_ORDER, RATE_CONSTANTS),
}
# Without a unit that fits, these are not taken for anything.
LETTERS = {
    "c": ("molarity", "speed_of_sound"),
    "d": ("density",),
    "k": ("thermal_conductivity",),
    "m": ("molality", "molar_mass"),
    "u": ("speed_of_sound",),
    "w": ("speed_of_sound",),
}
ROLE_UNITS = {
    "temperature": "K", "pressure": "Pa", "molar_mass": "g/mol", "molality": "mol/kg", "molarity": "mol/m3",
    "x": "1", "y": "1", "z": "1", "mass_fraction": "1", "cosolvent_mole_fraction": "1",
}  # fmt: skip
_PHASES: dict[Phase, str] = {
    "liquid": "l, liq",
    "gas": "g, v, vap, vapor, gaseous",
    "solid": "s, cr, cry, crystal",
    "ideal_gas": "ig",
    "supercritical": "sc",
    "liquid_2": "",
    "overall": "",
}
_GREEK = str.maketrans(
    {"ρ": "rho", "ϱ": "rho", "η": "eta", "γ": "gamma", "σ": "sigma", "κ": "kappa", "λ": "lambda", "μ": "mu",
     "ω": "omega", "δ": "delta", "∆": "delta"}
)  # fmt: skip


@lru_cache(maxsize=10_000)
def squeezed(name: str) -> str:
    """A name without its case, punctuation and spelling variants: "ΔvapH°" and "delta_Hvap" are both "hvap"."""
    name = re.sub(r"^s\^?°", "s0", name.lower()).translate(_GREEK).replace("vapour", "vapor").replace("isat", "izat")
    name = re.sub(r"[\W_]", "", name)
    name = re.sub(r"^(?:delta|d)?(vap|fus|sub|solv|f)([hg])m?", r"\2\1", name)
    return re.sub(r"^(?:delta|d)(?=[hg](?:v|fus|sub|solv|f))", "", name)


def _by_spelling(table: dict[str, str]) -> dict[str, str]:
    return {squeezed(word): key for key, words in table.items() for word in (key, *words.split(", ")) if word}


PHASES: dict[str, Phase] = _by_spelling(_PHASES)  # type: ignore[arg-type, assignment]
ROLES = _by_spelling(IDENTITIES | SOLVENTS | CONDITIONS | AMOUNTS | DESCRIPTORS | _OTHERS)
LOOSE = _by_spelling({"name": LOOSE_NAMES})


def property_names(properties: Iterable[Property]) -> dict[str, str]:
    """Each spelling with its key. A key wins over another property's alias."""
    entries = list(properties)
    aliases = {squeezed(alias): entry.key for entry in entries for alias in entry.aliases}
    return aliases | {squeezed(entry.key): entry.key for entry in entries}
