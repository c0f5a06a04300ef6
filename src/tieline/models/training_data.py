"""What every model trains on, and how it is split."""

import hashlib
from collections.abc import Collection, Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdMolHash

from tieline.chem.structure import connectivity, parse_smiles
from tieline.warehouse.snapshot import Snapshot

TEST_SHARE = 0.2

# Experimental values where a molecule has any, else reference ones. Estimates never train or score a model.
_ROWS = """
    SELECT measurement_id, inchikey, property, CASE WHEN NOT is_constant THEN temperature_k END AS temperature_k, value,
        origin, smiles, formula, molar_mass_g_mol AS mass
    FROM measurements JOIN molecule USING (inchikey) JOIN property USING (property)
    WHERE property = $1 AND status = 'accepted' AND qualifier IS NULL AND n_components = 1 AND solvent_id IS NULL
        AND origin IN ('experimental', 'reference') AND (len($2::TEXT[]) = 0 OR list_contains($2::TEXT[], source))
        AND (is_constant OR temperature_k NOTNULL)
    QUALIFY origin = min(origin) OVER (PARTITION BY inchikey)
    ORDER BY measurement_id"""


def usable_rows(warehouse: Snapshot, key: str, sources: Collection[str] = ()) -> pd.DataFrame:
    """The values of a property of pure substances that may train or score a model."""
    return warehouse.frame(_ROWS, [key, list(sources)])


def targets_of(rows: pd.DataFrame) -> pd.DataFrame:
    """One row per molecule and temperature, with the median of the distinct values, so that copies count once."""
    keys = ["inchikey", "temperature_k"]
    groups = rows.drop_duplicates([*keys, "value"]).groupby(keys, dropna=False, as_index=False)
    return groups.agg({"value": "median", "smiles": "first", "formula": "first", "mass": "first"})


def scaffolds(inchikeys: Collection[str], smiles: Collection[str]) -> list[str]:
    """Each molecule's rings with what links them. For one without rings, its skeleton with all atoms alike."""
    found = {connectivity(key): text for key, text in zip(inchikeys, smiles, strict=True)}
    return [_scaffold(found[connectivity(key)]) for key in inchikeys]


@lru_cache(maxsize=200_000)
def _scaffold(smiles: str) -> str:
    molecule = parse_smiles(smiles)
    Chem.RemoveStereochemistry(molecule)
    if molecule.GetRingInfo().NumRings():
        return Chem.MolToSmiles(Chem.MurckoDecompose(molecule), isomericSmiles=False)
    return rdMolHash.MolHash(molecule, rdMolHash.HashFunction.AnonymousGraph)


def unit_hash(inchikeys: Collection[str], seed: int) -> NDArray[np.float64]:
    """A number from 0 to 1 per molecule, which depends only on its connectivity and the seed.

    So a molecule stays on its side of a split across properties and as the store grows, with its stereoisomers.
    """
    return lots(map(connectivity, inchikeys), seed)


def lots(groups: Iterable[str], seed: int) -> NDArray[np.float64]:
    """A number from 0 to 1 per group, the same in every store."""
    digests = (hashlib.blake2b(f"{seed}:{group}".encode(), digest_size=4).digest() for group in groups)
    return np.array([int.from_bytes(digest) for digest in digests]) / 2**32


def is_held_out(
    inchikeys: Collection[str], seed: int, test: Collection[str] | None, groups: Iterable[str] | None = None
) -> NDArray[np.bool_]:
    """Whatever shares a connectivity with the InChIKeys in `test`, or else a fifth of the groups or connectivities."""
    if test is None:
        return lots(map(connectivity, inchikeys) if groups is None else groups, seed) < TEST_SHARE
    kept_out = set(map(connectivity, test))
    return np.array([connectivity(key) in kept_out for key in inchikeys], dtype=bool)
