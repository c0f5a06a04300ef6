"""Products of constants that vary little from one substance to another."""

from collections.abc import Mapping
from math import log
from typing import NamedTuple

from tieline.chem.physical_constants import GAS_CONSTANT

TB, TC = "normal_boiling_temperature", "critical_temperature"
# Helium and hydrogen follow none of the rules of ordinary fluids.
_QUANTUM_BELOW_K = 40


class Relation(NamedTuple):
    rule: str
    label: str
    unit: str
    powers: Mapping[str, int]
    usual: float
    spread: float
    """Of its logarithm, where no fit to structure says better."""
    factor: float = 1.0
    molar_mass_power: int = 0

    def log_value(self, values: Mapping[str, float], molar_mass_g_mol: float) -> float:
        product = sum(power * log(values[key]) for key, power in self.powers.items())
        return log(self.factor) + self.molar_mass_power * log(molar_mass_g_mol / 1000) + product

    def applies(self, values: Mapping[str, float], molar_mass_g_mol: float) -> bool:
        is_quantum = molar_mass_g_mol < 6.1 and min(values.get(TB, 1e9), values.get(TC, 1e9)) < _QUANTUM_BELOW_K
        return not is_quantum and all(values.get(key, 0) > 0 for key in self.powers)


# fmt: off
RELATIONS = (
    Relation("boiling_critical_ratio", "Tb/Tc", "", {TB: 1, TC: -1}, 0.68, 0.08),
    Relation("critical_compressibility", "the critical compressibility factor", "",
             {"critical_pressure": 1, "critical_volume": 1, TC: -1}, 0.258, 0.08, 1 / GAS_CONSTANT),
    Relation("vaporization_entropy", "the entropy of vaporization", " J/(mol K)",
             {"enthalpy_of_vaporization_at_tb": 1, TB: -1}, 90, 0.11),
    Relation("fusion_entropy", "the entropy of fusion", " J/(mol K)",
             {"enthalpy_of_fusion": 1, "melting_temperature": -1}, 40, 0.7),
    Relation("triple_point", "the melting over the triple-point temperature", "",
             {"melting_temperature": 1, "triple_point_temperature": -1}, 1, 0.01),
    Relation("critical_density", "critical density times volume over molar mass", "",
             {"critical_density": 1, "critical_volume": 1}, 1, 0.03, molar_mass_power=-1),
)
# fmt: on
