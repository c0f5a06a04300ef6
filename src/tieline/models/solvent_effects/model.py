"""solvent-effects as `train`, `predict` and `models` reach it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tieline.errors import TielineError
from tieline.models.predictions import Request
from tieline.models.registry import Version
from tieline.models.solvent_effects import data
from tieline.models.solvent_effects.ensemble import Ensemble
from tieline.models.solvent_effects.options import NAME
from tieline.models.solvent_effects.training import train
from tieline.schema.store import Store
from tieline.warehouse.snapshot import Snapshot

__all__ = ["compare", "predict", "train"]


def predict(store: Store, versions: Sequence[Version], request: Request) -> pd.DataFrame:
    raise TielineError(f"{NAME} takes a reaction with --solvent, or a file with reaction_smiles and solvent_smiles")


def compare(store: Store, warehouse: Snapshot, first: Version, second: Version) -> pd.DataFrame:
    """On the cases whose reaction or solvent is new to each."""
    found = data.evidence(warehouse, [first.property])
    ensembles = [Ensemble.of(version.arrays(store)) for version in (first, second)]
    is_new = np.logical_and(*(own.description.ever_seen.novelty(found.cases) > 0 for own in ensembles))
    if not is_new.any():
        raise TielineError(f"the store has no value of {first.property} for a reaction or solvent that is new to both")
    found, estimates = found.take(is_new), []
    for ensemble in ensembles:
        inputs = ensemble.description.inputs(found.cases)
        estimates.append(ensemble.estimates(inputs, ensemble.outputs(inputs), first.property))
    values = np.where(estimates[0]["error"].isna() & estimates[1]["error"].isna(), found.values[:, 0], np.nan)
    return pd.DataFrame(
        {"model": NAME, "version": version.version, "property": version.property}
        | ensemble.scores(found.cases, values, own)
        for version, ensemble, own in zip((first, second), ensembles, estimates, strict=True)
    ).astype({"n": int})
