"""The structure-gp model: any constant from structure alone, and saturation curves from the constants."""

from tieline.models.families import FamilyModel
from tieline.models.family import Curves, Family
from tieline.models.gcgp.options import PROPERTIES
from tieline.models.structure_gp import saturation
from tieline.models.structure_gp.constants import TB, estimate_constant, fit_constant
from tieline.models.structure_gp.molecules import Molecules

# The boiling point has five times their data, and tells much of each.
_FOLLOW_BOILING = ("critical_temperature", "critical_pressure", "enthalpy_of_vaporization_at_tb")

MODEL = FamilyModel(
    Family(
        name="structure-gp",
        properties=PROPERTIES,
        minimum_molecules=20,
        revision=2,
        features=Molecules.of,
        fit=fit_constant,
        estimate=estimate_constant,
        builds_on=dict.fromkeys(_FOLLOW_BOILING, (TB,)),
        curves=Curves(saturation.PROPERTIES, saturation.CONSTANTS, saturation.fit_curves, saturation.estimate_curve),
    )
)
