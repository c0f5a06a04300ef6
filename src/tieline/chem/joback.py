"""Joback and Reid's group-contribution estimates (Chem. Eng. Commun. 57, 233, 1987), in SI units."""

from collections import Counter
from functools import cache
from typing import Any, NamedTuple

from rdkit import Chem

from tieline.chem.structure import parse_smiles
from tieline.errors import TielineError


class NoEstimate(TielineError):
    """The method does not apply to the molecule. The message says which atoms or group are at fault."""


class Group(NamedTuple):
    name: str
    smarts: str
    # Contributions in the paper's units: K, bar, cm3/mol and kJ/mol. None where it gives none.
    tc: float | None
    pc: float | None
    vc: float | None
    tb: float | None
    tm: float | None
    hfus: float | None
    hvap: float | None


# Groups of several atoms come first, and claim their atoms before smaller groups can.
# fmt: off
GROUPS = (
    Group("-COOH", "[CX3+0](=[OX1])[OX2H]", 0.0791, 0.0077, 89, 169.09, 155.5, 11.051, 19.537),
    Group("-COO-", "[#6X3+0](=[OX1])[#8X2H0]", 0.0481, 0.0005, 82, 81.1, 53.6, 6.959, 9.633),
    Group("-NO2", "[NX3+](=[OX1])[OX1-]", 0.0437, 0.0064, 91, 152.54, 127.24, 9.679, 16.738),
    Group("-CN", "[CX2H0+0]#[NX1+0]", 0.0496, -0.0101, 91, 125.66, 59.89, 2.414, 12.851),
    Group("O=CH-", "[CX3H1+0]=[OX1]", 0.0379, 0.003, 82, 72.24, 36.9, 3.197, 9.093),
    Group(">C=O", "[CX3H0+0;!R]=[OX1]", 0.038, 0.0031, 62, 76.75, 61.2, 4.189, 8.972),
    Group("ring >C=O", "[#6X3H0+0;R]=[OX1]", 0.0284, 0.0028, 55, 94.97, 75.97, 0.0, 6.645),
    Group("-CH3", "[CX4H3]", 0.0141, -0.0012, 65, 23.58, -5.1, 0.908, 2.373),
    Group("-CH2-", "[CX4H2;!R]", 0.0189, 0.0, 56, 22.88, 11.27, 2.59, 2.226),
    Group(">CH-", "[CX4H1;!R]", 0.0164, 0.002, 41, 21.74, 12.64, 0.749, 1.691),
    Group(">C<", "[CX4H0;!R]", 0.0067, 0.0043, 27, 18.25, 46.43, -1.46, 0.636),
    Group("=CH2", "[CX3H2]", 0.0113, -0.0028, 56, 18.18, -4.32, -0.473, 1.724),
    Group("=CH-", "[CX3H1;!R]", 0.0129, -0.0006, 46, 24.96, 8.73, 2.691, 2.205),
    Group("=C<", "[CX3H0;!R]", 0.0117, 0.0011, 38, 24.14, 11.14, 3.063, 2.138),
    Group("=C=", "[$([CX2H0](=*)=*)]", 0.0026, 0.0028, 36, 26.15, 17.78, 4.72, 2.661),
    Group("#CH", "[$([CX2H1]#C)]", 0.0027, -0.0008, 46, 9.2, -11.18, 2.322, 1.155),
    Group("#C-", "[$([CX2H0]#C)]", 0.002, 0.0016, 37, 27.38, 64.32, 4.151, 3.302),
    Group("ring -CH2-", "[CX4H2;R]", 0.01, 0.0025, 48, 27.15, 7.75, 0.49, 2.398),
    Group("ring >CH-", "[CX4H1;R]", 0.0122, 0.0004, 38, 21.78, 19.88, 3.243, 1.942),
    Group("ring >C<", "[CX4H0;R]", 0.0042, 0.0061, 27, 21.32, 60.15, -1.373, 0.644),
    Group("ring =CH-", "[#6X3H1;R]", 0.0082, 0.0011, 41, 26.73, 8.13, 1.101, 2.544),
    Group("ring =C<", "[#6X3H0;R]", 0.0143, 0.0008, 32, 31.01, 37.02, 2.394, 3.059),
    Group("-F", "[FX1H0]", 0.0111, -0.0057, 27, -0.03, -15.78, 1.398, -0.67),
    Group("-Cl", "[ClX1H0]", 0.0105, -0.0049, 58, 38.13, 13.55, 2.515, 4.532),
    Group("-Br", "[BrX1H0]", 0.0133, 0.0057, 71, 66.86, 43.43, 3.603, 6.582),
    Group("-I", "[IX1H0]", 0.0068, -0.0034, 97, 93.84, 41.69, 2.724, 9.52),
    Group("phenol -OH", "[OX2H1;$(Oa)]", 0.024, 0.0184, -25, 76.34, 82.83, 4.49, 12.499),
    Group("alcohol -OH", "[OX2H1]", 0.0741, 0.0112, 28, 92.88, 44.45, 2.406, 16.826),
    Group("-O-", "[OX2H0;!R]", 0.0168, 0.0015, 18, 22.42, 22.23, 1.188, 2.41),
    Group("ring -O-", "[#8X2H0;R]", 0.0098, 0.0048, 13, 31.22, 23.05, 5.879, 4.682),
    Group("=O", "[OX1;$(O=[#6,#7])]", 0.0143, 0.0101, 36, -10.5, 2.08, 3.624, 5.909),
    Group("-NH2", "[NX3H2]", 0.0243, 0.0109, 38, 73.23, 66.89, 3.515, 10.788),
    Group(">NH", "[NX3H1;!R]", 0.0295, 0.0077, 35, 50.17, 52.66, 5.099, 6.436),
    Group("ring >NH", "[#7X3H1;R]", 0.013, 0.0114, 29, 52.82, 101.51, 7.49, 6.93),
    Group(">N-", "[NX3H0;!R]", 0.0169, 0.0074, 9, 11.74, 48.84, 4.703, 1.896),
    Group("-N=", "[NX2H0;!R]", 0.0255, -0.0099, None, 74.6, None, None, 3.335),
    Group("ring -N=", "[#7X2H0;R]", 0.0085, 0.0076, 34, 57.55, 68.4, 3.649, 6.528),
    Group("=NH", "[NX2H1]", None, None, None, 83.08, 68.91, None, 12.169),
    Group("-SH", "[SX2H1]", 0.0031, 0.0084, 63, 63.56, 20.09, 2.36, 6.884),
    Group("-S-", "[SX2H0;!R]", 0.0119, 0.0049, 54, 68.78, 34.4, 4.13, 6.817),
    Group("ring -S-", "[#16X2H0;R]", 0.0019, 0.0051, 38, 52.1, 79.93, 1.557, 5.984),
)
# fmt: on

# Property: (column of GROUPS, intercept, factor to SI). Tc and Pc are not linear in their sums.
_LINEAR = {
    "normal_boiling_temperature": ("tb", 198.2, 1.0),
    "melting_temperature": ("tm", 122.5, 1.0),
    "critical_volume": ("vc", 17.5, 1e-6),
    "enthalpy_of_vaporization_at_tb": ("hvap", 15.3, 1e3),
    "enthalpy_of_fusion": ("hfus", -0.88, 1e3),
}


class Fragments(NamedTuple):
    groups: Counter[Group]
    atom_count: int
    """Hydrogens included."""

    def estimate(self, key: str) -> float:
        """The estimate of a catalogue property. Tc starts from the estimated boiling point."""
        if key == "critical_temperature":
            total = self._sum("tc", key)
            denominator = 0.584 + 0.965 * total - total**2
            if denominator <= 0:
                raise NoEstimate("the molecule is too large for Joback's critical temperature equation")
            return self.estimate("normal_boiling_temperature") / denominator
        if key == "critical_pressure":
            root = 0.113 + 0.0032 * self.atom_count - self._sum("pc", key)
            if root <= 0:
                raise NoEstimate("Joback's critical pressure equation has no solution for these groups")
            return 1e5 / root**2
        column, intercept, to_si = _LINEAR[key]
        return (intercept + self._sum(column, key)) * to_si

    def _sum(self, column: str, key: str) -> float:
        total = 0.0
        for group, count in self.groups.items():
            contribution = getattr(group, column)
            if contribution is None:
                raise NoEstimate(f"Joback's method has no {key} contribution for the group {group.name}")
            total += count * contribution
        return total


@cache
def _patterns() -> list[tuple[Group, Any]]:
    return [(group, Chem.MolFromSmarts(group.smarts)) for group in GROUPS]


@cache
def _unusual_atom() -> Any:
    # Charges outside a nitro group, and isotopes.
    return Chem.MolFromSmarts("[$([!+0;!$([N+](=O)[O-]);!$([O-][N+]=O)]),!0]")


def fragment(smiles: str) -> Fragments:
    """Split a molecule into groups. Raises NoEstimate unless each atom is in exactly one."""
    molecule = parse_smiles(smiles)
    if molecule is None:
        raise NoEstimate(f"{smiles!r} is not a valid SMILES")
    if "." in smiles:
        raise NoEstimate("Joback's method does not treat salts, solvates or other structures in several parts")
    size = molecule.GetNumAtoms()
    barred = {atom for (atom,) in molecule.GetSubstructMatches(_unusual_atom(), maxMatches=size)}
    barred |= (
        {atom.GetIdx() for atom in molecule.GetAtoms() if atom.GetNumRadicalElectrons()} if "[" in smiles else set()
    )
    free = set(range(size)) - barred
    groups: Counter[Group] = Counter()
    for group, pattern in _patterns():
        if not free:
            break
        for atoms in molecule.GetSubstructMatches(pattern, maxMatches=4 * size):
            if free.issuperset(atoms):
                free.difference_update(atoms)
                groups[group] += 1
    if uncovered := sorted(free | barred):
        atoms = ", ".join(f"{molecule.GetAtomWithIdx(index).GetSymbol()} (atom {index + 1})" for index in uncovered[:8])
        raise NoEstimate(f"no Joback group covers {atoms} of {smiles}")
    return Fragments(groups, molecule.GetNumAtoms(onlyExplicit=False))
