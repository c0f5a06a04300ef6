"""Everything that a simulation program must know about one molecule.

Units are those of the force-field literature: angstrom, degrees, e, g/mol, and K for epsilon/k and for angle constants.
"""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import combinations, product
from typing import Any, NamedTuple

from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers
from scipy.constants import Avogadro, R, calorie

from tieline.chem.atom_types import types_of_atoms, with_hydrogens
from tieline.errors import TielineError

KJ_MOL_PER_K: float = R / 1000
LJ_14, COULOMB_14 = 0.5, 0.8333
"""The share of each interaction that acts between atoms three bonds apart."""
MOST_ATOMS = 40
_KJ_MOL_PER_MDYN_ANGSTROM = 1e-21 * Avogadro
# Charges printed to a few digits miss zero by about this much.
_ROUNDING_E = 0.01


class AtomType(NamedTuple):
    smarts: str
    sigma: float
    epsilon: float


class Atom(NamedTuple):
    element: str
    type: str
    mass: float
    charge: float
    sigma: float
    epsilon: float
    position: tuple[float, ...]


class Term(NamedTuple):
    """A bond (length), an angle (k, theta0) or a torsion (c0 to c3), as hydrofluorocarbons.toml defines them."""

    atoms: tuple[int, ...]
    values: tuple[float, ...]


@dataclass(frozen=True)
class Topology:
    smiles: str
    atoms: tuple[Atom, ...]
    bonds: tuple[Term, ...]
    angles: tuple[Term, ...]
    torsions: tuple[Term, ...]

    @property
    def molar_mass(self) -> float:
        return sum(atom.mass for atom in self.atoms)


@cache
def _packaged() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("hydrofluorocarbons.toml").read_text("utf-8"))


def _published(smiles: str) -> dict[str, Any]:
    canonical = Chem.CanonSmiles(smiles)
    return next((e for e in _packaged()["molecules"].values() if Chem.CanonSmiles(e["smiles"]) == canonical), {})


def published_charges(smiles: str) -> list[float] | None:
    if not (entry := _published(smiles)):
        return None
    return [entry["charges"][i] for i in with_hydrogens(entry["smiles"]).GetSubstructMatch(with_hydrogens(smiles))]


def _refuse_unsupported(smiles: str) -> None:
    molecule = with_hydrogens(smiles)
    faults = {
        "is not one neutral molecule": len(Chem.GetMolFrags(molecule)) > 1
        or any(atom.GetFormalCharge() or atom.GetNumRadicalElectrons() for atom in molecule.GetAtoms()),
        "has a ring": molecule.GetRingInfo().NumRings(),
        "has a multiple bond": any(bond.GetBondType() != Chem.BondType.SINGLE for bond in molecule.GetBonds()),
        f"has {molecule.GetNumAtoms()} atoms": not 3 <= molecule.GetNumAtoms() <= MOST_ATOMS,
        "has an atom with over four bonds": any(atom.GetDegree() > 4 for atom in molecule.GetAtoms()),
    }
    if fault := next((fault for fault, applies in faults.items() if applies), None):
        raise TielineError(
            f"{smiles} {fault}: there are bonded terms only for neutral, open-chain molecules of 3 to {MOST_ATOMS} "
            "atoms with single bonds. Simulate it with inputs of your own, and ingest the results"
        )


def typed(smiles: str, known: Mapping[str, AtomType]) -> list[str]:
    """The type of each atom of `with_hydrogens(smiles)`. Raises TielineError if the molecule cannot be simulated."""
    _refuse_unsupported(smiles)
    return types_of_atoms(with_hydrogens(smiles), {name: entry.smarts for name, entry in known.items()})


def topology_of(smiles: str, known: Mapping[str, AtomType], charges: Sequence[float]) -> Topology:
    molecule, types = with_hydrogens(smiles), typed(smiles, known)
    if not abs(sum(charges)) <= _ROUNDING_E:
        raise TielineError(f"the charges of {smiles} add up to {sum(charges):.3f} e, and must add up to zero")
    excess = sum(charges) / len(charges)
    if rdDistGeom.EmbedMolecule(molecule, randomSeed=1):
        raise TielineError(f"{smiles} has no geometry; check its stereochemistry")
    atoms = tuple(
        Atom(
            atom.GetSymbol(),
            kind,
            atom.GetMass(),
            round(charge - excess, 10),
            known[kind].sigma,
            known[kind].epsilon,
            tuple(position.round(4).tolist()),
        )
        for atom, kind, charge, position in zip(
            molecule.GetAtoms(), types, charges, molecule.GetConformer().GetPositions(), strict=True
        )
    )
    table = _packaged()["terms"] | _published(smiles).get("terms", {})
    terms = [Term(path, _gaff(molecule, path, table) or _mmff(molecule, path)) for path in _paths(molecule)]
    bonds, angles, torsions = (tuple(term for term in terms if len(term.atoms) == size) for size in (2, 3, 4))
    return Topology(smiles, atoms, bonds, angles, torsions)


def _paths(molecule: Chem.Mol) -> Iterator[tuple[int, ...]]:
    beside = [[other.GetIdx() for other in atom.GetNeighbors()] for atom in molecule.GetAtoms()]
    for centre, others in enumerate(beside):
        yield from ((first, centre, last) for first, last in combinations(others, 2))
    for bond in molecule.GetBonds():
        j, k = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
        yield j, k
        yield from ((i, j, k, m) for i, m in product(beside[j], beside[k]) if i != k and m != j)


def _gaff(molecule: Chem.Mol, path: Sequence[int], table: Mapping[str, list[float]]) -> tuple[float, ...]:
    """Empty where the table lacks the term. It holds for carbons that carry only carbon, hydrogen and fluorine."""
    names = []
    for atom in map(molecule.GetAtomWithIdx, path):
        centre = atom if atom.GetDegree() > 1 else atom.GetNeighbors()[0]
        around = [other.GetSymbol() for other in centre.GetNeighbors()]
        if centre.GetSymbol() != "C" or not set(around) <= {"C", "H", "F"}:
            return ()
        names.append(f"H{around.count('F')}" if atom.GetSymbol() == "H" else atom.GetSymbol())
    return tuple(table.get("-".join(min(names, names[::-1])), ()))


def _mmff(molecule: Chem.Mol, path: Sequence[int]) -> tuple[float, ...]:
    """The harmonic part of a term of MMFF94 (Halgren, J. Comput. Chem. 17, 490)."""
    with rdBase.BlockLogs():
        mmff = rdForceFieldHelpers.MMFFGetMoleculeProperties(molecule)
    if mmff is None:
        raise TielineError(f"neither GAFF's table nor MMFF94 has the bonds of {Chem.MolToSmiles(molecule)}")
    if len(path) == 2:
        return (mmff.GetMMFFBondStretchParams(molecule, *path)[2],)
    if len(path) == 3:
        _, stiffness, rest = mmff.GetMMFFAngleBendParams(molecule, *path)
        return round(stiffness / 2 * _KJ_MOL_PER_MDYN_ANGSTROM / KJ_MOL_PER_K, 1), rest
    _, *barriers = mmff.GetMMFFTorsionParams(molecule, *path) or (0, 0, 0, 0)
    return 0, *(round(barrier / 2 * calorie, 4) for barrier in barriers)
