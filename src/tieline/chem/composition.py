"""Mixture compositions on any basis, as mole fractions."""

from collections.abc import Mapping, Sequence

from tieline.errors import TielineError

# Fractions printed with two decimals may miss 1 by this much.
_SUM_TOLERANCE = 0.0101


class CompositionError(TielineError):
    """The amounts do not describe a mixture."""


def mole_fractions(amounts: Mapping[int, tuple[str, float]], molar_masses: Sequence[float]) -> list[float]:
    """`amounts` has a basis and an amount by component; molar masses are in kg/mol.

    One component may be left out: it takes the balance of fractions, or is the solvent of molalities.
    """
    bases = {basis for basis, _ in amounts.values()}
    if len(bases) > 1:
        raise CompositionError(f"the composition mixes {' and '.join(sorted(bases))}")
    (basis,) = bases
    given = {component: amount for component, (_, amount) in amounts.items()}
    missing = [component for component in range(len(molar_masses)) if component not in given]
    if not all(0 <= amount < float("inf") for amount in given.values()):
        raise CompositionError(f"a {basis} is negative or not a number")
    if len(missing) > 1 or (basis == "molality" and not missing):
        raise CompositionError(f"a {basis} is needed for every component but one")
    total = sum(given.values())
    if basis == "molality":
        given[missing[0]] = 1 / molar_masses[missing[0]]
    elif missing and total <= 1 + 1e-9:
        given[missing[0]] = max(0.0, 1 - total)
    elif missing or abs(total - 1) > _SUM_TOLERANCE:
        raise CompositionError(f"the {basis}s add up to {total:.6g}, not 1")
    moles = [given[i] / (mass if basis == "mass_fraction" else 1) for i, mass in enumerate(molar_masses)]
    return [float(f"{amount / sum(moles):.13g}") for amount in moles]
