"""What every model trains on, and how it is split."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tieline.chem.structure import connectivity
from tieline.warehouse.snapshot import Snapshot

TEST_SHARE = 0.2

# Experimental values where a molecule has any, else reference ones. Estimates never train or score a model.
_ROWS = """
    SELECT measurement_id, inchikey, value, origin FROM measurements
    WHERE property = $1 AND status = 'accepted' AND qualifier IS NULL AND n_components = 1 AND solvent_id IS NULL
        AND origin IN ('experimental', 'reference') AND (len($2::TEXT[]) = 0 OR list_contains($2::TEXT[], source))
    QUALIFY origin = min(origin) OVER (PARTITION BY inchikey)
    ORDER BY measurement_id"""


class TrainingData(NamedTuple):
    rows: pd.DataFrame
    """measurement_id, inchikey, value and origin."""
    targets: pd.Series
    """One value per InChIKey: the median of the distinct ones, so that copies count once."""


def training_data(warehouse: Snapshot, key: str, sources: Collection[str], molecules: Collection[str]) -> TrainingData:
    """The usable values of a property for these InChIKeys."""
    rows = warehouse.frame(_ROWS, [key, list(sources)])
    rows = rows[rows["inchikey"].isin(molecules)]
    return TrainingData(rows, rows.drop_duplicates(["inchikey", "value"]).groupby("inchikey")["value"].median())


def unit_hash(inchikeys: Collection[str], seed: int) -> NDArray[np.float64]:
    """A number from 0 to 1 per molecule, which depends only on its connectivity and the seed.

    So a molecule stays on its side of a split across properties and as the store grows, with its stereoisomers.
    """
    digests = (hashlib.blake2b(f"{seed}:{connectivity(key)}".encode(), digest_size=4).digest() for key in inchikeys)
    return np.array([int.from_bytes(digest) for digest in digests]) / 2**32


def is_held_out(inchikeys: Collection[str], seed: int, test: Collection[str] | None) -> NDArray[np.bool_]:
    """A fifth at random, or else whatever shares a connectivity with the InChIKeys in `test`."""
    if test is None:
        return unit_hash(inchikeys, seed) < TEST_SHARE
    kept_out = set(map(connectivity, test))
    return np.array([connectivity(key) in kept_out for key in inchikeys], dtype=bool)
