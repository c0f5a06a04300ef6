"""A molecule as descriptors and as counts of substructures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator as fingerprints
from rdkit.Chem import rdMolDescriptors as descriptors
from scipy import sparse

from tieline.chem.structure import parse_smiles
from tieline.parallel import map_chunks

FINGERPRINTS = ("atoms", "neighbours", "environments", "pairs")
COLUMNS = 2**22
_COMMON_ELEMENTS = (6, 7, 8, 9, 17, 35, 53, 16, 15, 14, 5)
_NOBLE_GASES = (2, 10, 18, 36, 54, 86)
_GROUPS = (
    "[OX2H][CX4]", "[OX2H]a", "C(=O)[OX2H]", "[NX3;H1,H2]C=O", "[NX3;H1,H2;!$(NC=O)]", "[nH]", "C#N", "[N+](=O)[O-]",
    "[#6][CX3](=O)[#6,#1]", "[SX3,SX4]=O", "[CH3]", "[CX4H2;!R]", "[CX4H0]", "[D3,D4]", "a", "[R2,R3]",
    "[!+0;!$([N+]=O);!$([O-][N+])]",
)  # fmt: skip


@dataclass(frozen=True)
class StructureFeatures:
    descriptors: NDArray[np.float32]
    counts: tuple[Any, ...]
    """A sparse matrix of ones per fingerprint. The k-th occurrence of a substructure has a column of its own, so a
    dot product gives the sum of the smaller counts."""

    @classmethod
    def of(cls, smiles: Sequence[str]) -> "StructureFeatures":
        return cls.joined(map_chunks(_describe, smiles, 3000))

    @classmethod
    def joined(cls, parts: Sequence["StructureFeatures"]) -> "StructureFeatures":
        stacked = (sparse.vstack(matrices, "csr") for matrices in zip(*(part.counts for part in parts), strict=True))
        return cls(np.vstack([part.descriptors for part in parts]), tuple(stacked))

    def __len__(self) -> int:
        return len(self.descriptors)

    def take(self, rows: Any) -> "StructureFeatures":
        return StructureFeatures(self.descriptors[rows], tuple(matrix[rows] for matrix in self.counts))


@cache
def _tools() -> tuple[list[Any], list[Any]]:
    generators = [fingerprints.GetMorganGenerator(radius=radius) for radius in (0, 1, 2)]
    generators.append(fingerprints.GetAtomPairGenerator(maxDistance=7))
    return generators, [Chem.MolFromSmarts(group) for group in _GROUPS]


def _describe(smiles: Sequence[str]) -> StructureFeatures:
    generators, groups = _tools()
    rows: list[list[float]] = []
    found: list[list[dict[int, int]]] = [[] for _ in generators]
    for text in smiles:
        molecule = parse_smiles(text)
        rows.append(_descriptors(molecule, groups))
        for generator, counts in zip(generators, found, strict=True):
            counts.append(generator.GetSparseCountFingerprint(molecule).GetNonzeroElements())
    table = np.array(rows, dtype=np.float32).reshape(
        len(rows), -1 if rows else len(_descriptors(parse_smiles("C"), groups))
    )
    return StructureFeatures(np.nan_to_num(table, posinf=0, neginf=0), tuple(map(_unary_matrix, found)))


def _descriptors(molecule: Any, groups: Sequence[Any]) -> list[float]:
    size = max(molecule.GetNumAtoms(), 1)
    numbers = [molecule.GetAtomWithIdx(index).GetAtomicNum() for index in range(molecule.GetNumAtoms())]
    elements = [numbers.count(number) for number in _COMMON_ELEMENTS]
    log_p, refractivity = descriptors.CalcCrippenDescriptors(molecule)
    polar_area, mass = descriptors.CalcTPSA(molecule, includeSandP=True), descriptors._CalcMolWt(molecule)
    classes = len(set(Chem.CanonicalRankAtoms(molecule, breakTies=False, includeChirality=False)))
    table = Chem.GetPeriodicTable()
    uncommon = [number for number in numbers if number not in _COMMON_ELEMENTS and number != 1]
    # Where the other elements stand in the periodic table, on average.
    places = [
        (table.GetRow(n) / 3, table.GetNOuterElecs(n) / 4, table.GetRcovalent(n), n in _NOBLE_GASES) for n in uncommon
    ]
    counts = [
        *elements,
        size - sum(elements),
        molecule.GetNumAtoms(onlyExplicit=False) - size,
        descriptors.CalcNumHBD(molecule),
        descriptors.CalcNumHBA(molecule),
        descriptors.CalcNumRotatableBonds(molecule),
        descriptors.CalcNumRings(molecule),
        descriptors.CalcNumAromaticRings(molecule),
        *(len(molecule.GetSubstructMatches(group)) for group in groups),
    ]
    sizes = [
        mass,
        size,
        descriptors.CalcLabuteASA(molecule),
        refractivity,
        descriptors.CalcChi1v(molecule),
        descriptors.CalcChi0n(molecule),
        descriptors.CalcKappa1(molecule),
        descriptors.CalcKappa2(molecule),
        polar_area / 10,
    ]
    ratios = [
        classes / size,
        descriptors.CalcFractionCSP3(molecule),
        log_p / size**0.5,
        polar_area / mass,
        np.log(mass / size),
    ]
    return [
        *np.log1p(np.maximum([*sizes, *counts, len(Chem.GetMolFrags(molecule))], 0)),
        *(c / size for c in counts),
        *ratios,
        *(np.mean(places, axis=0) if places else (0, 0, 0, 0)),
    ]


def _unary_matrix(molecules: Sequence[dict[int, int]]) -> Any:
    keys = np.array([key for counts in molecules for key in counts], dtype=np.uint64)
    counts = np.array([count for counts in molecules for count in counts.values()], dtype=np.int64)
    occurrence = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    mixed = (np.repeat(keys, counts) * np.uint64(1009) + occurrence.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    ends = np.cumsum([0, *(sum(counts.values()) for counts in molecules)])
    columns = (mixed >> np.uint64(64 - (COLUMNS - 1).bit_length())).astype(np.int32)
    matrix = sparse.csr_matrix((np.ones(len(columns), np.float32), columns, ends), (len(molecules), COLUMNS))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
