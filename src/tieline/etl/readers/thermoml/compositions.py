"""The composition of a phase, from ThermoML's many ways to state one."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tieline.chem.claims import Claim
from tieline.chem.formulas import element_counts
from tieline.etl.batch import Basis


class Ratio(NamedTuple):
    """A measure of composition: the amount or mass of one component over that of the solution or the solvent."""

    of_mass: bool
    per_mass: bool
    per_solvent: bool
    basis: Basis | None = None


RATIOS = {
    "mole fraction": Ratio(False, False, False, "mole_fraction"),
    "azeotropic composition: mole fraction": Ratio(False, False, False, "mole_fraction"),
    "mass fraction": Ratio(True, True, False, "mass_fraction"),
    "molality": Ratio(False, True, True, "molality"),
    "ratio of amount of solute to mass of solution": Ratio(False, True, False),
    "amount ratio of solute to solvent": Ratio(False, False, True),
    "mass ratio of solute to solvent": Ratio(True, True, True),
    "solvent: mole fraction": Ratio(False, False, True),
    "solvent: mass fraction": Ratio(True, True, True),
    "solvent: ratio of amount of component to mass of solvent": Ratio(False, True, True),
    "solvent: molality": Ratio(False, True, True),
    "solvent: amount ratio of component to other component of binary solvent": Ratio(False, False, True),
    "solvent: mass ratio of component to other component of binary solvent": Ratio(True, True, True),
}


class Share(NamedTuple):
    name: str
    """A key of RATIOS."""
    component: int
    solvent: tuple[int, ...]
    """Empty where the file does not list the solvent's components."""
    amount: float


def composition(shares: Sequence[Share], components: Sequence[Claim]) -> tuple[Basis, dict[int, float]] | None:
    """Amounts by component on one basis, or None if the shares do not fix the composition."""
    amounts = {share.component: share.amount for share in shares}
    bases = {RATIOS[share.name].basis for share in shares}
    if len(bases) == 1 and (basis := bases.pop()) and len(amounts) >= len(components) - 1:
        rest = set(range(len(components))) - set(amounts)
        if basis != "molality" or (rest and all(set(share.solvent) <= rest for share in shares)):
            return basis, amounts
    if len(shares) < len(components) - 1:
        return None
    fractions = _solve(shares, components)
    return None if fractions is None else ("mole_fraction", dict(enumerate(fractions.tolist())))


def _solve(shares: Sequence[Share], components: Sequence[Claim]) -> NDArray[np.float64] | None:
    """Each share is one linear equation in the mole fractions, and their sum is another."""
    everything = range(len(components))
    ones, masses = np.ones(len(components)), np.array([_molar_mass(claim) for claim in components])
    solutes = {share.component for share in shares if not share.name.startswith("solvent:")}
    equations = []
    for share in shares:
        ratio = RATIOS[share.name]
        whole = set(share.solvent or set(everything) - solutes) if ratio.per_solvent else set(everything)
        if share.name == "solvent: molality" or "other component" in share.name:
            whole.discard(share.component)
        equation = np.where([i in whole for i in everything], -share.amount * (masses if ratio.per_mass else ones), 0)
        equation[share.component] += masses[share.component] if ratio.of_mass else 1
        equations.append(equation)
    matrix, target = np.array([*equations, ones]), np.array([0.0] * len(shares) + [1.0])
    if not np.isfinite(matrix).all():
        return None
    fractions, _, rank, _ = np.linalg.lstsq(matrix, target, rcond=None)
    if rank < len(components) or fractions.min() < -1e-12 or not np.allclose(matrix @ fractions, target, atol=1e-3):
        return None
    return np.round(fractions / fractions.sum(), 14).clip(0, 1)


@lru_cache(maxsize=256)
def _molar_mass(claim: Claim) -> float:
    """In kg/mol, from the file's formula. NaN if there is none that can be read."""
    from chemicals.elements import molecular_weight

    counts = element_counts(claim.formula or "")
    # The counts take deuterium for hydrogen.
    is_labelled = re.search(r"\[|[DT](?![a-z])", claim.formula or "")
    return molecular_weight(counts) / 1000 if counts and not is_labelled else np.nan
